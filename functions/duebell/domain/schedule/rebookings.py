"""Finds the visit that seems to take a cancelled one's place."""

from collections.abc import Sequence

from duebell.domain.record import DAY_S
from duebell.domain.schedule.source import Appointment

_TOGETHER_S = DAY_S + 3600  # The two may come in the exports of two nights.


def rebooking_of(old: Appointment, theirs: Sequence[Appointment]) -> Appointment | None:
    """It is None unless the patient is told of the cancellation. `theirs` is all their visits."""
    if not (news := old.correction("cancelled")):
        return None
    booked = [each for each in theirs if each.state == "booked" and each.start_at > news.send_at]
    if any(each.has_slot_of(old) for each in booked):  # Only its id has changed.
        return None
    since = max(old.first_seen_at, news.send_at - _TOGETHER_S)
    recent = (each for each in booked if since < each.first_seen_at < news.send_at + _TOGETHER_S)
    new = min(recent, key=lambda each: (each.start_at, each.id), default=None)
    # In a weekly course, the visit that has just entered the export replaces nothing.
    is_in_course = new and any(
        each.plan == new.plan and old.start_at < each.start_at < new.start_at for each in booked
    )
    return None if is_in_course else new
