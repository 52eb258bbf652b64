"""The Store in memory, with DynamoDB's lagging indexes."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from duebell import table
from duebell.domain.record import Record
from duebell.domain.reminders.reminder import Reminder, WorkList
from duebell.ports import MAX_WRITTEN, Bound, Conflict, Deleted, Key, R, added
from duebell.table import Index, IndexKeys, WorkEntry


class MemoryStore:
    def __init__(
        self, now: Callable[[], float] = float, lag_s: Callable[[], float] = float
    ) -> None:
        self._now, self._lag_s = now, lag_s
        self._records: dict[str, dict[str, Any]] = defaultdict(dict)
        self._indexes: dict[tuple[Index, str], list[str]] = defaultdict(list)
        self._unindexed: deque[tuple[float, IndexKeys, IndexKeys]] = deque()
        self._etags = count(1)
        self._due_at: dict[str | None, float] = {}  # until an index changes

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        return self.peek(kind, id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        records = self._records[kind.KIND]
        return {id: records[id] for id in ids if id in records}

    def get_all(self, keys: Iterable[Key]) -> dict[Key, Any]:
        return {key: found for key in keys if (found := self.peek(*key))}

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        assert len(records) <= MAX_WRITTEN
        if any(
            each.etag != getattr(self.peek(type(each), each.id), "etag", None) for each in records
        ):
            return None
        return [MemoryStore.put(self, each) for each in records]

    def put(self, record: R) -> R:
        current = self._check_unchanged(record)
        written = replace(record, etag=f"{next(self._etags):012}")
        self._records[record.KIND][record.id] = written
        self._reindex(current, written)
        return written

    def delete(self, record: Record) -> None:
        self._reindex(self._check_unchanged(record), None)
        del self._records[record.KIND][record.id]

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        return self.put(added(self.peek(kind, id), amounts, bound))

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        self._catch_up()
        keys = self._indexes[index, partition]
        first = bisect_left(keys, start)
        return keys[first : min(first + limit, bisect_right(keys, stop))]

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        records = self._records[kind.KIND]
        ids = sorted(id for id in records if after is None or id > after)[:limit]
        return [records[id] for id in ids], ids[-1] if len(ids) == limit else None

    def peek(self, kind: type[R], id: str) -> R | None:
        """Like `all`, for whoever watches a simulation: it is neither metered nor slow."""
        return self._records[kind.KIND].get(id)

    def dump(self) -> list[Record]:
        return [record for records in self._records.values() for record in records.values()]

    def all(self, kind: type[R]) -> list[R]:
        return list(self._records[kind.KIND].values())

    def next_due_at(self, channel: str | None) -> float:
        """Of a channel's unfinished reminders, or of upkeep's next check."""
        self._catch_up()
        if channel not in self._due_at:
            self._due_at[channel] = self._find_due_at(channel)
        return self._due_at[channel]

    def _find_due_at(self, channel: str | None) -> float:
        if channel is None:
            firsts = (key for each in table.CHECKS for key in self._indexes["work", each][:1])
            return min(map(table.time_in, firsts), default=math.inf)
        lists = [
            p for w in (WorkList.OPEN, WorkList.DEAD) for p in table.work_partitions(channel, w)
        ]
        heads = (key for each in lists for key in self._indexes["work", each][:1])
        return min((WorkEntry.parse(key).due_at for key in heads), default=math.inf)

    def unknown(self, channel: str) -> list[Reminder]:
        keys = self._indexes["work", table.work_partition(channel, WorkList.UNKNOWN, 0)]
        return list(filter(None, (self.peek(Reminder, table.id_in(key)) for key in keys)))

    def expire(self, chance: Callable[[], float]) -> None:
        """As DynamoDB does: some time after `purge_at`, and in no order."""
        for record in self.dump():
            if (record.purge_at or math.inf) < self._now() and chance() < 0.7:
                MemoryStore.delete(self, record)

    def unfinished(self, channel: str) -> bool:
        self._catch_up()
        partitions = table.work_partitions(channel, WorkList.OPEN)
        return any(self._indexes["work", partition] for partition in partitions)

    def _check_unchanged(self, record: R) -> R | None:
        current = self.peek(type(record), record.id)
        if record.etag != (current and current.etag):
            raise Conflict(current) if current else Deleted()
        return current

    def _reindex(self, old: Record | None, new: Record | None) -> None:
        before, after = table.index_keys(old) if old else {}, table.index_keys(new) if new else {}
        if before != after:
            self._unindexed.append((self._now() + self._lag_s(), before, after))

    def _catch_up(self) -> None:
        while self._unindexed and self._unindexed[0][0] <= self._now():
            _, before, after = self._unindexed.popleft()
            self._due_at.clear()
            for index, (partition, key) in before.items() - after.items():
                keys = self._indexes[index, partition]
                del keys[bisect_left(keys, key)]
            for index, (partition, key) in after.items() - before.items():
                insort(self._indexes[index, partition], key)
