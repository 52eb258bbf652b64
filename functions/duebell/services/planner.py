"""Works out which reminders a source wants, and makes the table agree."""

import zlib
from dataclasses import replace
from datetime import datetime
from itertools import chain, pairwise
from typing import TypeVar
from zoneinfo import ZoneInfo

from duebell.config import Channel, Config
from duebell.domain import transitions
from duebell.domain.limits import DEFAULT_LIFE_S, LOOK_AHEAD_S, shards_for
from duebell.domain.plans import plan
from duebell.domain.recipient import Recipient
from duebell.domain.record import DAY_S
from duebell.domain.recurrence import Recurrence
from duebell.domain.reminder import Event, Reminder, State
from duebell.domain.source import Appointment, Series, Source, Wanted
from duebell.ports import Conflict, World, change
from duebell.services.indexes import owned_by

S = TypeVar("S", bound=Source)

SERIES_AHEAD_S = 2 * DAY_S  # planned this far ahead, and topped up when half of that is left
_UNFINISHED_AFTER_S = 30  # then upkeep takes over from an import


def shard_of(config: Config, channel: Channel, id: str) -> int:
    settings = config.channels.get(channel)
    return zlib.crc32(id.encode()) % shards_for(settings.rate) if settings else 0


def wanting(source: S, wanted: tuple[Wanted, ...], now: float) -> S:
    """The source with a new set of reminders, and marked as unfinished until they are written."""
    ids = {each.id for each in wanted}
    earlier = (*source.unwanted, *(each.id for each in source.wanted if each.expires_at > now))
    return replace(
        source,
        wanted=wanted,
        unwanted=tuple(id for id in dict.fromkeys(earlier) if id not in ids),
        revision=max(source.revision + 1, int(now)),  # ahead even of a deleted namesake's
        purge_at=None,
        look_at=now + _UNFINISHED_AFTER_S,
    )


def steps_of(
    config: Config, visit: Appointment, patients_zone: str, now: float, *, catch_up: bool
) -> tuple[Wanted, ...]:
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
        Wanted(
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
    dropped = [old for old in visit.wanted if old.step not in {step.key for step in steps}]
    aliases, zone = dict(visit.aliases), ZoneInfo(visit.timezone)
    for step in steps:
        is_new = all(old.step != step.key for old in visit.wanted)
        if is_new and (alike := [old for old in dropped if old.template == step.template]):
            at = step.time_before(visit.start_at, zone)
            dropped.remove(old := min(alike, key=lambda old: abs(old.send_at - at)))
            aliases[visit.reminder_id(visit.start_at, step.key)] = old.id
    visit = replace(visit, aliases=aliases)
    # One whose step is still planned keeps its time if the new one has passed, as a catch-up's has.
    wanted = {old.id: old for old in visit.wanted if old not in dropped or old.send_at <= now}
    for new in steps_of(config, visit, patients_zone, now, catch_up=False):
        if new.id not in wanted or wanted[new.id].send_at > now:
            wanted[new.id] = new
    return wanting(visit, tuple(wanted.values()), now)


def revisit(world: World, person: Recipient) -> set[str]:
    """Their zone has changed, or an address has come: plan their coming visits again."""
    now, due_soon = world.runtime.now(), set[str]()

    def replan(visit: Appointment) -> Appointment:
        coming = (
            visit.status == "booked" and visit.start_at > now and visit.plan in world.config.plans
        )
        return replanned(world.config, visit, person.timezone, now) if coming else visit

    for visit in owned_by(world.store, Appointment, person.id):
        if (after := change(world.store, visit, replan)) is not visit:
            due_soon |= reconcile(world, after)
    return due_soon


def extended(series: Series, now: float, until: float) -> Series:
    """With its occurrences up to `until`, and the first after that, however far off."""
    rule = Recurrence(series.rrule, datetime.fromisoformat(series.start), ZoneInfo(series.timezone))
    wanted = [each for each in series.wanted if each.expires_at > now]
    planned_until = series.planned_until
    for at, next_at in pairwise(chain(rule, [float("inf")])):
        if planned_until > until:
            break
        if at > planned_until:
            planned_until = at
            wanted.append(
                Wanted(
                    id=series.reminder_id(f"{datetime.fromtimestamp(at, rule.zone):%F %T}"),
                    channels=(series.channel,),
                    template=series.template,
                    send_at=at,
                    expires_at=min(at + DEFAULT_LIFE_S, next_at),
                )
            )
    return wanting(replace(series, planned_until=planned_until), tuple(wanted), now)


def reconcile(world: World, source: Source) -> set[str]:
    """Write and withdraw its reminders. Returns the channels on which one falls due soon."""
    store, now = world.store, world.runtime.now()
    stored = store.get_many(Reminder, [*source.unwanted, *(each.id for each in source.wanted)])
    revision, due_soon = source.revision, set[str]()
    why = "moved" if source.status == "booked" else f"{source.KIND}-{source.status}"

    def withdraw(reminder: Reminder) -> Reminder:
        return transitions.withdraw(reminder, now, revision=revision, reason=why)

    for id in source.unwanted:
        if id in stored:
            change(store, stored[id], withdraw)
    for wanted in source.wanted:
        reminder = _write(world, source, wanted, stored.get(wanted.id), now)
        if reminder.state is State.SCHEDULED and reminder.due_at < now + LOOK_AHEAD_S:
            due_soon.add(reminder.channel)
    change(
        store, source, lambda s: _finished(world.config, s, now) if s.revision == revision else s
    )
    return due_soon


def attend(world: World, source: Source) -> None:
    """Upkeep: finish what an import left, plan a series further, forget a past visit's data."""
    now = world.runtime.now()
    if isinstance(source, Series) and source.status == "booked":
        source = change(
            world.store,
            source,
            lambda s: extended(s, now, now + SERIES_AHEAD_S) if s.status == "booked" else s,
        )
    for channel in sorted(reconcile(world, source)):
        world.wake.scheduler(channel)


def _write(
    world: World, source: Source, wanted: Wanted, stored: Reminder | None, now: float
) -> Reminder:
    channel = wanted.channels[0]
    new = Reminder(
        id=wanted.id,
        recipient=source.recipient,
        owner=source.owner,
        channel=channel,
        fallbacks=wanted.channels[1:],
        template=wanted.template,
        send_at=wanted.send_at,
        expires_at=wanted.expires_at,
        keep_until=world.config.keep_until(wanted.expires_at),
        source=f"{source.KIND}/{source.id}",
        revision=source.revision,
        quoted_at=source.start_at if isinstance(source, Appointment) else wanted.send_at,
        shard=shard_of(world.config, channel, wanted.id),
        due_at=wanted.send_at,
        history=(Event(round(now, 3), State.SCHEDULED, ""),),
    )
    if stored is None:
        try:
            return world.store.put(transitions.lapse(new, now, idempotent=False))
        except Conflict as conflict:
            stored = conflict.current
    return change(world.store, stored, lambda reminder: transitions.replan(reminder, now, new))


def _finished(config: Config, source: S, now: float) -> S:
    last_at = max((each.expires_at for each in source.wanted), default=0)
    if source.status == "held" and source.start_at > now:
        return replace(source, unwanted=(), look_at=source.start_at)
    if source.status != "booked" or max(last_at, source.start_at) <= now:
        purge_at = config.keep_until(max(now, source.start_at))
        return replace(source, unwanted=(), look_at=None, data="{}", purge_at=purge_at)
    look_at = source.start_at
    if isinstance(source, Series):
        more = source.planned_until > now + SERIES_AHEAD_S / 2
        look_at = source.planned_until - SERIES_AHEAD_S / 2 if more else last_at
    return replace(source, unwanted=(), look_at=look_at)
