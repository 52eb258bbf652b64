"""Which visits a snapshot speaks for. A snapshot is a file that holds the whole schedule."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import accumulate
from typing import Self
from zoneinfo import ZoneInfo

from duebell.domain.record import Record, day_of
from duebell.domain.statements import Span, newness

_MAX_COVERAGES_BYTES = 300_000  # they share one item


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """The locations and the span of time of which a snapshot had every visit."""

    span: Span  # of its file
    locations: tuple[str, ...]
    first_at: float
    last_at: float
    # A site's first file may hold only a part of it, unless somebody said otherwise.
    is_known_whole: bool = True
    # For judging the next file of the same feed:
    visits: int = 0  # how many it had
    tail: tuple[str, ...] = ()  # the hashed ids of its last rows
    ends_line: bool = False  # its last row had a line end
    missing_share: float = 0  # of the visits that it should have had
    lead_days: int = 0  # the fewest that the feed has had between an export and its first visit
    is_rolling: bool = False  # both ends of the feed's window have been seen to move on

    def covers(self, location: str, start_at: float) -> bool:
        return location in self.locations and self.first_at <= start_at <= self.last_at

    def is_older_than(self, other: "Coverage", *, at_best: bool = False) -> bool:
        return newness(self.span, at_best=at_best) < newness(other.span, at_best=at_best)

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
        earlier = [old for old in self._of_feed(new) if not new.is_older_than(old)]
        new = _with_window(new, earlier[-1] if earlier else None, zone)
        # Days that the window has left behind in the ordinary way are no longer expected.
        lead_days = new.lead_days if new.is_rolling else min(new.lead_days, 1)
        first_day = day_of(new.span.latest, zone) + timedelta(lead_days)
        since = max(now, datetime.combine(first_day, time(), zone).timestamp())
        expected = (
            Coverage(
                span=new.span,
                is_known_whole=new.is_known_whole,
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
        # As with statements, one that may be the newest is kept beside the one that certainly is.
        kept = [
            old
            for old in self.coverages
            if old.last_at > now and (old not in same_feed or new.is_older_than(old, at_best=True))
        ]
        if not any(new.is_older_than(old) for old in same_feed):
            scope = [_with_window(new, None, zone)] if force else self.scope_of(new, zone, now)
            latest_first = [*scope, *reversed(kept)]
        elif all(old.is_older_than(new, at_best=True) for old in same_feed):
            latest_first = [*reversed(self.coverages), new]
        else:
            return self
        sizes = accumulate(len(repr(each)) for each in latest_first)
        count = sum(size <= _MAX_COVERAGES_BYTES for size in sizes)
        return replace(self, coverages=tuple(reversed(latest_first[:count])))

    def spans_covering(self, location: str, start_at: float) -> list[Span]:
        """Of the snapshots that would have had a visit there and then."""
        whole = (each for each in self.coverages if each.is_known_whole)
        covering = (each.span for each in whole if each.covers(location, start_at))
        return [span for span in covering if span.arrived_at < start_at]

    def _of_feed(self, new: Coverage) -> list[Coverage]:
        return [old for old in self.coverages if old.is_same_feed(new)]


def _with_window(new: Coverage, previous: Coverage | None, zone: ZoneInfo) -> Coverage:
    """One file cannot show where its window begins, since a weekend has no visits. Several can."""
    first_day, last_day = day_of(new.first_at, zone), day_of(new.last_at, zone)
    lead_days = (first_day - day_of(new.span.latest, zone)).days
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
