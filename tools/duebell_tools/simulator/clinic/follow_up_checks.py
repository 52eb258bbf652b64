"""Judges the messages that go after a visit.

The other checks never see them, so one that made a visit count as told or reached trips those.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from duebell.domain.record import DAY_S
from duebell_tools.simulator.clinic.lines import FOLLOW_UPS, Heard
from duebell_tools.simulator.clinic.messages import AMPLE_S, may_be_disputed
from duebell_tools.simulator.clinic.model import DAYS, ModelClinic
from duebell_tools.simulator.clinic.settings import MISSED_AFTER_H, THANKS_HOUR
from duebell_tools.simulator.clinic.truth import ZONES, TimeAndSite, Visit
from duebell_tools.simulator.clinic.wanted import (
    has_excuse,
    is_quiet,
    is_surely_on,
    may_get,
    open_phone_of,
    span_of,
)


def check_follow_ups(clinic: ModelClinic, lines: list[Heard]) -> Iterator[str]:
    arrived = (each for each in lines if clinic.receipts.arrived(each.call))
    for (id, *_), times in Counter((x.visit, x.patient, x.slot.start_at) for x in arrived).items():
        if times > 1:
            yield f"once: the follow-up of {id} arrived {times} times"
    for line in lines:
        yield from _was_right(clinic, line)
    for visit in clinic.visits.values() if clinic.settings.has_follow_ups else ():
        if not any(each.visit == visit.id for each in lines) and _was_owed(clinic, visit):
            yield f"accounted for: {visit.id} got no follow-up"


def _was_right(clinic: ModelClinic, line: Heard) -> Iterator[str]:
    call, span, what = line.call, span_of(line.call), f"never stale: the follow-up of {line.visit}"
    outcome = FOLLOW_UPS[line.template]
    if not _may_have_ended_so(clinic, line, *span):
        yield f"{what} went when that was not its outcome"
    if not may_get(clinic, line.patient, call.message, *span):
        yield f"{what} went to an address that must not get it"
    if not -2 <= call.left_at - _due_at(line.slot, outcome) <= 2 * DAY_S + 2:
        yield f"{what} went at the wrong time"
    is_night = is_quiet(line.slot, call.left_at - 2) and is_quiet(line.slot, call.left_at + 2)
    if is_night and call.message.channel != "email":
        yield f"{what} went in quiet hours"
    if outcome == "no-show" and any(_is_later(clinic, id, line) for id in clinic.visits):
        yield f"{what} went to a no-show who had rebooked"


def _may_have_ended_so(clinic: ModelClinic, line: Heard, since: float, until: float) -> bool:
    """An outcome's row may give the time of arrival, so a booked time of that day may stand."""
    statements = clinic.knowledge.visits[line.visit]
    said = (each.value for each in statements.standing(since, until, "status") if each)
    possible = filter(None, statements.possible(since, until))
    times = {each.value.slot.wall.time() for each in statements.all if each.value}
    return (
        any(each and each.attendance == FOLLOW_UPS[line.template] for each in said)
        and (line.patient, line.slot.site_and_day)
        in {(x.patient, x.slot.site_and_day) for x in possible}
        and line.slot.wall.time() in times
    )


def _due_at(slot: TimeAndSite, outcome: str) -> float:
    if outcome == "no-show":
        return slot.start_at + MISSED_AFTER_H * 3600
    day = slot.wall.date() + timedelta(1)
    return datetime.combine(day, time(THANKS_HOUR), ZONES[slot.site]).timestamp()


def _is_later(clinic: ModelClinic, id: str, missed: Heard) -> bool:
    """Whether duebell must have known it for a visit that the same patient is still to have."""
    span = missed.call.left_at - AMPLE_S, missed.call.left_at
    visit = clinic.knowledge.visits[id].certain(*span)
    return bool(
        visit
        and visit.patient == missed.patient
        and visit.slot.start_at > missed.call.left_at
        and is_surely_on(clinic, visit, *span)
        and not may_be_disputed(clinic, id, *span)
    )


def _was_owed(clinic: ModelClinic, visit: Visit) -> bool:
    """Its outcome came within a day of the follow-up's time, and nothing stood in the way."""
    knowledge, statements = clinic.knowledge, clinic.knowledge.visits[visit.id]
    outcomes = (x.confirmed_at for x in statements.all if x.value and x.value.attendance)
    known_at, due_at = min(outcomes, default=None), _due_at(visit.slot, visit.attendance)
    if known_at is None or known_at > due_at + DAY_S:
        return False
    # An outcome alone names no plan, and a short retention deletes the visit before it comes.
    was_booked = is_surely_on(clinic, visit, visit.slot.start_at, known_at + 1)
    if not was_booked or clinic.settings.retention_days < DAYS:
        return False
    # It may wait out the night, and a call may wait for the next day's limit.
    span = known_at + 1, max(known_at, due_at) + (25 if clinic.settings.has_calls else 16) * 3600
    said = [each.value for known in knowledge.visits.values() for each in known.all if each.value]
    has_rebooked = visit.attendance == "no-show" and any(
        each.id != visit.id
        and each.patient == visit.patient
        and each.slot.start_at > visit.slot.start_at
        for each in said
    )
    return (
        span[1] < clinic.ended_at
        and not has_rebooked
        and not any(_shares_its_follow_up(each, visit) for each in said)
        and not any(each.id == visit.id and each.patient in clinic.erased for each in said)
        and all(x and x.value and x.value.attendance for x in statements.standing(*span, "status"))
        and is_surely_on(clinic, visit, *span)
        and not may_be_disputed(clinic, visit.id, *span)
        and bool(open_phone_of(clinic, visit.patient, visit.slot.start_at, span[1]))
        and not has_excuse(clinic, f"appointment/{visit.id}", span[0], span[1] + DAY_S)
    )


def _shares_its_follow_up(other: Visit, visit: Visit) -> bool:
    """A patient's last visit of a day has the one follow-up for all that ended alike."""
    day = datetime.fromtimestamp(other.slot.start_at, ZONES[visit.slot.site]).date()
    return (
        other.id != visit.id
        and (other.patient, other.attendance) == (visit.patient, visit.attendance)
        and day == visit.slot.wall.date()
        and other.slot.start_at >= visit.slot.start_at
    )
