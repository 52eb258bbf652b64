"""Daily limits, which stop a runaway import. They count claims, so they err on the safe side."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from duebell.config import Channel
from duebell.domain.limits import MOST_OCCURRENCES_A_DAY
from duebell.domain.pacer import Line
from duebell.domain.record import DAY_S, Record
from duebell.domain.reminder import Reminder, State
from duebell.ports import Conflict, Gone, World, change
from duebell.services.compose import Stop, Wait

ADDRESS_CAP, CHANNEL_CAP = "address-daily-limit", "channel-daily-limit"


@dataclass(frozen=True, kw_only=True)
class Tally(Record):
    """The reminders that one address has had today. Naming them keeps a retry from counting."""

    KIND = "tally"

    reminders: tuple[int, ...] = ()


def over_a_cap(world: World, reminder: Reminder, address_key: str) -> Stop | Wait | None:
    if reminder.drill or reminder.attempts:
        return None
    now, settings = world.runtime.now(), world.config.channels[reminder.channel]
    day, purge_at = f"{reminder.channel}/{_today(world)}", int(now) + 2 * DAY_S

    # A series has a limit of its own, so a medication schedule is never cut off by this one.
    most = settings.address_daily_limit + MOST_OCCURRENCES_A_DAY * reminder.is_occurrence
    mark = zlib.crc32(reminder.id.encode())

    def count(tally: Tally) -> Tally:
        full = mark in tally.reminders or len(tally.reminders) >= most
        return tally if full else replace(tally, reminders=(*tally.reminders, mark))

    first = Tally(id=f"{day}/{address_key or reminder.owner}", purge_at=purge_at)
    if mark not in change(world.store, first, count).reminders:
        return Stop(State.SUPPRESSED, ADDRESS_CAP)
    if settings.daily_limit and not _take_one(world, day, settings.daily_limit, purge_at):
        midnight = datetime.combine(_today(world) + timedelta(days=1), time(), world.config.zone)
        return Wait(midnight.timestamp(), CHANNEL_CAP)
    return None


def has_spent_its_day(world: World, channel: Channel) -> bool:
    most = world.config.channels[channel].daily_limit
    counter = world.store.get(Line, f"{channel}/{_today(world)}") if most else None
    return bool(most and counter and counter.next_at >= most)


def _today(world: World) -> date:
    return datetime.fromtimestamp(world.runtime.now(), world.config.zone).date()


def _take_one(world: World, id: str, most: int, purge_at: int) -> bool:
    """A Line serves as the counter, since all senders can add to it at once, up to a bound."""
    try:
        world.store.extend(id, by_s=1, units=1, earliest=0, latest=most - 1)
    except Conflict:
        return False
    except Gone:
        with suppress(Conflict):
            world.store.put(Line(id=id, next_at=0, purge_at=purge_at))
        return _take_one(world, id, most, purge_at)
    return True
