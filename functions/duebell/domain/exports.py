"""Which of two exports is the newer, and which visits a snapshot speaks for."""

import hashlib
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from duebell.domain.record import Record

_MAX_COVERAGES = 1000  # they share one item


class Version(NamedTuple):
    as_of: float = 0  # when the export was made if anybody said so, else when it arrived
    changed_at: float = 0  # the latest change that it is known to include; 0 if that is not known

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

    as_of: float = 0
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
        earlier = (old for old in self._of_feed(new) if not new.version.is_before(old.version))
        expected = (_still_expected(old, new, zone, now) for old in earlier)
        return [new, *(c for c in expected if c.first_at <= c.last_at and not new.contains(c))]

    def with_snapshot(self, new: Coverage, zone: ZoneInfo, now: float, *, force: bool) -> Self:
        """With `force`, an operator has said that the feed now covers no more than this."""
        same_feed = self._of_feed(new)
        if any(new.version.is_before(old.version) for old in same_feed):
            return self
        others = [old for old in self.coverages if old not in same_feed and old.last_at > now]
        scope = [new] if force else self.scope_of(new, zone, now)
        return replace(self, coverages=(*others, *scope[::-1])[-_MAX_COVERAGES:])

    def newer_covers(self, version: Version, location: str, start_at: float) -> bool:
        newer = (each for each in self.coverages if version.is_before(each.version))
        return any(each.covers(location, start_at) for each in newer)

    def _of_feed(self, new: Coverage) -> list[Coverage]:
        return [old for old in self.coverages if old.is_same_feed(new)]


def _still_expected(old: Coverage, new: Coverage, zone: ZoneInfo, now: float) -> Coverage:
    """Without the days that the feed's window has left behind in the ordinary way."""

    def day(at: float) -> date:
        return datetime.fromtimestamp(at, zone).date()

    old_lead, new_lead = (day(each.first_at) - day(each.version.as_of) for each in (old, new))
    first_at = max(old.first_at, now)
    if old_lead.days > 0:  # the feed begins with tomorrow, or later
        tomorrow = day(new.version.as_of) + timedelta(1)
        first_at = max(first_at, datetime.combine(tomorrow, time(), zone).timestamp())
    if new_lead <= old_lead and day(new.last_at) > day(old.last_at):  # both ends have moved on
        first_at = max(first_at, datetime.combine(day(new.first_at), time(), zone).timestamp())
    return Coverage(
        version=new.version, locations=old.locations, first_at=first_at, last_at=old.last_at
    )
