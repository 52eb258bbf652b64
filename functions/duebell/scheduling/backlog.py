"""Reads one of a channel's work lists. The cost grows with its minutes, not with its reminders."""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from duebell.domain.record import END_OF_TIME
from duebell.domain.reminders.reminder import WorkList
from duebell.ports import Store
from duebell.queries import keys_by_time, read_keys
from duebell.table import (
    POSTPONED,
    WorkEntry,
    after_time,
    id_in,
    minute_of,
    time_in,
    work_partitions,
    work_prefix,
)

_MAX_POSTPONED = 10_000


class Postponed(NamedTuple):
    id: str
    due_at: float
    refused_since: float  # 0 if it waits for another reason


def postponed(store: Store, channel: str) -> list[Postponed]:
    """The reminders that have been put off beyond their own time."""
    keys = keys_by_time(store, "calendar", POSTPONED.format(channel), 0, END_OF_TIME, None)
    return [
        Postponed(id_in(key), time_in(key), time_in(after_time(key)))
        for key in islice(keys, _MAX_POSTPONED)
    ]


def count_due(store: Store, channel: str, work_list: WorkList, now: float) -> int:
    """Counts those whose time has come, and whose deadline has not."""
    return sum(1 for _ in Backlog(store, channel, work_list, now).live(now, now))


class Backlog:
    """What a work list holds that falls due by `until`. Entries are hints: the table decides."""

    def __init__(self, store: Store, channel: str, work_list: WorkList, until: float) -> None:
        self._store, self._stop = store, work_prefix(minute_of(until) + 1, 0)
        self._partitions = work_partitions(channel, work_list)
        self._cached_heads: list[tuple[str, WorkEntry]] | None = None

    def live(self, now: float, due_by: float) -> Iterator[WorkEntry]:
        """Earliest deadline first."""
        minutes = (
            self._minute(partition, head.minute, now + 1, END_OF_TIME)
            for partition, head in self._heads()
            if head.minute <= minute_of(due_by)
        )
        return (entry for entry in heapq.merge(*minutes) if entry.due_at <= due_by)

    def overdue(self, now: float) -> Iterator[WorkEntry]:
        for partition, head in self._heads():
            if head.expires_at <= now:
                yield from self._minute(partition, head.minute, 0, now)

    def since(self, at: float) -> Iterator[WorkEntry]:
        """Yields the entries that are due from that minute on."""
        for partition in self._partitions:
            yield from self._read(partition, work_prefix(minute_of(at), 0), self._stop)

    def __iter__(self) -> Iterator[WorkEntry]:
        return self.since(0)

    def oldest_age_s(self, now: float) -> int:
        """Returns the age of the oldest entry, to within a minute."""
        oldest = (
            head for p in self._partitions for head in islice(self._first_of_each_minute(p), 1)
        )
        return int(max([0, *(now - head.due_at for head in oldest)]))

    def _heads(self) -> list[tuple[str, WorkEntry]]:
        if self._cached_heads is None:
            self._cached_heads = [
                (p, head) for p in self._partitions for head in self._first_of_each_minute(p)
            ]
        return self._cached_heads

    def _first_of_each_minute(self, partition: str) -> Iterator[WorkEntry]:
        start, stop = work_prefix(0, 0), self._stop
        while start < stop and (keys := self._store.keys("work", partition, start, stop, 1)):
            head = WorkEntry.parse(keys[0])
            yield head
            start = work_prefix(head.minute + 1, 0)

    def _minute(
        self, partition: str, minute: int, first: float, last: float
    ) -> Iterator[WorkEntry]:
        """Its entries with a deadline from `first` to `last`."""
        return self._read(partition, work_prefix(minute, first), work_prefix(minute, last) + "~")

    def _read(self, partition: str, start: str, stop: str) -> Iterator[WorkEntry]:
        return map(WorkEntry.parse, read_keys(self._store, "work", partition, start, stop))
