"""What a patient answered about a visit, and what the front desk told them, as pure functions.

None of these changes which reminders are planned, and none cancels: the record system owns the
schedule. `schedule.book` drops a response when its visit moves.
"""

from collections.abc import Container
from dataclasses import replace

from duebell.domain.reminders.notices import DESK, RECORD_SYSTEM, SLOT_FACTS, Quote
from duebell.domain.schedule.source import Appointment, DeskCall, Response

_MAX_CALLS = 10  # of each outcome, so that many tries cannot push out what a patient was told


def may_answer(visit: Appointment, quote: Quote, patients_keys: Container[str]) -> bool:
    """Whether a message with this quote is about the visit as it now stands."""
    is_on = visit.status == "booked" and not visit.is_called_off
    is_true = not quote.untrue_facts(visit.quote) & SLOT_FACTS
    return is_on and is_true and visit.recipient_key in patients_keys


def respond(visit: Appointment, response: Response) -> Appointment:
    """The latest answer stands, in whatever order they are applied."""
    is_news = not visit.response or visit.response.at < response.at
    was_taken_back = response.answer == "confirmed" and response.at <= visit.reopened_at
    return replace(visit, response=response) if is_news and not was_taken_back else visit


def reopen(visit: Appointment, at: float) -> Appointment:
    """Takes back every confirmation up to this time, even one that is recorded afterwards."""
    if at <= visit.reopened_at:
        return visit
    said = visit.response
    is_taken_back = said and said.answer == "confirmed" and said.at <= at
    return replace(visit, reopened_at=at, response=None if is_taken_back else said)


def disown(visit: Appointment, address_key: str) -> Appointment:
    """The number is not the patient's, so neither was what it answered."""
    is_from_there = visit.response and visit.response.address_key == address_key
    return replace(visit, response=None, disowned=visit.response) if is_from_there else visit


def reclaim(visit: Appointment, address_key: str) -> Appointment:
    """The number is the patient's after all."""
    if not (visit.disowned and visit.disowned.address_key == address_key):
        return visit
    return respond(replace(visit, disowned=None), visit.disowned)


def record_call(visit: Appointment, call: DeskCall, doubt: str) -> Appointment:
    """`doubt` is the one that the desk was shown. It counts as looked into if they were told."""
    call = replace(call, response_before=visit.response, checked_before=visit.checked)
    surplus = [each for each in visit.calls if each.outcome == call.outcome][: 1 - _MAX_CALLS]
    response = visit.response
    if call.outcome == "confirmed":
        response = Response("confirmed", call.at, DESK)
    elif response and _follows_up(call, visit):
        response = replace(response, is_followed_up=True)
    return replace(
        visit,
        calls=(*(each for each in visit.calls if each not in surplus), call),
        response=response,
        checked=doubt if doubt and call.has_told else visit.checked,
    )


def undo_call(visit: Appointment, call: DeskCall) -> Appointment:
    """What the patient or the record system has said since the call stays."""
    rest, said = tuple(each for each in visit.calls if each != call), visit.response
    if said and (said.by, said.at) == (DESK, call.at):
        is_in_record = visit.is_confirmed and not call.response_before and not visit.reopened_at
        said = (
            Response("confirmed", call.at, RECORD_SYSTEM) if is_in_record else call.response_before
        )
    elif said and said.is_followed_up:
        since = (each for each in rest if each.at > said.at)
        said = replace(said, is_followed_up=any(_follows_up(each, visit) for each in since))
    checked = call.checked_before if call.has_told else visit.checked
    return replace(visit, calls=rest, response=said, checked=checked)


def _follows_up(call: DeskCall, visit: Appointment) -> bool:
    """A call without a quote was only a look at the record system."""
    return call.has_told and bool(call.quote) and call.recipient_key == visit.recipient_key
