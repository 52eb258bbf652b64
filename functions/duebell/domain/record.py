"""What everything in the table has in common."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import ClassVar
from zoneinfo import ZoneInfo

DAY_S = 86_400
END_OF_TIME = 9_999_999_999
KEY_PATTERN = r"^[A-Za-z0-9_-]{24}$"  # of a keyed hash


@dataclass(frozen=True, kw_only=True)
class Record:
    KIND: ClassVar[str]

    id: str
    etag: str | None = None  # names the write that this copy was read from; None until stored
    purge_at: int | None = None  # the table deletes it some time after this


def utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def exact_utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat()


@dataclass(frozen=True, kw_only=True)
class Maintained(Record):
    """A record that the upkeep function maintains at `next_check_at`, if that is set."""

    next_check_at: float | None = None


def short_hash(*parts: str) -> str:
    return hashlib.blake2b("/".join(parts).encode(), digest_size=6).hexdigest()


def epoch(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).timestamp()


def day_of(at: float, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(at, zone).date()
