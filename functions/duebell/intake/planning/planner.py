"""Works out which reminders an appointment or a series should have. It reads and writes nothing."""

import zlib
from collections.abc import Sequence
from datetime import datetime
from itertools import chain, count, pairwise
from typing import TypeVar
from zoneinfo import ZoneInfo

from duebell.config.model import ChannelConfig, Config
from duebell.domain.copying import replace
from duebell.domain.limits import DEFAULT_LIFE_S, MAX_SHARDS, shards_for
from duebell.domain.record import DAY_S, day_of
from duebell.domain.reminders.plans import FOLLOW_UP_LIFE_S, Step, Timetable, Timing
from duebell.domain.reminders.reminder import Event, Reminder, State
from duebell.domain.schedule.recurrence import Recurrence
from duebell.domain.schedule.source import Appointment, PlannedReminder, Series, Source
from duebell.table import keep_until, minute_of

S = TypeVar("S", bound=Source)

SERIES_AHEAD_S = 2 * DAY_S  # planned this far ahead, and topped up when half of that is left
_JUST_MISSED_S = 300  # a series that starts "now" is imported a little after
_MAX_EARLIER = 60
_NIGHT_S = 12 * 3600  # A follow-up is planned only if it could wait out quiet hours.
_UNFINISHED_AFTER_S = 30  # then upkeep takes over from an import


def with_plan(source: S, planned: tuple[PlannedReminder, ...], now: float) -> S:
    """The source with a new set of reminders, and marked as unfinished until they are written."""
    ids = {each.id for each in planned}
    earlier = (*source.to_withdraw, *(each.id for each in source.planned if each.expires_at > now))
    if isinstance(source, Appointment):
        gone = tuple(id for id in source.reminder_ids if id not in ids)
        source = replace(source, earlier=gone[-_MAX_EARLIER:])
    return replace(
        source,
        planned=planned,
        to_withdraw=tuple(id for id in dict.fromkeys(earlier) if id not in ids),
        revision=max(source.revision + 1, int(now)),  # ahead even of a deleted namesake's
        purge_at=None,
        next_check_at=now + _UNFINISHED_AFTER_S,
    )


def _timetable_of(config: Config, visit: Appointment, patients_zone: str) -> Timetable:
    return Timetable(
        start_at=visit.start_at,
        zone=visit.zone,
        quiet=config.quiet,
        patients_zone=ZoneInfo(patients_zone or visit.timezone),
    )


def _planned_step(id: str, timing: Timing) -> PlannedReminder:
    step = timing.step
    return PlannedReminder(
        id=id,
        step=step.key,
        channels=step.channels,
        template=step.template,
        send_at=timing.send_at,
        expires_at=timing.expires_at,
        catch_up=step.catch_up,
        is_late=timing.is_late,
        ignores_quiet_hours=step.quiet_hours == "ignore",
        unless_confirmed=step.unless == "confirmed",
        merges_at=timing.merges_at,
    )


def with_fresh_steps(
    config: Config, visit: Appointment, patients_zone: str, now: float, *, catch_up: bool
) -> Appointment:
    steps = config.plan_named(visit.plan).steps_before
    timetable = _timetable_of(config, visit, patients_zone)
    timings = timetable.timings(steps, now, catch_up=catch_up)
    return replace(
        visit,
        planned=tuple(_planned_step(_step_id(visit, each.step.key), each) for each in timings),
        missed_steps=tuple(step.template for step in timetable.missed_for_good(steps, now)),
    )


def with_edited_steps(
    config: Config, visit: Appointment, patients_zone: str, now: float
) -> Appointment:
    """The same visit under another plan or zone. What has fallen due stays, and is not repeated."""
    ids = _ids_of_steps(visit, config.plan_named(visit.plan).steps_before)
    own_ids = {key: visit.reminder_id(visit.start_at, key) for key in ids}
    aliases = visit.aliases | {own_ids[key]: id for key, id in ids.items()}
    visit = replace(visit, aliases={own: id for own, id in aliases.items() if own != id})
    # One whose step is still planned keeps its time if the new one has passed, as a catch-up's has.
    planned = {old.id: old for old in visit.steps if old.id in ids.values() or old.send_at <= now}
    fresh = with_fresh_steps(config, visit, patients_zone, now, catch_up=False)
    for new in fresh.planned:
        if new.id not in planned or planned[new.id].send_at > now:
            planned[new.id] = new
    had = {each.template for each in planned.values() if not each.catch_up}
    missed = tuple(template for template in fresh.missed_steps if template not in had)
    return replace(visit, planned=tuple(planned.values()), missed_steps=missed)


def with_steps_of_new_plan(
    config: Config, visit: Appointment, patients_zone: str, now: float
) -> Appointment:
    """An old step stays, with new channels, if the new plan has its words.

    One that is never sent late is right only at its own time, so it must have the same time too.
    """
    steps = {step.key: step for step in config.plan_named(visit.plan).steps_before}
    successors = {id: steps[key] for key, id in _ids_of_steps(visit, [*steps.values()]).items()}
    kept = tuple(
        replace(old, channels=new.channels)
        for old in visit.steps
        if (new := successors.get(old.id))
        and new.template == old.template
        and (new.catch_up or new.key == old.step)
    )
    return with_edited_steps(config, replace(visit, planned=kept), patients_zone, now)


def _ids_of_steps(visit: Appointment, steps: Sequence[Step]) -> dict[str, str]:
    """A step whose time or channels were edited is the same step, and goes on under its old id."""
    keys, zone = {step.key for step in steps}, ZoneInfo(visit.timezone)
    ids = {old.step: old.id for old in visit.steps if old.step in keys}
    free = {old.id: old for old in visit.steps if old.step not in keys}
    usual = {key: _step_id(visit, key) for key in keys}
    for step in sorted(steps, key=lambda step: usual[step.key] not in free):
        if step.key in ids:
            continue
        at = step.time_for(visit.start_at, zone)
        alike = [old for old in free.values() if old.template == step.template]
        nearest = min(alike, key=lambda old: abs(old.send_at - at), default=None)
        if old := free.get(usual[step.key], nearest):
            ids[step.key] = free.pop(old.id).id
        else:  # its usual id may have gone to the step that once took its place
            spares = (visit.reminder_id(visit.start_at, step.key, n) for n in count())
            candidates = chain([usual[step.key]], spares)
            ids[step.key] = next(id for id in candidates if id not in ids.values())
    return ids


def _step_id(visit: Appointment, step_key: str) -> str:
    id = visit.reminder_id(visit.start_at, step_key)
    return visit.aliases.get(id, id)


def follow_ups_of(config: Config, visit: Appointment, earliest_at: float) -> list[PlannedReminder]:
    """For a visit that has an outcome. An old visit has none, however late that was heard."""
    planned: list[PlannedReminder] = []
    for step in config.plan_named(visit.plan).follow_ups:
        if step.when != visit.status:
            continue
        # The id has only the day in it, so that a corrected time sends no second message.
        number = sum(each.template == step.template for each in planned)
        id = visit.reminder_id(day_of(visit.start_at, visit.zone), step.when, step.template, number)
        own_time = step.time_for(visit.start_at, visit.zone)
        send_at = max(own_time, earliest_at)
        timing = Timing(step, send_at, min(send_at + DAY_S, own_time + FOLLOW_UP_LIFE_S))
        planned.append(replace(_planned_step(id, timing), purpose="follow-up"))
    return [each for each in planned if each.expires_at - each.send_at >= _NIGHT_S]


def has_moved(old: Appointment, new: Appointment) -> bool:
    """To another time or patient, so that its steps are other reminders."""
    return _step_id(old, "") != _step_id(new, "")


def restarted(series: Series, now: float) -> Series:
    """What the old rule had planned is withdrawn, unless the new one wants it too."""
    fresh = replace(series, planned=(), planned_until=now - DEFAULT_LIFE_S)
    fresh = extended(fresh, now, now + SERIES_AHEAD_S)
    since = now - _JUST_MISSED_S
    current = tuple(p for p in fresh.planned if p.send_at > since or series.planned_as(p.id))
    return with_plan(replace(series, planned_until=fresh.planned_until), current, now)


def extended(series: Series, now: float, until: float) -> Series:
    """With its occurrences up to `until`, and the first after that, however far off."""
    rule = Recurrence(series.rrule, datetime.fromisoformat(series.start), ZoneInfo(series.timezone))
    planned = [each for each in series.planned if each.expires_at > now]
    planned_until = series.planned_until
    for at, next_at in pairwise(chain(rule.after(planned_until), [float("inf")])):
        if planned_until > until:
            break
        planned_until = at
        planned.append(
            PlannedReminder(
                id=series.reminder_id(f"{datetime.fromtimestamp(at, rule.zone):%F %T}"),
                channels=(series.channel,),
                template=series.template,
                send_at=at,
                expires_at=min(at + DEFAULT_LIFE_S, next_at),
            )
        )
    return with_plan(replace(series, planned_until=planned_until), tuple(planned), now)


def new_reminder(
    config: Config, planned: PlannedReminder, recipient: str, recipient_key: str, now: float
) -> Reminder:
    channel, *fallbacks = planned.channels
    return Reminder(
        id=planned.id,
        recipient=recipient,
        recipient_key=recipient_key,
        channel=channel,
        fallbacks=tuple(fallbacks),
        template=planned.template,
        purpose=planned.purpose,
        send_at=planned.send_at,
        expires_at=planned.expires_at,
        keep_until=keep_until(Reminder, config, planned.expires_at),
        shard=_shard_of(planned, config.channels.get(channel)),
        due_at=planned.send_at,
        history=(Event(round(now, 3), State.SCHEDULED, ""),),
    )


def _shard_of(planned: PlannedReminder, settings: ChannelConfig | None) -> int:
    """An import spreads over all shards, but a minute's reminders are in as few as can be."""
    first = zlib.crc32(str(minute_of(planned.send_at)).encode())
    shards = shards_for(settings.rate) if settings else 1
    return (first + zlib.crc32(planned.id.encode()) % shards) % MAX_SHARDS
