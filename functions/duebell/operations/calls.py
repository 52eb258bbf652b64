"""Records that the front desk has spoken to a patient."""

from contextlib import suppress
from dataclasses import dataclass, replace

from duebell.content.quotes import facts_of
from duebell.desk.standings import VisitStanding, read_standings
from duebell.desk.wording import Wording
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import TIME_AND_SITE
from duebell.domain.schedule.responses import record_call
from duebell.domain.schedule.source import Appointment, DeskCall, Response
from duebell.formats.records.fields import Reference
from duebell.operation import NotFound, Operation, Refusal
from duebell.ports import Conflict, Dependencies, update
from duebell.privacy.consent import find_recipient
from duebell.table import keep_until

_CHANGED = "the visit has changed since it was shown; look at it again"


@dataclass(frozen=True)
class CalledView:
    appointment: str
    reason: str | None  # if it is still on the call list
    answer: str


class Called(Operation[CalledView], name="called", role="desk-act"):
    """They now know how the visit stands. It is listed again if that changes."""

    appointment: Reference
    recipient: Reference | None = None  # for a former patient of the visit
    confirmed: bool = False
    seen: str = ""  # from the line that was shown, so that an old screen settles nothing newer

    def run(self, deps: Dependencies) -> CalledView:
        if not (visit := deps.store.get(Appointment, self.appointment)):
            raise NotFound(f"there is no appointment {self.appointment}")
        found, now = self._standing(deps, visit), deps.runtime.now()
        if self.seen not in ("", found.seen):
            raise Refusal(_CHANGED)
        if self.confirmed and not found.can_confirm:
            raise Refusal(f"{visit.id} is not booked for them, or is in doubt; mend that first")
        call, doubt = _call_about(deps, found, now), found.standing.doubt

        def record(current: Appointment) -> Appointment:
            if (current.checksum, current.response) != (visit.checksum, visit.response):
                raise Refusal(_CHANGED)
            called = replace(record_call(current, call), checked=doubt or current.checked)
            confirmation = Response("confirmed", now, "desk")
            return replace(called, response=confirmation) if self.confirmed else called

        _keep_reference(deps, found, now)
        after = self._standing(deps, update(deps.store, visit, record))
        return CalledView(visit.id, after.standing.reason, Wording(deps.config).why(after))

    def _standing(self, deps: Dependencies, visit: Appointment) -> VisitStanding:
        key = find_recipient(deps, self.recipient).id if self.recipient else None
        for found in read_standings(deps, [visit]):
            if key in (None, found.history.person.id):
                return found
        raise NotFound(f"{self.recipient} has had nothing to do with {visit.id}")


def _keep_reference(deps: Dependencies, found: VisitStanding, now: float) -> None:
    """A call holds only their key. If the visit goes to another, only their record names them."""
    visit = found.visit
    if visit.recipient and not found.history.person.etag:
        until = keep_until(Recipient, deps.config, max(now, visit.start_at))
        with suppress(Conflict):
            deps.store.put(
                Recipient(id=visit.recipient_key, reference=visit.recipient, next_check_at=until)
            )


def _call_about(deps: Dependencies, found: VisitStanding, now: float) -> DeskCall:
    """The desk is taken to have said what the visit's own messages would."""
    config, standing = deps.config, found.standing
    templates = config.plan_named(found.visit.plan).templates
    facts = {*TIME_AND_SITE, *(fact for name in templates for fact in facts_of(config, name))}
    facts |= {
        fact for untrue in found.history.misleading(needs_proof=True).values() for fact in untrue
    }
    return DeskCall(
        at=now,
        recipient_key=found.visit.recipient_key,
        quote=None if standing.doubt else found.visit.quote.only(facts),
        missed_step=standing.missed_step,
        was_listed=standing.needs_a_call and not found.is_given_away,
    )
