"""Keeps a visit's messages from repeating each other, or arriving in the wrong order."""

from duebell.domain.history import VisitHistory
from duebell.domain.plans import MERGE_S
from duebell.domain.recipient import Recipient
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import Appointment, PlannedReminder
from duebell.domain.transitions import MERGED
from duebell.ports import Dependencies
from duebell.sending.blocked import SHORT_WAIT_S, Stop, Wait


def check_overlap(
    deps: Dependencies, reminder: Reminder, visit: Appointment, person: Recipient
) -> Stop | Wait | None:
    now, planned = deps.runtime.now(), visit.planned_as(reminder.id)
    assert planned
    if _next_step_is_near(visit, planned, reminder, now):
        return Stop(State.CANCELLED, MERGED)
    if not (visit.earlier or visit.corrections):  # nothing has changed, so nothing need be read
        return None

    others = deps.store.get_many(
        Reminder, [id for id in visit.reminder_ids if id != reminder.id]
    ).values()
    history, wait = VisitHistory(visit, person, others), Wait(now + SHORT_WAIT_S, "correction")
    calling = [each for each in others if each.state is State.SENDING and now < each.held_until]
    if any(not history.is_true(notice) for each in calling for notice in each.notices[-1:]):
        return wait  # or that one could arrive last
    if planned.purpose != "step":
        is_owed = history.is_owed(planned, now)
        return None if is_owed else wait if calling else Stop(State.CANCELLED, MERGED)
    if not planned.catch_up or planned.channels == ("email",):
        return None
    for correction in filter(None, (history.reminders.get(each.id) for each in visit.corrections)):
        if correction.is_on_its_way and correction.channel == reminder.channel:
            if history.is_owed(visit.planned_as(correction.id) or planned, now):
                return wait
        elif (
            any(
                each.may_have_arrived
                and each.channel == reminder.channel
                and now - each.at < MERGE_S
                for each in correction.notices
            )
            and reminder.send_at < visit.start_at - MERGE_S
        ):
            return Stop(State.CANCELLED, MERGED)
    return None


def _next_step_is_near(
    visit: Appointment, planned: PlannedReminder, reminder: Reminder, now: float
) -> bool:
    """And can go the same way, so that the patient loses nothing by it."""
    if planned.merges_at is None or now < planned.merges_at:
        return False
    later = [each for each in visit.steps if each != planned and each.send_at >= planned.send_at]
    following = min(later, key=lambda each: each.send_at, default=None)
    return bool(following and reminder.channel in following.channels and now < following.expires_at)
