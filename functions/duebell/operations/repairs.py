"""Undoes what a provider's trouble left behind: failed reminders, and blocked addresses."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from duebell.domain.patients.consent import Block, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import END_OF_TIME, epoch
from duebell.domain.reminders import transitions
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import Reminder, State
from duebell.formats.records.fields import IsoTime, ResultCode
from duebell.operation import After, Operation
from duebell.ports import Deleted, Dependencies, update
from duebell.waking import wake_scheduler

_PAGE = 1000

# None of these is a patient's own wish.
LiftableReason = Literal["bounce", "bad-address", "landline"]


@dataclass(frozen=True)
class ResentPage:
    resent: int
    not_resent: int  # past their deadline, cancelled, or without their data
    blocked: int  # their address has to be unblocked first
    other_codes: list[str]  # with which reminders were refused
    after: str | None


@dataclass(frozen=True)
class LiftedPage:
    lifted: int
    still_blocked: int  # of those, for another reason
    since: str | None  # as these were understood
    until: str | None
    after: str | None


class ResendFailed(Operation[ResentPage], name="resend-failed", role="act"):
    """Those that a provider refused with this code, at once or in a receipt."""

    code: ResultCode
    dry_run: bool = False
    after: After = None

    def run(self, deps: Dependencies) -> ResentPage:
        page, after = deps.store.scan(Reminder, self.after, _PAGE)
        refused = [(r, n) for r in page for n in self._refusals_of(r)[-1:]]
        consents = deps.store.get_many(Consent, {n.address_key for _, n in refused} - {""})

        def is_free(reminder: Reminder, notice: Notice) -> bool:
            consent, person = consents.get(notice.address_key), Recipient(id=reminder.recipient_key)
            return not (consent and consent.for_person(person, notice.channel).blocks)

        free = [reminder for reminder, notice in refused if is_free(reminder, notice)]
        ends = deps.runtime.gather(partial(self._resend, deps), free)
        channels = Counter(each.channel for each in ends if each.state is State.SCHEDULED)
        wake_scheduler(deps, () if self.dry_run else channels)
        others = sorted({notice.code for r in page for notice in r.refusals} - {self.code})
        resent = channels.total()
        return ResentPage(resent, len(free) - resent, len(refused) - len(free), others, after)

    def _refusals_of(self, reminder: Reminder) -> list[Notice]:
        return [each for each in reminder.refusals if each.code == self.code]

    def _resend(self, deps: Dependencies, reminder: Reminder) -> Reminder:
        def resend(each: Reminder) -> Reminder:
            found, now = self._refusals_of(each), deps.runtime.now()
            return transitions.resend(each, now, channel=found[-1].channel) if found else each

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
        still_blocked = sum(bool(each.blocks) for each in lifted)
        return LiftedPage(len(lifted), still_blocked, self.since, self.until, after)
