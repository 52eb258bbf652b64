"""Reads a lane of the `work` index. The work grows with its minutes, not with its reminders."""

import heapq
from collections.abc import Iterator
from itertools import islice

from duebell.domain.lanes import END_OF_TIME, Entry, Lane, cohort_of, key_prefix
from duebell.domain.limits import MAX_SHARDS
from duebell.ports import Store
from duebell.services.indexes import read_keys


class Backlog:
    """What a lane holds that falls due by `until`. Entries are hints: the table decides."""

    def __init__(self, store: Store, channel: str, lane: Lane, until: float) -> None:
        self._store, self._stop = store, key_prefix(cohort_of(until) + 1, 0)
        # Every shard is read, whatever the rate is now: it may have been higher at import.
        shards = range(MAX_SHARDS if lane is Lane.OPEN else 1)
        self._partitions = [lane.partition_key(channel, shard) for shard in shards]
        self._found: list[tuple[str, Entry]] | None = None

    def live(self, now: float, due_by: float) -> Iterator[Entry]:
        """Earliest deadline first."""
        cohorts = (
            self._cohort(partition, head.cohort, now + 1, END_OF_TIME)
            for partition, head in self._heads()
            if head.cohort <= cohort_of(due_by)
        )
        return (entry for entry in heapq.merge(*cohorts) if entry.due_at <= due_by)

    def overdue(self, now: float) -> Iterator[Entry]:
        for partition, head in self._heads():
            if head.expires_at <= now:
                yield from self._cohort(partition, head.cohort, 0, now)

    def __iter__(self) -> Iterator[Entry]:
        for partition in self._partitions:
            yield from self._read(partition, key_prefix(0, 0), self._stop)

    def oldest_age_s(self, now: float) -> int:
        """Right to within a minute."""
        oldest = (head for p in self._partitions for head in islice(self._cohort_heads(p), 1))
        return int(max([0, *(now - head.due_at for head in oldest)]))

    def _heads(self) -> list[tuple[str, Entry]]:
        if self._found is None:
            self._found = [(p, head) for p in self._partitions for head in self._cohort_heads(p)]
        return self._found

    def _cohort_heads(self, partition: str) -> Iterator[Entry]:
        start, stop = key_prefix(0, 0), self._stop
        while start < stop and (keys := self._store.keys("work", partition, start, stop, 1)):
            head = Entry.parse(keys[0])
            yield head
            start = key_prefix(head.cohort + 1, 0)

    def _cohort(self, partition: str, cohort: int, first: float, last: float) -> Iterator[Entry]:
        """Its entries with a deadline from `first` to `last`."""
        return self._read(partition, key_prefix(cohort, first), key_prefix(cohort, last) + "~")

    def _read(self, partition: str, start: str, stop: str) -> Iterator[Entry]:
        return map(Entry.parse, read_keys(self._store, "work", partition, start, stop))
