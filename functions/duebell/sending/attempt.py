"""One call to the provider: slot, claim, last checks, the call itself, and its outcome."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec

from duebell.config.model import ChannelConfig
from duebell.domain import transitions
from duebell.domain.addresses import masked
from duebell.domain.backoff import retry_delay_s
from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.pacer import Slot
from duebell.domain.provider import OutboundMessage, Outcome, SendResult
from duebell.domain.reminder import Reminder, State
from duebell.ports import Dependencies, NotReady, Provider, QueueDelivery, update
from duebell.privacy.consent import block
from duebell.sending.caps import check_caps
from duebell.sending.eligibility import Blocked, Stop, Unwanted, Wait
from duebell.sending.message import build_message
from duebell.sending.pacing import NoSlot, Pacing

P = ParamSpec("P")

_WRITE_TRIES = 3


@dataclass
class SendTask:
    """A reminder in a sender's hands."""

    deps: Dependencies
    delivery: QueueDelivery
    token: str
    reminder: Reminder  # as it last stood in the table

    @property
    def is_owned(self) -> bool:
        """Whether it is still this message's to send."""
        return self.reminder.awaits(self.token)

    def apply(
        self,
        transition: Callable[Concatenate[Reminder, float, P], Reminder],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Tries hard: a claim or an outcome that goes unwritten becomes a needless `unknown`."""

        def move(reminder: Reminder) -> Reminder:
            return transition(reminder, self.deps.runtime.now(), *args, **kwargs)

        for tries_left in reversed(range(_WRITE_TRIES)):
            try:
                self.reminder = update(self.deps.store, self.reminder, move)
                return
            except Exception:
                if not tries_left:
                    raise


_BLOCKS = {Outcome.OPTED_OUT: "stop", Outcome.BAD_ADDRESS: "bad-address"}


@dataclass
class CallStats:
    """What the calls came to, for the metrics."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    capped: int = 0
    lateness_s: float | None = None  # of the latest that was accepted


@dataclass(frozen=True)
class Attempts:
    """Makes the calls of one batch."""

    deps: Dependencies
    settings: ChannelConfig
    provider: Provider
    pacing: Pacing
    stats: CallStats = field(default_factory=CallStats)

    def attempt(self, task: SendTask, give_up_at: float) -> NoSlot | None:
        """One call at most. The task shows what came of it, unless there was no slot."""
        units = 1
        if self.settings.needs_text:  # the rate may count segments, so the text comes first
            draft = build_message(self.deps, task.reminder)
            if not isinstance(draft, OutboundMessage):
                _apply_blocked(task, draft)
                return None
            units = draft.units
        not_ready = self._prepare()
        slot = self.pacing.wait_for_slot(units, give_up_at)
        if isinstance(slot, NoSlot):
            return slot
        if not_ready:
            self._report(slot, not_ready)
        elif message := self._claim(task, slot):
            self._call(task, slot, message)
        return None

    def _prepare(self) -> SendResult | None:
        try:
            self.provider.prepare()
        except NotReady as error:
            return SendResult(Outcome.ACCOUNT_PROBLEM, str(error))
        return None

    def _claim(self, task: SendTask, slot: Slot) -> OutboundMessage | None:
        """The message, if the reminder is now ours and nothing stands against sending it."""
        claim, idempotent = self.deps.runtime.token(), self.settings.idempotent
        task.apply(transitions.claim, token=task.token, claim=claim, idempotent=idempotent)
        reminder = task.reminder
        if reminder.state is not State.SENDING or reminder.claim != claim:
            return None
        verdict = None
        try:
            verdict = self._last_checks(reminder, slot)
        finally:
            if not isinstance(verdict, OutboundMessage):
                task.apply(transitions.release, claim=claim, reason="not-called")
        if verdict is None or isinstance(verdict, OutboundMessage):
            return verdict
        _apply_blocked(task, verdict)
        return None

    def _last_checks(self, reminder: Reminder, slot: Slot) -> OutboundMessage | Blocked | None:
        """Made after the claim, so that whatever was confirmed before it is obeyed."""
        message = build_message(self.deps, reminder)
        if not isinstance(message, OutboundMessage):
            return message
        if cap := check_caps(self.deps, reminder, message.address_key):
            self.stats.capped += 1
            return cap
        # The claim may have been slow, or this process frozen.
        call_by = min(message.deliver_by, reminder.held_until - CALL_LIMIT_S)
        in_time = self.pacing.still_allows(slot) and self.deps.runtime.now() < call_by
        return message if in_time else None

    def _call(self, task: SendTask, slot: Slot, message: OutboundMessage) -> None:
        runtime, result = self.deps.runtime, self.provider.send(message)
        # If the writes below fail, this line is an operator's evidence.
        runtime.log("called", id=message.id, outcome=result.outcome, code=result.code)
        delay_s = retry_delay_s(result.retry_after_s, task.reminder.attempts, runtime.random())
        retry_at, to = runtime.now() + delay_s, message.to and masked(message.channel, message.to)
        if result.outcome is Outcome.ACCEPTED:
            self.stats.lateness_s = max(0.0, runtime.now() - task.reminder.wanted_at)

        def record(reminder: Reminder, now: float) -> Reminder:
            return transitions.record_result(
                transitions.note_address(reminder, claim=message.claim, masked=to),
                now,
                claim=message.claim,
                result=result,
                retry_at=retry_at,
                max_attempts=self.settings.attempts,
                idempotent=self.settings.idempotent,
            )

        try:
            self._report(slot, result)  # first, since other senders are about to call
            if message.address_key and result.outcome in _BLOCKS:
                block(self.deps.store, message.address_key, _BLOCKS[result.outcome])
        finally:
            task.apply(record)

    def _report(self, slot: Slot, result: SendResult) -> None:
        self.stats.outcomes[result.outcome] += 1
        self.pacing.report(slot, result)


def _apply_blocked(task: SendTask, why: Blocked) -> None:
    match why:
        case Stop(state, reason):
            task.apply(transitions.end_unsent, token=task.token, state=state, reason=reason)
        case Wait(until, reason):
            task.apply(transitions.postpone, token=task.token, reason=reason, due_at=until)
        case Unwanted(revision):
            task.apply(transitions.withdraw, revision=revision, reason="withdrawn")
