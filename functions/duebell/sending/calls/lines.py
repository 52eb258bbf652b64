"""Bounds the calls in progress, so that duebell's backlog never waits in the provider's queue."""

from dataclasses import dataclass

from duebell.domain.channels import CALL_CHANNEL
from duebell.domain.providers.calls import CallsInProgress
from duebell.ports import Dependencies, update

_LOOK_EVERY_S = 1


@dataclass(frozen=True)
class Lines:
    """A line is taken before a call is claimed, and freed when the provider reports its end."""

    deps: Dependencies

    def wait_for_one(self, give_up_at: float) -> bool:
        runtime = self.deps.runtime
        while len(self._read().at(runtime.now())) >= self._limit:
            if runtime.now() + _LOOK_EVERY_S > give_up_at:
                return False
            runtime.sleep(_LOOK_EVERY_S)
        return True

    def take(self, claim: str) -> bool:
        now = self.deps.runtime.now()
        calls = update(self.deps.store, self._read(), lambda c: c.plus(claim, now, self._limit))
        return claim in calls.ends_by

    def free(self, claim: str) -> None:
        update(self.deps.store, self._read(), lambda calls: calls.minus(claim))

    @property
    def _limit(self) -> int:
        return self.deps.config.channels[CALL_CHANNEL].senders

    def _read(self) -> CallsInProgress:
        stored = self.deps.store.get(CallsInProgress, CALL_CHANNEL)
        return stored or CallsInProgress(id=CALL_CHANNEL)
