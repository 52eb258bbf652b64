"""Undoes what a provider's trouble left behind: failed reminders, and blocked addresses."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from duebell.domain import transitions
from duebell.domain.addresses import Channel
from duebell.domain.consent import Block, Consent
from duebell.domain.record import END_OF_TIME, epoch
from duebell.domain.reminder import Reminder, State
from duebell.intake.fields import IsoTime
from duebell.operations.base import After, Operation
from duebell.ports import Deleted, Dependencies, update

_PAGE = 1000

# Never a patient's own wish.
LiftableReason = Literal["bounce", "bad-address", "landline"]


@dataclass(frozen=True)
class ResentPage:
    resent: int
    not_resent: int  # past their deadline, cancelled, or without their data
    after: str | None


@dataclass(frozen=True)
class LiftedPage:
    lifted: int
    still_blocked: int  # of those, for another reason
    after: str | None


class ResendFailed(Operation[ResentPage], name="resend-failed", role="act"):
    """Those that a provider refused with this code, at once or in a receipt."""

    code: Annotated[str, Field(pattern=r"^[\w-]{1,100}$")]
    dry_run: bool = False
    after: After = None

    def run(self, deps: Dependencies) -> ResentPage:
        page, after = deps.store.scan(Reminder, self.after, _PAGE)
        refused = [each for each in page if self._channel_of(each)]
        ends = deps.runtime.gather(partial(self._resend, deps), refused)
        channels = Counter(each.channel for each in ends if each.state is State.SCHEDULED)
        for channel in () if self.dry_run else sorted(channels):
            deps.wake("scheduler", channel)
        return ResentPage(channels.total(), len(refused) - channels.total(), after)

    def _channel_of(self, reminder: Reminder) -> Channel | None:
        """The one that refused it."""
        return next((each.channel for each in reminder.refusals if each.code == self.code), None)

    def _resend(self, deps: Dependencies, reminder: Reminder) -> Reminder:
        def resend(each: Reminder) -> Reminder:
            channel = self._channel_of(each)
            return (
                transitions.resend(each, deps.runtime.now(), channel=channel) if channel else each
            )

        with suppress(Deleted):
            return resend(reminder) if self.dry_run else update(deps.store, reminder, resend)
        return reminder


class LiftBlocks(Operation[LiftedPage], name="lift-blocks", role="act"):
    """A block whose date is not known is lifted only if `since` is left out."""

    reason: LiftableReason
    since: IsoTime | None = None
    until: IsoTime | None = None
    dry_run: bool = False
    after: After = None

    def run(self, deps: Dependencies) -> LiftedPage:
        first_at = epoch(self.since) if self.since else 0
        last_at = epoch(self.until) if self.until else END_OF_TIME

        def is_lifted(block: Block) -> bool:
            return block.reason == self.reason and first_at <= block.at < last_at

        def lift(consent: Consent) -> Consent:
            if self.dry_run:
                return consent.without(is_lifted)
            return update(deps.store, consent, lambda each: each.without(is_lifted))

        page, after = deps.store.scan(Consent, self.after, _PAGE)
        lifted = deps.runtime.gather(lift, [c for c in page if any(map(is_lifted, c.blocks))])
        return LiftedPage(len(lifted), sum(bool(each.blocks) for each in lifted), after)
