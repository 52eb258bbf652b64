"""Counts each visit once: as it stood when it began, and with whether its patient came."""

from collections.abc import Iterable
from dataclasses import replace

from duebell.addressing import addressed
from duebell.domain.counts import Count, month_of
from duebell.domain.patients.consent import WRONG_NUMBER, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import ATTENDANCE, Appointment
from duebell.domain.schedule.standing import Reach, Standing, standing_of
from duebell.ports import Dependencies, update
from duebell.queries import read_recipient
from duebell.table import keep_until


def count_id(deps: Dependencies, visit_id: str, start_at: float) -> str:
    return deps.keyed_hash(Count.KIND, f"{visit_id}/{int(start_at)}")


def count_of(deps: Dependencies, visit: Appointment, standing: Standing) -> Count:
    was_called = any(call.was_listed for call in visit.calls)
    was_ever_booked = visit.plan  # unlike a walk-in
    tags = {
        "visit": True,
        "reached": standing.proof,
        "confirmed": standing.response == "confirmed" and standing.proof,
        "listed": was_called or (was_ever_booked and standing.needs_a_call),
        visit.status: visit.status in ATTENDANCE,
    }
    blank = _blank(deps, visit, visit.start_at)
    return replace(blank, tags=tuple(tag for tag, applies in tags.items() if applies))


def count_visit(
    deps: Dependencies, visit: Appointment, reminders: Iterable[Reminder], now: float
) -> None:
    """Safe to repeat. It also takes back a count of a visit that turns out not to have been."""
    counts = {start_at: _blank(deps, visit, start_at) for start_at in visit.to_recount}
    if visit.is_counted(now):
        if _is_outlived_by_its_count(deps, visit, now):
            counts.pop(visit.start_at, None)
        else:
            counts[visit.start_at] = count_of(deps, visit, _standing(deps, visit, reminders, now))
    for count in counts.values():
        write_count(deps, count)


def write_count(deps: Dependencies, new: Count) -> None:
    def merge(old: Count) -> Count:
        if (old.revision, bool(old.tags)) > (new.revision, bool(new.tags)):
            return old
        merged = replace(new, etag=old.etag)
        if old.is_final and old.tags and new.tags:  # only its attendance is still news
            kept = (tag for tag in old.tags if tag not in ATTENDANCE)
            tags = (*kept, *(tag for tag in new.tags if tag in ATTENDANCE))
            merged = replace(merged, tags=tags, is_final=True)
        return old if old.etag and merged == old else merged

    update(deps.store, deps.store.get(Count, new.id) or new, merge)


def _is_outlived_by_its_count(deps: Dependencies, visit: Appointment, now: float) -> bool:
    """Once retention has deleted a visit, a replay of its booking knows less than the count."""
    may_be_a_replay = keep_until(Appointment, deps.config, visit.start_at) < now
    if not may_be_a_replay or visit.status in ATTENDANCE:
        return False
    count = deps.store.get(Count, count_id(deps, visit.id, visit.start_at))
    return bool(count and count.tags)


def _blank(deps: Dependencies, visit: Appointment, start_at: float) -> Count:
    day_at = int(start_at // DAY_S * DAY_S)
    return Count(
        id=count_id(deps, visit.id, start_at),
        month=month_of(start_at, visit.zone),
        day_at=day_at,
        site=visit.location,
        tags=(),
        revision=visit.revision,
        purge_at=keep_until(Count, deps.config, day_at),
    )


def _standing(
    deps: Dependencies, visit: Appointment, reminders: Iterable[Reminder], now: float
) -> Standing:
    """Nothing more will go, so it does not matter how they could be reached."""
    key = visit.recipient_key
    person = read_recipient(deps.store, key) if key else Recipient(id="")
    person = addressed(deps, person, visit)
    phone = person.phone
    consent = deps.store.get(Consent, phone.key) if phone else None
    is_wrong = bool(consent and consent.for_person(person).blocked_by == WRONG_NUMBER)
    if visit.status in ATTENDANCE:
        visit = replace(visit, status="booked")
    history = VisitHistory(
        visit, person, reminders, deps.config.step_templates, has_wrong_number=is_wrong
    )
    return standing_of(history, Reach({}, None, visit.zone), now, tells_cancellations=False)
