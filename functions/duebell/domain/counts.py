"""What the monthly report adds up. None of it names a patient, so it outlasts an erasure."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from duebell.domain.record import Record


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


@dataclass(frozen=True, kw_only=True)
class SegmentCount(Record):
    KIND = "segment-count"

    month: str
    site: str
    provider: str
    sms_segments: int = 0


def month_of(at: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(at, zone):%Y-%m}"
