"""What a patient answered about a visit, and what the front desk told them, as pure functions.

None of these changes which reminders are planned, and none cancels: the record system owns the
schedule. `schedule.book` drops a response when its visit moves.
"""

from collections.abc import Container
from dataclasses import replace

from duebell.domain.reminders.notices import SLOT_FACTS, Quote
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
    return replace(
        visit,
        calls=(*(each for each in visit.calls if each not in surplus), call),
        response=_response_after(visit, call),
        checked=doubt if doubt and call.has_told else visit.checked,
    )


def undo_call(visit: Appointment, call: DeskCall) -> Appointment:
    """An answer that has come since the call stays, and so does one's end by a move."""
    rest = replace(visit, calls=tuple(each for each in visit.calls if each != call))
    if not call.has_told:
        return rest
    is_unchanged = visit.response == _response_after(visit, call)
    response = call.response_before if is_unchanged else visit.response
    return replace(rest, response=response, checked=call.checked_before)


def _response_after(visit: Appointment, call: DeskCall) -> Response | None:
    if call.outcome == "confirmed":
        return Response("confirmed", call.at, "desk")
    is_followed_up = call.has_told and call.recipient_key == visit.recipient_key
    before = call.response_before
    return replace(before, is_followed_up=True) if before and is_followed_up else before
