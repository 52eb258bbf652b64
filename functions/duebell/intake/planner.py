"""Works out which reminders an appointment or a series should have. It reads and writes nothing."""

import zlib
from dataclasses import replace
from datetime import datetime
from itertools import chain, pairwise
from typing import TypeVar
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.domain.limits import DEFAULT_LIFE_S, shards_for
from duebell.domain.plans import plan
from duebell.domain.record import DAY_S
from duebell.domain.recurrence import Recurrence
from duebell.domain.reminder import Event, Reminder, State
from duebell.domain.source import Appointment, PlannedReminder, Series, Source
from duebell.table import keep_until

S = TypeVar("S", bound=Source)

SERIES_AHEAD_S = 2 * DAY_S  # planned this far ahead, and topped up when half of that is left
_UNFINISHED_AFTER_S = 30  # then upkeep takes over from an import


def with_plan(source: S, planned: tuple[PlannedReminder, ...], now: float) -> S:
    """The source with a new set of reminders, and marked as unfinished until they are written."""
    ids = {each.id for each in planned}
    earlier = (*source.to_withdraw, *(each.id for each in source.planned if each.expires_at > now))
    return replace(
        source,
        planned=planned,
        to_withdraw=tuple(id for id in dict.fromkeys(earlier) if id not in ids),
        revision=max(source.revision + 1, int(now)),  # ahead even of a deleted namesake's
        purge_at=None,
        next_check_at=now + _UNFINISHED_AFTER_S,
    )


def steps_of(
    config: Config, visit: Appointment, patients_zone: str, now: float, *, catch_up: bool
) -> tuple[PlannedReminder, ...]:
    timings = plan(
        config.plans[visit.plan].steps if visit.plan in config.plans else (),
        start_at=visit.start_at,
        zone=ZoneInfo(visit.timezone),
        quiet=config.quiet,
        patients_zone=ZoneInfo(patients_zone or visit.timezone),
        now=now,
        catch_up=catch_up,
    )
    return tuple(
        PlannedReminder(
            id=visit.aliases.get(id := visit.reminder_id(visit.start_at, timing.step.key), id),
            step=timing.step.key,
            channels=timing.step.channels,
            template=timing.step.template,
            send_at=timing.send_at,
            expires_at=timing.expires_at,
        )
        for timing in timings
    )


def replanned(config: Config, visit: Appointment, patients_zone: str, now: float) -> Appointment:
    """The same visit under another plan or zone. What has fallen due stays, and is not repeated."""
    steps = config.plans[visit.plan].steps if visit.plan in config.plans else ()
    # A step whose time or channels were edited is the same step, and goes on under its old id.
    dropped = [old for old in visit.planned if old.step not in {step.key for step in steps}]
    aliases, zone = dict(visit.aliases), ZoneInfo(visit.timezone)
    for step in steps:
        is_new = all(old.step != step.key for old in visit.planned)
        if is_new and (alike := [old for old in dropped if old.template == step.template]):
            at = step.time_before(visit.start_at, zone)
            dropped.remove(old := min(alike, key=lambda old: abs(old.send_at - at)))
            aliases[visit.reminder_id(visit.start_at, step.key)] = old.id
    visit = replace(visit, aliases=aliases)
    # One whose step is still planned keeps its time if the new one has passed, as a catch-up's has.
    planned = {old.id: old for old in visit.planned if old not in dropped or old.send_at <= now}
    for new in steps_of(config, visit, patients_zone, now, catch_up=False):
        if new.id not in planned or planned[new.id].send_at > now:
            planned[new.id] = new
    return with_plan(visit, tuple(planned.values()), now)


def extended(series: Series, now: float, until: float) -> Series:
    """With its occurrences up to `until`, and the first after that, however far off."""
    rule = Recurrence(series.rrule, datetime.fromisoformat(series.start), ZoneInfo(series.timezone))
    planned = [each for each in series.planned if each.expires_at > now]
    planned_until = series.planned_until
    for at, next_at in pairwise(chain(rule, [float("inf")])):
        if planned_until > until:
            break
        if at > planned_until:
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
    shards = shards_for(config.channels[channel].rate) if channel in config.channels else 1
    return Reminder(
        id=planned.id,
        recipient=recipient,
        recipient_key=recipient_key,
        channel=channel,
        fallbacks=tuple(fallbacks),
        template=planned.template,
        send_at=planned.send_at,
        expires_at=planned.expires_at,
        keep_until=keep_until(Reminder, config, planned.expires_at),
        shard=zlib.crc32(planned.id.encode()) % shards,
        due_at=planned.send_at,
        history=(Event(round(now, 3), State.SCHEDULED, ""),),
    )
