"""What the record system should show for a visit. HL7 messages and `responses` both ask here."""

from typing import Literal, NamedTuple

from duebell.domain.copying import replace
from duebell.domain.reminders.notices import RECORD_SYSTEM
from duebell.domain.schedule.source import Appointment, Override

WriteBackKind = Literal["confirmed", "wants-to-rebook", "unconfirmed", "closed"]


class WriteBack(NamedTuple):
    kind: WriteBackKind
    at: float  # This is 0 if it is no news to the record system.
    by: str = ""


def staff_order_of(visit: Appointment) -> Override | None:
    """One that came by the API is the record system's own, and a disputed one may be over."""
    order = visit.override
    if not order or order.by_api or order.is_disputed or visit.status != "booked" or visit.hold:
        return None
    return order


def write_back_of(visit: Appointment) -> WriteBack | None:
    """There is none where it could overrule a change that the record system may have made.

    Nor is there for `cancel`, which an operator may use only to stop a visit's reminders.
    """
    if visit.has_left_export:
        return None
    if visit.is_closed and (order := staff_order_of(visit)):
        return WriteBack("closed", order.at, "staff")
    if visit.state != "booked":
        return None
    if not (response := visit.response):
        return WriteBack("unconfirmed", visit.write_back_at)
    if response.by == RECORD_SYSTEM:
        return WriteBack("confirmed", visit.write_back_at, RECORD_SYSTEM)
    is_confirmed = response.answer == "confirmed"
    return WriteBack("confirmed" if is_confirmed else "wants-to-rebook", response.at, response.by)


def dated(old: Appointment, new: Appointment, now: float) -> Appointment:
    """Returns `new`, with the time at which it came to have news for the record system."""
    before, after = write_back_of(old), write_back_of(new)
    if not after or (after == before and old.has_slot_of(new)):
        return new
    # What the record system itself says is news to it only if duebell had said otherwise.
    is_its_own = after.kind == "unconfirmed" or after.by == RECORD_SYSTEM
    had_news = before.at if before else old.write_back_at
    is_news = not is_its_own or (had_news and old.has_slot_of(new))
    at = now if is_news else 0
    return new if at == new.write_back_at else replace(new, write_back_at=at)
