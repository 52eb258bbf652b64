"""Limits by the day and the week. A reminder counts unless its provider refuses it."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta

from duebell.domain.bookkeeping import AddressCount, DailyCount
from duebell.domain.channels import CALL_CHANNEL, TRAITS, Channel
from duebell.domain.limits import MAX_OCCURRENCES_A_DAY
from duebell.domain.reminders.reminder import ADDRESS_CAP, CALL_LIMIT, Reminder, State
from duebell.ports import Bound, Conflict, Deleted, Dependencies, increment, update
from duebell.sending.blocked import SHORT_WAIT_S, Stop, Wait
from duebell.table import keep_until

CHANNEL_CAP = "channel-daily-limit"

_WEEK_DAYS = 7


def check_caps(deps: Dependencies, reminder: Reminder, address_key: str) -> Stop | Wait | None:
    if reminder.drill or reminder.maybe_sent:
        return None
    now, settings = deps.runtime.now(), deps.config.channels[reminder.channel]
    counter_id = _counter_id(deps, reminder.channel, for_series=_counts_as_series(reminder))
    limit = settings.address_daily_limit + MAX_OCCURRENCES_A_DAY * _counts_as_series(reminder)
    if settings.address_weekly_limit:
        limit = _calls_allowed(deps, _calls_this_week(deps, address_key or reminder.recipient_key))

    def count(so_far: AddressCount) -> AddressCount:
        return so_far.plus(reminder.id, limit)

    purge_at = keep_until(AddressCount, deps.config, now)
    first = AddressCount(id=_address_id(counter_id, reminder, address_key), purge_at=purge_at)
    if settings.daily_limit:
        # A claim that led to no call is made again, and must not be counted again.
        first = deps.store.get(AddressCount, first.id) or first
        if count(first) is not first and not _add_to_count(deps, counter_id, settings.daily_limit):
            return Wait(_midnight(deps, days_on=1), CHANNEL_CAP)
    if update(deps.store, first, count).has(reminder.id):
        return None
    if TRAITS[reminder.channel].is_spoken:  # Another call got in first, so this one looks again.
        return Wait(now + SHORT_WAIT_S, CALL_LIMIT)
    return Stop(State.SUPPRESSED, ADDRESS_CAP)


def next_call_at(deps: Dependencies, address_key: str, reminder_id: str) -> float:
    """When the limits of a day and of a week next let this number be called, or 0 for now."""
    week = _calls_this_week(deps, address_key)

    def is_free(days_on: int) -> bool:
        then = week[days_on:] + [AddressCount(id="")] * days_on
        return len(then[-1].reminders) < _calls_allowed(deps, then)

    days_on = 0 if week[-1].has(reminder_id) else next(filter(is_free, range(_WEEK_DAYS + 1)))
    return _midnight(deps, days_on) if days_on else 0


def uncount(deps: Dependencies, reminder: Reminder, address_key: str) -> None:
    """Takes back the count of a call that was refused. A crash leaves it counted, which is safe."""
    taken_before = (each for each in reminder.notices[:-1] if each.outcome != "failed")
    if any(each.channel == reminder.channel for each in taken_before):
        return
    counter_id = _counter_id(deps, reminder.channel, for_series=_counts_as_series(reminder))
    stored = deps.store.get(AddressCount, _address_id(counter_id, reminder, address_key))
    if not (stored and stored.has(reminder.id)):
        return
    update(deps.store, stored, lambda count: count.minus(reminder.id))
    if deps.config.channels[reminder.channel].daily_limit:
        with suppress(Conflict, Deleted):
            at_least_one = Bound("reminders", 1, 10**15)
            deps.store.add(DailyCount, counter_id, {"reminders": -1}, bound=at_least_one)


def daily_limit_reached(deps: Dependencies, channel: Channel) -> bool:
    if not (limit := deps.config.channels[channel].daily_limit):
        return False
    ids = [_counter_id(deps, channel, for_series=each) for each in (False, True)]
    return any(each.reminders >= limit for each in deps.store.get_many(DailyCount, ids).values())


def _counts_as_series(reminder: Reminder) -> bool:
    """Medication and visits must not cut each other off. The law counts all calls together."""
    return reminder.is_occurrence and not TRAITS[reminder.channel].is_spoken


def _counter_id(
    deps: Dependencies, channel: Channel, *, for_series: bool = False, days_ago: int = 0
) -> str:
    return f"{channel}/{_today(deps) - timedelta(days_ago)}{'/series' if for_series else ''}"


def _calls_allowed(deps: Dependencies, week: list[AddressCount]) -> int:
    """On the last of these days, after the calls of the others."""
    settings = deps.config.channels[CALL_CHANNEL]
    if not settings.address_weekly_limit:
        return settings.address_daily_limit
    earlier = sum(len(day.reminders) for day in week[:-1])
    return min(settings.address_daily_limit, settings.address_weekly_limit - earlier)


def _calls_this_week(deps: Dependencies, address_key: str) -> list[AddressCount]:
    """The address's count for each day, ending with today's."""
    days = (_counter_id(deps, CALL_CHANNEL, days_ago=n) for n in reversed(range(_WEEK_DAYS)))
    ids = [f"{each}/{address_key}" for each in days]
    stored = deps.store.get_many(AddressCount, ids)
    return [stored.get(id) or AddressCount(id=id) for id in ids]


def _midnight(deps: Dependencies, days_on: int) -> float:
    return datetime.combine(_today(deps) + timedelta(days_on), time(), deps.config.zone).timestamp()


def _address_id(counter_id: str, reminder: Reminder, address_key: str) -> str:
    return f"{counter_id}/{address_key or reminder.recipient_key}"


def _today(deps: Dependencies) -> date:
    return datetime.fromtimestamp(deps.runtime.now(), deps.config.zone).date()


def _add_to_count(deps: Dependencies, id: str, limit: int) -> bool:
    first = DailyCount(id=id, purge_at=keep_until(DailyCount, deps.config, deps.runtime.now()))
    return increment(deps.store, first, "reminders", 1, limit)
