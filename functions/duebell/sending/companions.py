"""Finds the reminders that go in one message with another: a day's visits, at one address."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from duebell.content.templates import variables_in
from duebell.domain import transitions
from duebell.domain.recipient import Recipient
from duebell.domain.record import day_of
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import Appointment, PlannedReminder
from duebell.ports import Dependencies
from duebell.queries import owned_by
from duebell.sending.blocked import SHORT_WAIT_S, Stop, Wait
from duebell.sending.eligibility import Eligible, check_eligibility

MAX_COMPANIONS = 9


def find_companions(deps: Dependencies, first: Eligible) -> list[Eligible] | Wait:
    now, visit = deps.runtime.now(), first.source
    planned = visit.planned_as(first.reminder.id) if visit else None
    if not (planned and isinstance(visit, Appointment) and _is_for_several(deps, first, planned)):
        return []
    ids = [
        each.id
        for other in _same_day(deps, first, visit)
        for each in other.planned
        if _occasion(each) == _occasion(planned)
    ]
    reminders = sorted(deps.store.get_many(Reminder, ids).values(), key=lambda each: each.quoted_at)
    if any(each.state is State.SENDING and now < each.held_until for each in reminders):
        return Wait(now + SHORT_WAIT_S, "same-message")  # its sender may be about to take this too
    waiting = (each for each in reminders if transitions.may_join(each, now))
    found = (_at_same_address(deps, each, first) for each in waiting)
    return list(filter(None, found))[:MAX_COMPANIONS]


def _is_for_several(deps: Dependencies, first: Eligible, planned: PlannedReminder) -> bool:
    if planned.purpose == "closed":
        return True
    writes_text = deps.config.channels[first.reminder.channel].needs_text
    return writes_text and "visits" in variables_in(deps.config, planned.template)


def _occasion(planned: PlannedReminder) -> tuple[str, ...]:
    return planned.template, planned.step.partition("/")[0]


def _same_day(deps: Dependencies, first: Eligible, visit: Appointment) -> Iterator[Appointment]:
    keys = {each.key for each in (first.address, first.recipient.main_address) if each}
    sharers = {person.id for key in sorted(keys) for person in owned_by(deps.store, Recipient, key)}
    day = day_of(visit.start_at, visit.zone)
    for key in sorted({first.recipient.id, *sharers}):
        for other in owned_by(deps.store, Appointment, key):
            if other.id != visit.id and day_of(other.start_at, other.zone) == day:
                yield other


def _at_same_address(deps: Dependencies, reminder: Reminder, first: Eligible) -> Eligible | None:
    """If that is where it would go by itself, once it had tried the channels before."""
    channels = (reminder.channel, *reminder.fallbacks)
    for n, channel in enumerate(takewhile(deps.config.channels.__contains__, channels)):
        tried = replace(reminder, channel=channel, fallbacks=channels[n + 1 :])
        if isinstance(verdict := check_eligibility(deps, tried), Eligible):
            return verdict if verdict.destination == first.destination else None
        if not isinstance(verdict, Stop) or verdict.state is State.CANCELLED:
            break
    return None
