"""A visit as the staff app shows it: where it stands, and what the desk can do about it."""

from dataclasses import dataclass
from typing import Literal

from duebell.config.confidential import is_certainly_confidential
from duebell.config.model import Config
from duebell.desk.standings import VisitStanding
from duebell.desk.wording import Wording
from duebell.domain.record import short_hash
from duebell.domain.schedule.standing import StandingState

VisitState = Literal[StandingState, "not-reached", "checked", "cancelled", "arrived", "no-show"]


@dataclass(frozen=True)
class VisitLine:
    key: str  # tells this line from the visit's line for another patient
    appointment: str
    recipient: str
    patient: str  # their key, for `told`
    name: str
    phone: str
    conversation: str  # the phone's key
    language: str  # empty if it is the clinic's own
    start_at: float
    time: str
    visit: str  # when and where
    clinician: str
    state: VisitState
    answer: str
    reason: str | None  # as on the call list
    is_told: bool
    response: str | None
    confidential: str  # in words; empty if it is not
    is_in_doubt: bool  # The record system has to be checked.
    tries: int
    last_call: str  # in words
    seen: str  # for `called`
    can_confirm: bool


def visit_line(
    wording: Wording, found: VisitStanding, now: float, *, is_brief: bool = False
) -> VisitLine:
    """A brief line has no `answer`, which is most of the work."""
    visit, history, standing = found.visit, found.history, found.standing
    person, start_at = history.person, visit.start_at
    when = wording.when(start_at, visit.zone) if start_at else "Time unknown"
    return VisitLine(
        key=short_hash(visit.id, person.id),
        appointment=visit.id,
        recipient=visit.recipient,
        patient=person.id,
        name=person.name,
        phone=found.phone,
        conversation=person.phone.key if person.phone else "",
        language=wording.language(person.language),
        start_at=start_at,
        time=wording.time(start_at, visit.zone) if start_at else when,
        visit=f"{when} at {wording.site(visit.site)}" if visit.site else when,
        clinician=visit.clinician,
        state=_state_of(found, now),
        answer="" if is_brief else wording.why(found),
        reason=standing.reason,
        is_told=bool(standing.proof and not standing.reason),
        response=standing.response,
        confidential=_confidentiality(wording.config, found),
        is_in_doubt=bool(standing.doubt),
        tries=history.tries,
        last_call=wording.call(history.calls[-1], visit.zone) if history.calls else "",
        seen=found.seen,
        can_confirm=found.can_confirm and start_at > now,
    )


def _confidentiality(config: Config, found: VisitStanding) -> str:
    if is_certainly_confidential(config, found.visit):
        return "Confidential"
    return "May be confidential" if found.is_confidential else ""


def _state_of(found: VisitStanding, now: float) -> VisitState:
    visit, standing = found.visit, found.standing
    if standing.needs_a_call:
        believed = (each.quote.start_at for each in standing.misleading if each.quote)
        is_ahead = max([visit.matters_until, *believed]) > now
        return "needs-a-call" if is_ahead or standing.reason == "rebook" else "not-reached"
    if visit.status == "arrived" or visit.status == "no-show":
        return visit.status
    if visit.is_called_off and not standing.reason:
        return "cancelled"
    return "checked" if standing.doubt else standing.state
