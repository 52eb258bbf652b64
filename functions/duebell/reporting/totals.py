"""Keeps each day's and each month's sums, so that the report's page reads one item a month."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from duebell import table
from duebell.domain.counts import (
    BEFORE_GO_LIVE,
    VISIT,
    Count,
    DayTotals,
    MonthTotals,
    Total,
    days_of,
    month_of,
    utc_day_at,
)
from duebell.domain.record import DAY_S
from duebell.ports import Dependencies, Store, update
from duebell.queries import WHOLE_PAGE, keys_by_time

_SETTLED_S = 30  # By then, the index shows a count.
_ADD_UP_EVERY_S = 120  # while counts keep changing


def note_changed(store: Store, count: Count, now: float) -> None:
    """Has upkeep add up the count's day. Call it after the write, even if that changed nothing."""
    now = max(now, count.day_at)  # An erased patient's coming visit waits for its day.

    def mark(day: DayTotals) -> DayTotals:
        if day.next_check_at is not None and day.changing_until >= now + _SETTLED_S:
            return day
        until = now + _ADD_UP_EVERY_S
        return replace(day, changing_until=until, next_check_at=day.next_check_at or now)

    id = _day_id(count.month, count.day_at)
    first = DayTotals(id=id, month=count.month, day_at=count.day_at, purge_at=count.purge_at)
    update(store, store.get(DayTotals, id) or first, mark)


def add_up_day(deps: Dependencies, day: DayTotals) -> None:
    """The day stays due until its month is written, so a crash in between loses nothing."""
    store, began_at = deps.store, deps.runtime.now()
    keys = count_keys(store, day.month, day.day_at)
    totals = _summed(Total(site, tags, 1) for tags, site in map(table.tags_and_site_in, keys))

    def with_totals(old: DayTotals) -> DayTotals:
        return old if old.added_at > began_at else replace(old, totals=totals, added_at=began_at)

    def with_days(month: MonthTotals) -> MonthTotals:
        days = store.get_many(DayTotals, (_day_id(month.id, at) for at in days_of(month.id)))
        sums = _summed(total for each in days.values() for total in each.totals)
        return replace(month, totals=sums, purge_at=max(month.purge_at or 0, day.purge_at or 0))

    def finish(old: DayTotals) -> DayTotals:
        is_settled = old.changing_until <= began_at
        return replace(old, next_check_at=None if is_settled else old.changing_until)

    day = update(store, day, with_totals)
    update(store, store.get(MonthTotals, day.month) or MonthTotals(id=day.month), with_days)
    update(store, day, finish)


def visits_in_last_week(deps: Dependencies) -> int:
    """It is 0 unless counting had begun by then."""
    today_at = utc_day_at(deps.runtime.now())
    week = range(today_at - 7 * DAY_S, today_at, DAY_S)
    months = {month_of(at, deps.config.zone) for at in (week[0] - 8 * DAY_S, today_at + DAY_S)}
    earlier = range(week[0] - 7 * DAY_S, week[0], DAY_S)
    ids = (_day_id(month, at) for month in sorted(months) for at in (*earlier, *week))
    days = deps.store.get_many(DayTotals, ids).values()
    totals = (total for each in days if each.day_at in week for total in each.totals)
    visits = sum(each.number for each in totals if each.tags.startswith((VISIT, BEFORE_GO_LIVE)))
    return visits if any(each.day_at <= week[0] for each in days) else 0


def count_keys(store: Store, month: str, day_at: int) -> Iterator[str]:
    partition = table.COUNTS.format(month)
    return keys_by_time(store, "calendar", partition, day_at, day_at, None, WHOLE_PAGE)


def _day_id(month: str, day_at: int) -> str:
    return f"{month}:{day_at}"


def _summed(totals: Iterable[Total]) -> tuple[Total, ...]:
    sums = Counter[tuple[str, str]]()
    for site, tags, number in totals:
        sums[site, tags] += number
    return tuple(Total(*key, number) for key, number in sorted(sums.items()))
