"""Reaches nobody. It counts what it takes, and refuses for a while when told to."""

from dataclasses import replace

from duebell.domain.bookkeeping import SandboxInbox, SandboxOutage
from duebell.domain.providers.provider import OutboundMessage, Outcome, SendResult
from duebell.ports import update
from duebell.providers.adapter import Adapter
from duebell.table import keep_until


class Sandbox(Adapter):
    def prepare(self) -> None:
        """It has no credential to fetch."""

    def send(self, message: OutboundMessage) -> SendResult:
        now, outage = self._now(), self._deps.store.get(SandboxOutage, message.channel)
        if outage and now < outage.until:
            return SendResult(Outcome.THROTTLED, "sandbox-429", retry_after_s=1)
        update(
            self._deps.store,
            SandboxInbox(id=message.id, purge_at=keep_until(SandboxInbox, self._deps.config, now)),
            lambda inbox: replace(inbox, claims=(*inbox.claims, message.claim)),
        )
        return SendResult(Outcome.ACCEPTED, "sandbox")
