"""Which of two exports is the newer, and which visits a snapshot speaks for."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import accumulate
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from duebell.domain.record import Record, day_of

_MAX_COVERAGES_BYTES = 300_000  # they share one item


class Version(NamedTuple):
    as_of: float = 0  # when the export was made if anybody said so, else when it arrived
    changed_at: float = 0  # the latest change that it is known to include; 0 if that is not known

    @property
    def at(self) -> float:
        return self.changed_at or self.as_of

    def is_before(self, other: "Version") -> bool:
        """Of two that cannot be told apart, the one that arrives later counts as the newer."""
        if self.changed_at and other.changed_at and self.changed_at != other.changed_at:
            return self.changed_at < other.changed_at
        return self.as_of < other.as_of


def short_hash(*parts: str) -> str:
    return hashlib.blake2b("/".join(parts).encode(), digest_size=6).hexdigest()


@dataclass(frozen=True, kw_only=True)
class UnchangedRows(Record):
    """What an import confirmed, so that an older export cannot undo it.

    One item stands for hundreds of rows, which would otherwise each need a write every night.
    """

    KIND = "unchanged"

    version: Version = Version()
    hashes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """The locations and the span of time of which a snapshot had every visit."""

    version: Version
    locations: tuple[str, ...]
    first_at: float
    last_at: float
    # For judging the next file of the same feed:
    tail: tuple[str, ...] = ()  # the hashed ids of its last rows
    ends_line: bool = False  # its last row had a line end
    missing_share: float = 0  # of the visits that it should have had
    lead_days: int = 0  # the fewest that the feed has had between an export and its first visit
    is_rolling: bool = False  # both ends of the feed's window have been seen to move on

    def covers(self, location: str, start_at: float) -> bool:
        return location in self.locations and self.first_at <= start_at <= self.last_at

    def is_same_feed(self, other: "Coverage") -> bool:
        """Files carry no feed's name, but those for other sites or other days never overlap."""
        at_once = self.first_at <= other.last_at and other.first_at <= self.last_at
        return at_once and not set(self.locations).isdisjoint(other.locations)

    def contains(self, other: "Coverage") -> bool:
        ends = (other.first_at, other.last_at)
        return all(self.covers(location, at) for location in other.locations for at in ends)


@dataclass(frozen=True, kw_only=True)
class Snapshots(Record):
    KIND = "snapshots"

    id: str = "all"
    coverages: tuple[Coverage, ...] = ()

    def scope_of(self, new: Coverage, zone: ZoneInfo, now: float) -> list[Coverage]:
        """What a file speaks for: its own span, and what the same feed covered before."""
        earlier = [old for old in self._of_feed(new) if not new.version.is_before(old.version)]
        new = _with_window(new, earlier[-1] if earlier else None, zone)
        # Days that the window has left behind in the ordinary way are no longer expected.
        lead_days = new.lead_days if new.is_rolling else min(new.lead_days, 1)
        first_day = day_of(new.version.as_of, zone) + timedelta(lead_days)
        since = max(now, datetime.combine(first_day, time(), zone).timestamp())
        expected = (
            Coverage(
                version=new.version,
                locations=old.locations,
                first_at=max(old.first_at, since),
                last_at=old.last_at,
            )
            for old in earlier
        )
        return [new, *(c for c in expected if c.first_at <= c.last_at and not new.contains(c))]

    def with_snapshot(self, new: Coverage, zone: ZoneInfo, now: float, *, force: bool) -> Self:
        """With `force`, an operator has said that the feed now covers no more than this."""
        same_feed = self._of_feed(new)
        if any(new.version.is_before(old.version) for old in same_feed):
            return self
        others = [old for old in self.coverages if old not in same_feed and old.last_at > now]
        scope = [_with_window(new, None, zone)] if force else self.scope_of(new, zone, now)
        latest_first = [*scope, *reversed(others)]
        sizes = accumulate(len(repr(each)) for each in latest_first)
        count = sum(size <= _MAX_COVERAGES_BYTES for size in sizes)
        return replace(self, coverages=tuple(reversed(latest_first[:count])))

    def newer_covers(self, version: Version, location: str, start_at: float) -> bool:
        newer = (each for each in self.coverages if version.is_before(each.version))
        return any(each.covers(location, start_at) for each in newer)

    def _of_feed(self, new: Coverage) -> list[Coverage]:
        return [old for old in self.coverages if old.is_same_feed(new)]


def _with_window(new: Coverage, previous: Coverage | None, zone: ZoneInfo) -> Coverage:
    """One file cannot show where its window begins, since a weekend has no visits. Several can."""
    first_day, last_day = day_of(new.first_at, zone), day_of(new.last_at, zone)
    lead_days = (first_day - day_of(new.version.as_of, zone)).days
    if previous is None:
        return replace(new, lead_days=lead_days)
    has_moved = first_day > day_of(previous.first_at, zone) and last_day > day_of(
        previous.last_at, zone
    )
    return replace(
        new,
        lead_days=min(lead_days, previous.lead_days),
        is_rolling=previous.is_rolling or has_moved,
    )
