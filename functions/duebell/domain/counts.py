"""What the monthly report adds up. None of it names a patient, so it outlasts an erasure."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from duebell.domain.record import DAY_S, Maintained, Record, epoch

# A count's first tag says what it is of. Only a VISIT is in the report's main figures.
VISIT, BEFORE_GO_LIVE, CLOSED_VISIT, OPT_OUT = "visit", "before-go-live", "closed", "opt-out"


@dataclass(frozen=True, kw_only=True)
class Count(Record):
    """One visit, or one opt-out. An item each, so that counting it again changes nothing."""

    KIND = "count"

    month: str  # at its site
    day_at: int  # the start of its day in UTC, by which a report pages
    site: str
    tags: tuple[str, ...]  # such as "visit", "reached" and "arrived"; none if it no longer counts
    revision: int = 0  # of the visit; for an opt-out, its time
    is_final: bool = True  # unless its patient was erased before it began
    # Only one that is not final has these, by which a closure finds it.
    start_at: float | None = None
    clinician_key: str = ""


@dataclass(frozen=True, kw_only=True)
class SegmentCount(Record):
    KIND = "segment-count"

    month: str
    site: str
    provider: str
    sms_segments: int = 0


NO_SITE = "-"  # This stands in for the site of a clinic that names none.


@dataclass(frozen=True, kw_only=True)
class FirstImport(Record):
    """When the schedule of the site `id` first came."""

    KIND = "first-import"

    at: float = 0  # This is when its first visit was imported with reminders switched on there.
    loaded_at: float = 0  # This is when the last file came that loaded its existing schedule.
    calls_load_until: float = 0  # This is set if it began with a feed or the API.
    most_rows: int = 0  # of any file that has had the site


class Total(NamedTuple):
    site: str
    tags: str  # joined with commas
    number: int


@dataclass(frozen=True, kw_only=True)
class DayTotals(Maintained):
    """The sums of one day's counts. Upkeep adds them up afresh, so none is ever added twice."""

    KIND = "day-totals"

    month: str
    day_at: int
    totals: tuple[Total, ...] = ()
    changing_until: float = 0  # Upkeep goes on until it has added them up after this time.
    added_at: float = 0


@dataclass(frozen=True, kw_only=True)
class MonthTotals(Record):
    """The sums of the days of the month `id`."""

    KIND = "month-totals"

    totals: tuple[Total, ...] = ()


def month_of(at: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(at, zone):%Y-%m}"


def months_until(last: str, count: int) -> list[str]:
    """The earliest is first."""
    months = [last]
    while len(months) < count:
        months.insert(0, f"{date.fromisoformat(f'{months[0]}-01') - timedelta(1):%Y-%m}")
    return months


def utc_day_at(at: float) -> int:
    return int(at // DAY_S * DAY_S)


def days_of(month: str) -> range:
    """Each `day_at` that a count of this month can have, in any zone."""
    first_at = int(epoch(f"{month}-01T00:00Z"))
    return range(first_at - DAY_S, first_at + 32 * DAY_S, DAY_S)
