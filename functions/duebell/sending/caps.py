"""Daily limits, which stop a runaway import. They count a reminder before its first call."""

import zlib
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from duebell.domain.addresses import Channel
from duebell.domain.bookkeeping import AddressCount, DailyCount
from duebell.domain.limits import MAX_OCCURRENCES_A_DAY
from duebell.domain.reminder import Reminder, State
from duebell.ports import Bound, Conflict, Deleted, Dependencies, update
from duebell.sending.blocked import Stop, Wait
from duebell.table import keep_until

ADDRESS_CAP, CHANNEL_CAP = "address-daily-limit", "channel-daily-limit"


def check_caps(deps: Dependencies, reminder: Reminder, address_key: str) -> Stop | Wait | None:
    if reminder.drill or reminder.attempts:
        return None
    now, settings = deps.runtime.now(), deps.config.channels[reminder.channel]
    day = _counter_id(deps, reminder.channel, for_series=reminder.is_occurrence)
    limit = settings.address_daily_limit + MAX_OCCURRENCES_A_DAY * reminder.is_occurrence
    mark = zlib.crc32(reminder.id.encode())

    def count(so_far: AddressCount) -> AddressCount:
        full = mark in so_far.reminders or len(so_far.reminders) >= limit
        return so_far if full else replace(so_far, reminders=(*so_far.reminders, mark))

    purge_at = keep_until(AddressCount, deps.config, now)
    first = AddressCount(id=f"{day}/{address_key or reminder.recipient_key}", purge_at=purge_at)
    if settings.daily_limit:
        # A claim that led to no call is made again, and must not be counted again.
        first = deps.store.get(AddressCount, first.id) or first
        if count(first) is not first and not _take_one(deps, day, settings.daily_limit):
            midnight = datetime.combine(_today(deps) + timedelta(days=1), time(), deps.config.zone)
            return Wait(midnight.timestamp(), CHANNEL_CAP)
    is_counted = mark in update(deps.store, first, count).reminders
    return None if is_counted else Stop(State.SUPPRESSED, ADDRESS_CAP)


def daily_limit_reached(deps: Dependencies, channel: Channel) -> bool:
    if not (limit := deps.config.channels[channel].daily_limit):
        return False
    ids = [_counter_id(deps, channel, for_series=each) for each in (False, True)]
    return any(each.reminders >= limit for each in deps.store.get_many(DailyCount, ids).values())


def _counter_id(deps: Dependencies, channel: Channel, *, for_series: bool) -> str:
    """Series are counted apart, so that medication and visits cannot cut each other off."""
    return f"{channel}/{_today(deps)}{'/series' if for_series else ''}"


def _today(deps: Dependencies) -> date:
    return datetime.fromtimestamp(deps.runtime.now(), deps.config.zone).date()


def _take_one(deps: Dependencies, id: str, limit: int) -> bool:
    try:
        deps.store.add(DailyCount, id, {"reminders": 1}, bound=Bound("reminders", 0, limit - 1))
    except Conflict:
        return False
    except Deleted:  # the day's first
        purge_at = keep_until(DailyCount, deps.config, deps.runtime.now())
        with suppress(Conflict):
            deps.store.put(DailyCount(id=id, purge_at=purge_at))
        return _take_one(deps, id, limit)
    return True
