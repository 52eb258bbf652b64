"""Daily limits, which stop a runaway import. A reminder counts unless its call is refused."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta

from duebell.domain.bookkeeping import AddressCount, DailyCount
from duebell.domain.channels import Channel
from duebell.domain.limits import MAX_OCCURRENCES_A_DAY
from duebell.domain.reminders.reminder import ADDRESS_CAP, Reminder, State
from duebell.ports import Bound, Conflict, Deleted, Dependencies, increment, update
from duebell.sending.blocked import Stop, Wait
from duebell.table import keep_until

CHANNEL_CAP = "channel-daily-limit"


def check_caps(deps: Dependencies, reminder: Reminder, address_key: str) -> Stop | Wait | None:
    if reminder.drill or reminder.maybe_sent:
        return None
    now, settings = deps.runtime.now(), deps.config.channels[reminder.channel]
    counter_id = _counter_id(deps, reminder.channel, for_series=reminder.is_occurrence)
    limit = settings.address_daily_limit + MAX_OCCURRENCES_A_DAY * reminder.is_occurrence

    def count(so_far: AddressCount) -> AddressCount:
        return so_far.plus(reminder.id, limit)

    purge_at = keep_until(AddressCount, deps.config, now)
    first = AddressCount(id=_address_id(counter_id, reminder, address_key), purge_at=purge_at)
    if settings.daily_limit:
        # A claim that led to no call is made again, and must not be counted again.
        first = deps.store.get(AddressCount, first.id) or first
        if count(first) is not first and not _add_to_count(deps, counter_id, settings.daily_limit):
            midnight = datetime.combine(_today(deps) + timedelta(days=1), time(), deps.config.zone)
            return Wait(midnight.timestamp(), CHANNEL_CAP)
    is_counted = update(deps.store, first, count).has(reminder.id)
    return None if is_counted else Stop(State.SUPPRESSED, ADDRESS_CAP)


def uncount(deps: Dependencies, reminder: Reminder, address_key: str) -> None:
    """Takes back the count of a call that was refused. A crash leaves it counted, which is safe."""
    taken_before = (each for each in reminder.notices[:-1] if each.outcome != "failed")
    if any(each.channel == reminder.channel for each in taken_before):
        return
    counter_id = _counter_id(deps, reminder.channel, for_series=reminder.is_occurrence)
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


def _counter_id(deps: Dependencies, channel: Channel, *, for_series: bool) -> str:
    """Series are counted apart, so that medication and visits cannot cut each other off."""
    return f"{channel}/{_today(deps)}{'/series' if for_series else ''}"


def _address_id(counter_id: str, reminder: Reminder, address_key: str) -> str:
    return f"{counter_id}/{address_key or reminder.recipient_key}"


def _today(deps: Dependencies) -> date:
    return datetime.fromtimestamp(deps.runtime.now(), deps.config.zone).date()


def _add_to_count(deps: Dependencies, id: str, limit: int) -> bool:
    first = DailyCount(id=id, purge_at=keep_until(DailyCount, deps.config, deps.runtime.now()))
    return increment(deps.store, first, "reminders", 1, limit)
