"""Reaches nobody. It counts what it takes, and refuses for a while when told to."""

from dataclasses import replace

from duebell.domain.letter import Letter
from duebell.domain.record import DAY_S
from duebell.domain.reply import Outcome, Reply
from duebell.domain.sandbox import Inbox, Outage
from duebell.ports import Runtime, Store, change


class Sandbox:
    def __init__(self, store: Store, runtime: Runtime) -> None:
        self._store, self._runtime = store, runtime

    def prepare(self) -> None:
        """It has no credential to fetch."""

    def send(self, letter: Letter) -> Reply:
        now, outage = self._runtime.now(), self._store.get(Outage, letter.channel)
        if outage and now < outage.until:
            return Reply(Outcome.THROTTLED, "sandbox-429", retry_after_s=1)
        change(
            self._store,
            Inbox(id=letter.id, purge_at=int(now) + 7 * DAY_S),
            lambda inbox: replace(inbox, claims=(*inbox.claims, letter.claim)),
        )
        return Reply(Outcome.ACCEPTED, "sandbox")
