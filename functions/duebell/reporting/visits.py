"""Counts each visit once: as it stood when it began, and with whether its patient came."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime, time

from duebell import table
from duebell.addressing import addressed
from duebell.config.model import seconds_in
from duebell.domain.counts import (
    BEFORE_GO_LIVE,
    CLOSED_VISIT,
    NO_SITE,
    VISIT,
    Count,
    FirstImport,
    month_of,
    utc_day_at,
)
from duebell.domain.patients.consent import WRONG_NUMBER, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S, day_of
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.closures import Closure
from duebell.domain.schedule.fields import is_never_booked
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import ATTENDANCE, Appointment, clinician_words
from duebell.domain.schedule.standing import Reach, Standing, standing_of
from duebell.domain.statements import Newest
from duebell.ports import Dependencies, update
from duebell.queries import read_recipient, read_records
from duebell.reporting.totals import count_keys, note_changed
from duebell.table import keep_until


def count_id(deps: Dependencies, visit_id: str, start_at: float) -> str:
    return deps.keyed_hash(Count.KIND, f"{visit_id}/{int(start_at)}")


def count_of(
    deps: Dependencies, visit: Appointment, standing: Standing, *, is_history: bool = False
) -> Count:
    was_called = any(call.was_listed for call in visit.calls)
    is_walk_in = is_never_booked(Newest(visit.statements).of("start").span)
    was_ever_booked = visit.plan and not is_walk_in
    is_live = standing.reason != "not-live" and deps.config.is_live_at(visit.location)
    was_texted = standing.latest and not (
        standing.latest.is_by_staff or standing.latest.is_rehearsal
    )
    tags = {
        VISIT if was_texted or (is_live and not is_history) else BEFORE_GO_LIVE: True,
        "reached": standing.proof,
        "confirmed": standing.response == "confirmed" and standing.proof,
        "listed": was_called or (was_ever_booked and standing.needs_a_call),
        visit.status: visit.status in ATTENDANCE,
    }
    blank = _blank(deps, visit, visit.start_at)
    return replace(blank, tags=tuple(tag for tag, applies in tags.items() if applies))


def count_visit(
    deps: Dependencies, visit: Appointment, reminders: Collection[Reminder], now: float
) -> None:
    """Safe to repeat. It also takes back a count of a visit that turns out not to have been."""
    counts = {start_at: _blank(deps, visit, start_at) for start_at in visit.to_recount}
    if visit.is_counted(now):
        if _is_outlived_by_its_count(deps, visit, now):
            counts.pop(visit.start_at, None)
        else:
            had_no_reminder = all(each.is_follow_up for each in reminders)
            is_history = had_no_reminder and _came_too_late(deps, visit)
            standing = _standing(deps, visit, reminders, now)
            counts[visit.start_at] = count_of(deps, visit, standing, is_history=is_history)
    for count in counts.values():
        _write(deps, count)


def count_in_advance(deps: Dependencies, visit: Appointment, standing: Standing) -> None:
    """For a coming visit that is about to be erased."""
    count, key = count_of(deps, visit, standing), _clinician_key(deps, visit.clinician)
    _write(deps, replace(count, is_final=False, start_at=visit.start_at, clinician_key=key))


def erased_visits(deps: Dependencies, closure: Closure) -> list[Count]:
    """The counts of the coming visits that a closure covers, and whose patients were erased."""
    now, zone = deps.runtime.now(), deps.config.zone_of(closure.location)
    clinician_key = _clinician_key(deps, closure.override.clinician)

    def is_covered(count: Count) -> bool:
        start_at = count.start_at or count.day_at + DAY_S / 2  # Format 3 had only the day.
        is_then = start_at > now and day_of(start_at, zone) == closure.day
        return is_then and not count.is_final and clinician_key in ("", count.clinician_key)

    ends = (datetime.combine(closure.day, each, zone).timestamp() for each in (time.min, time.max))
    keys = (
        key
        for day_at in sorted(set(map(utc_day_at, ends)))
        for key in count_keys(deps.store, f"{closure.day:%Y-%m}", day_at)
        if table.tags_and_site_in(key)[1] == closure.location
    )
    return list(filter(is_covered, read_records(deps.store, Count, keys)))


def follow_closure(deps: Dependencies, closure: Closure, *, is_closed: bool) -> None:
    """Erased patients' visits are only counts, so a closure has to take those out itself."""

    def change(count: Count) -> Count:
        own = tuple(tag for tag in count.tags if tag != CLOSED_VISIT)
        if count.is_final or not own:
            return count
        return replace(count, tags=(CLOSED_VISIT, *own) if is_closed else own)

    for count in erased_visits(deps, closure):
        note_changed(deps.store, update(deps.store, count, change), deps.runtime.now())


def _write(deps: Dependencies, new: Count) -> None:
    def merge(old: Count) -> Count:
        if (old.revision, bool(old.tags)) > (new.revision, bool(new.tags)):
            return old
        merged = replace(new, etag=old.etag)
        if old.is_final and old.tags and new.tags:  # Only its attendance can still change.
            kept = (tag for tag in old.tags if tag not in ATTENDANCE)
            tags = (*kept, *(tag for tag in new.tags if tag in ATTENDANCE))
            merged = replace(merged, tags=tags, is_final=True)
        return old if old.etag and merged == old else merged

    count = update(deps.store, deps.store.get(Count, new.id) or new, merge)
    note_changed(deps.store, count, deps.runtime.now())


def _came_too_late(deps: Dependencies, visit: Appointment) -> bool:
    """Whether its reminders fell due before its site's first import, and so to an older system."""
    first = deps.store.get(FirstImport, visit.location or NO_SITE)
    steps = deps.config.plan_named(visit.plan).steps_before
    lead_s = max((seconds_in(step.before) for step in steps), default=0)
    return bool(first and visit.start_at - lead_s < first.at)


def _clinician_key(deps: Dependencies, name: str) -> str:
    return deps.keyed_hash("clinician", " ".join(clinician_words(name))) if name else ""


def _is_outlived_by_its_count(deps: Dependencies, visit: Appointment, now: float) -> bool:
    """Once retention has deleted a visit, a replay of its booking knows less than the count."""
    may_be_a_replay = keep_until(Appointment, deps.config, visit.start_at) < now
    if not may_be_a_replay or visit.status in ATTENDANCE:
        return False
    count = deps.store.get(Count, count_id(deps, visit.id, visit.start_at))
    return bool(count and count.tags)


def _blank(deps: Dependencies, visit: Appointment, start_at: float) -> Count:
    day_at = utc_day_at(start_at)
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
