"""Records what came of the front desk's call to a patient, and undoes that."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from duebell.content.quotes import facts_of
from duebell.desk.standings import VisitStanding, read_standings
from duebell.desk.visit_lines import VisitLine, visit_line
from duebell.desk.wording import Wording
from duebell.domain.patients.consent import WRONG_NUMBER, Block, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import TIME_AND_SITE, Quote
from duebell.domain.schedule.responses import record_call, undo_call
from duebell.domain.schedule.source import Appointment, CallOutcome, DeskCall
from duebell.domain.staff import RecentCall, RecentCalls
from duebell.formats.records.fields import AnyCase, Reference
from duebell.inbound.responses import change_response, set_disowned, unskip_steps
from duebell.operation import NotFound, Operation, Refusal
from duebell.ports import Conflict, Deleted, Dependencies, update
from duebell.privacy.consent import add_block, find_recipient
from duebell.queries import holders_of, owned_by, paused_channels, read_recipient
from duebell.table import keep_until

_CHANGED = "the visit has changed, or somebody has called, since it was shown; look at it again"


@dataclass(frozen=True)
class CalledView:
    appointment: str
    reason: str | None  # if it is still on the call list
    answer: str
    line: VisitLine | None


class ShowVisit(Operation[VisitLine], name="visit", role="desk", staff="desk"):
    appointment: Reference
    recipient: Reference | None = None  # for a former patient of the visit

    def run(self, deps: Dependencies) -> VisitLine:
        return _line(deps, _standing(deps, _visit(deps, self.appointment), self.recipient))


class Called(Operation[CalledView], name="called", role="desk-act", staff="desk"):
    """Only "told" and "confirmed" take the visit off the call list, until it changes."""

    appointment: Reference
    recipient: Reference | None = None  # for a former patient of the visit
    outcome: Annotated[CallOutcome, AnyCase] = "told"
    undo: bool = False  # takes back the last call instead
    seen: str = ""  # from the line that was shown, so that an old screen settles nothing newer

    def references(self) -> dict[str, Any]:
        unused = "outcome" if self.undo else "undo"
        return {name: value for name, value in super().references().items() if name != unused}

    def run(self, deps: Dependencies) -> CalledView:
        visit = _visit(deps, self.appointment)
        found = _standing(deps, visit, self.recipient)
        if self.seen not in ("", found.seen):
            raise Refusal(_CHANGED)
        if self.undo:
            visit = _undo(deps, visit, found)
        else:
            visit = _record(deps, visit, found, _call_about(deps, found, self.outcome))
        _tell_colleagues(deps, found.visit)
        try:
            line = _line(deps, _standing(deps, visit, self.recipient))
        except NotFound:  # That call was all that a former patient had heard of the visit.
            return CalledView(visit.id, None, "They were never told of it.", None)
        return CalledView(visit.id, line.reason, line.answer, line)


def _visit(deps: Dependencies, id: str) -> Appointment:
    if visit := deps.store.get(Appointment, id):
        return visit
    raise NotFound(f"there is no appointment {id}")


def _standing(deps: Dependencies, visit: Appointment, recipient: str | None) -> VisitStanding:
    key = find_recipient(deps, recipient).id if recipient and recipient != visit.recipient else None
    for found in read_standings(deps, [visit]):
        if key in (None, found.history.person.id):
            return found
    raise NotFound(f"{recipient} has had nothing to do with {visit.id}")


def _line(deps: Dependencies, found: VisitStanding) -> VisitLine:
    wording = Wording(deps.config, paused_channels(deps.store, deps.config.channels))
    return visit_line(wording, found, deps.runtime.now())


def _call_about(deps: Dependencies, found: VisitStanding, outcome: CallOutcome) -> DeskCall:
    standing, phone = found.standing, found.history.person.phone
    if outcome == "confirmed" and not found.can_confirm:
        raise Refusal(f"{found.visit.id} is not booked for them, or is in doubt; mend that first")
    if outcome == "left-message" and found.is_confidential:
        raise Refusal("leave no message about a confidential visit; record it as no answer")
    blocked = phone.key if phone and outcome == WRONG_NUMBER else ""
    consent = deps.store.get(Consent, blocked) if blocked else None
    has_spoken = outcome in ("told", "confirmed")
    says_it = (has_spoken or outcome == "left-message") and not standing.doubt
    return DeskCall(
        at=deps.runtime.now(),
        recipient_key=found.visit.recipient_key,
        quote=_what_is_said(deps, found) if says_it else None,
        missed_step=standing.missed_step if has_spoken else "",
        was_listed=standing.needs_a_call and not found.is_given_away,
        outcome=outcome,
        by=deps.viewer.email if deps.viewer else "",
        address_key=blocked,
        exempt_before=consent.exempt if consent else (),
    )


def _what_is_said(deps: Dependencies, found: VisitStanding) -> Quote:
    """The desk is taken to have said what the visit's own messages would."""
    templates = deps.config.plan_named(found.visit.plan).templates
    facts = {*TIME_AND_SITE, *(fact for name in templates for fact in facts_of(deps.config, name))}
    facts = facts.union(*found.history.misleading(needs_proof=True).values())
    return found.visit.quote.only(facts)


def _record(
    deps: Dependencies, visit: Appointment, found: VisitStanding, call: DeskCall
) -> Appointment:
    """A wrong number is blocked first, so that no crash can leave a stranger being texted."""
    _keep_reference(deps, found, call.at)
    change = partial(record_call, call=call, doubt=found.standing.doubt)
    if not call.address_key:
        return _change_if_as_shown(deps, visit, change)
    add_block(deps.store, call.address_key, _block_for(call))
    try:
        visit = _change_if_as_shown(deps, visit, change)
    except Refusal:
        _unblock(deps, call)
        raise
    return _review_answers(deps, visit, call.address_key)


def _undo(deps: Dependencies, visit: Appointment, found: VisitStanding) -> Appointment:
    if not found.history.calls:
        raise Refusal("there is no call to undo")
    call = found.history.calls[-1]
    undone = _change_if_as_shown(deps, visit, partial(undo_call, call=call))
    if undone.response != visit.response:
        unskip_steps(deps, undone)
    if call.address_key:
        _unblock(deps, call)
    # An answer that has come back may be from a phone that has since turned out to be wrong.
    phone_key = call.address_key or (undone.response.address_key if undone.response else "")
    return _review_answers(deps, undone, phone_key) if phone_key else undone


def _change_if_as_shown(
    deps: Dependencies, visit: Appointment, change: Callable[[Appointment], Appointment]
) -> Appointment:
    def checked(now: Appointment) -> Appointment:
        if (now.checksum, now.response, now.calls) != (visit.checksum, visit.response, visit.calls):
            raise Refusal(_CHANGED)
        return change(now)

    return change_response(deps, visit, checked)


def _block_for(call: DeskCall) -> Block:
    return Block(WRONG_NUMBER, call.at, f"call/{call.at:.3f}", call.recipient_key)


def _unblock(deps: Dependencies, call: DeskCall) -> None:
    consent = deps.store.get(Consent, call.address_key) or Consent(id=call.address_key)
    update(deps.store, consent, lambda old: old.as_before(_block_for(call), call.exempt_before))


def _review_answers(deps: Dependencies, visit: Appointment, phone_key: str) -> Appointment:
    """What a wrong number has answered counts for nobody. Returns the visit as it then stands."""
    store, consent = deps.store, deps.store.get(Consent, phone_key) or Consent(id=phone_key)
    holders = holders_of(store, phone_key)
    # This visit is reviewed even if its patient no longer has the phone, or the index lacks it.
    own = [(read_recipient(store, visit.recipient_key), [visit])] if visit.recipient_key else []
    others = [(p, [*owned_by(store, Appointment, p.id, leaving_out=[visit.id])]) for p in holders]
    for person, visits in (*own, *others):
        is_wrong = consent.for_person(person).blocked_by == WRONG_NUMBER
        set_disowned(deps, visits, phone_key, is_wrong=is_wrong)
    return _visit(deps, visit.id)


def _keep_reference(deps: Dependencies, found: VisitStanding, now: float) -> None:
    """A call holds only their key. If the visit goes to another, only their record names them."""
    visit = found.visit
    if visit.recipient and not found.history.person.etag:
        until = keep_until(Recipient, deps.config, max(now, visit.start_at))
        with suppress(Conflict):
            deps.store.put(
                Recipient(id=visit.recipient_key, reference=visit.recipient, next_check_at=until)
            )


def _tell_colleagues(deps: Dependencies, visit: Appointment) -> None:
    def plus(recent: RecentCalls) -> RecentCalls:
        # Times only rise, so a page that has seen one has seen all before it.
        at = max([deps.runtime.now(), *(each.at + 0.001 for each in recent.calls)])
        purge_at = keep_until(RecentCalls, deps.config, at)
        return recent.plus(RecentCall(at, visit.site, visit.id), purge_at)

    with suppress(Conflict, Deleted):
        update(deps.store, deps.store.get(RecentCalls, RecentCalls.id) or RecentCalls(), plus)
