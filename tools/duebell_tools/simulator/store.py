"""The Store in memory, with the real converter, DynamoDB's limits and its lagging indexes."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, get_args

from duebell import table
from duebell.aws.items import from_item, to_item
from duebell.domain.record import Record
from duebell.domain.reminders.reminder import Reminder, WorkList
from duebell.ports import Bound, Conflict, Deleted, Key, R, Stated, added, put_each
from duebell.table import Index, IndexKeys, WorkEntry
from duebell_tools.simulator.item_limits import (
    PARTITION_KEY_BYTES,
    SORT_KEY_BYTES,
    Invalid,
    check_key,
    check_transaction,
    checked_size,
)

_INDEX_ATTRIBUTES = [(index, f"{index}_pk", f"{index}_sk") for index in get_args(Index)]


class Stored(NamedTuple):
    record: Any  # as a read gives it back
    size_bytes: int
    index_keys: IndexKeys


ABSENT = Stored(None, 0, {})


class MemoryStore:
    def __init__(
        self, now: Callable[[], float] = float, lag_s: Callable[[], float] = float
    ) -> None:
        self._now, self._lag_s = now, lag_s
        self._items: dict[str, dict[str, Stored]] = defaultdict(dict)
        self._indexes: dict[tuple[Index, str], list[str]] = defaultdict(list)
        self._unindexed: deque[tuple[float, IndexKeys, IndexKeys]] = deque()
        self._etags = count(1)
        self._due_at: dict[str | None, float] = {}  # until an index changes
        # This is the table's stream. It is given the old record, if there was one, and the new.
        self.on_write: Callable[[Any, Any], None] = lambda old, new: None

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        record: R | None = self._read(kind, id).record
        return record

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        return {id: found for id in ids if (found := self._read(kind, id).record)}

    def get_all(self, keys: Iterable[Key], *, consistent: bool = True) -> dict[Key, Any]:
        return {key: found for key in keys if (found := self._read(*key).record)}

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        items = [self._convert(each) for each in records]
        keys = [(each.KIND, each.id) for each in records]
        check_transaction(keys, sum(each.size_bytes for each in items))
        self._charge(records, items, is_transaction=True)
        try:
            for record in records:
                self._check_unchanged(record)
        except (Conflict, Deleted):
            return None
        return [self._commit(each) for each in items]

    def restate(self, records: Sequence[Stated]) -> list[Any]:
        return put_each(self, records)

    def put(self, record: R) -> R:
        item = self._convert(record)
        self._charge([record], [item])
        self._check_unchanged(record)
        written: R = self._commit(item)
        return written

    def delete(self, record: Record) -> None:
        self._charge([record], [ABSENT])
        self._check_unchanged(record)
        self._remove(record)

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        return self.put(added(self.peek(kind, id), amounts, bound))

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        _check_index_key(partition, start)
        check_key(stop, SORT_KEY_BYTES)
        if start > stop or limit < 1:
            raise Invalid("a query needs bounds that are in order, and a limit of at least 1")
        self._catch_up()
        keys = self._indexes.get((index, partition), [])
        first = bisect_left(keys, start)
        return keys[first : min(first + limit, bisect_right(keys, stop))]

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        items = self._items[kind.KIND]
        ids = sorted(id for id in items if after is None or id > after)[:limit]
        return [items[id].record for id in ids], ids[-1] if len(ids) == limit else None

    def peek(self, kind: type[R], id: str) -> R | None:
        """Like `all`, for whoever watches a simulation: it is neither metered nor slow."""
        record: R | None = self._items[kind.KIND].get(id, ABSENT).record
        return record

    def size_bytes(self, kind: type[Record], id: str) -> int:
        return self._items[kind.KIND].get(id, ABSENT).size_bytes

    def dump(self) -> list[Record]:
        return [each.record for items in self._items.values() for each in items.values()]

    def all(self, kind: type[R]) -> list[R]:
        return [each.record for each in self._items[kind.KIND].values()]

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
        return [found for key in keys if (found := self.peek(Reminder, table.id_in(key)))]

    def expire(self, chance: Callable[[], float]) -> None:
        """As DynamoDB does: some time after `purge_at`, and in no order."""
        for record in self.dump():
            if (record.purge_at or math.inf) < self._now() and chance() < 0.7:
                self._remove(record)

    def unfinished(self, channel: str) -> bool:
        self._catch_up()
        partitions = table.work_partitions(channel, WorkList.OPEN)
        return any(self._indexes["work", partition] for partition in partitions)

    def _read(self, kind: type[Record], id: str) -> Stored:
        if found := self._items[kind.KIND].get(id):
            return found
        check_key(table.primary_key(kind, id), PARTITION_KEY_BYTES)
        return ABSENT

    def _convert(self, record: Record) -> Stored:
        """A record goes to an item and back as it is written, so that its many reads are quick."""
        item = to_item(record) | {"etag": {"S": f"{next(self._etags):012}"}}
        check_key(item["pk"]["S"], PARTITION_KEY_BYTES)
        index_keys: IndexKeys = {}
        for index, partition, sort in _INDEX_ATTRIBUTES:
            if partition in item:
                index_keys[index] = item[partition]["S"], item[sort]["S"]
                _check_index_key(*index_keys[index])
        size_bytes = checked_size(item)
        return Stored(from_item(type(record), item), size_bytes, index_keys)

    def _charge(
        self, records: Sequence[Record], items: Sequence[Stored], *, is_transaction: bool = False
    ) -> None:
        """A metered store bills the write here, or throttles it."""

    def _check_unchanged(self, record: Record) -> None:
        current = self.peek(type(record), record.id)
        if record.etag != (current and current.etag):
            raise Conflict(current) if current else Deleted()

    def _commit(self, new: Stored) -> Any:
        items = self._items[new.record.KIND]
        old = items.get(new.record.id, ABSENT)
        items[new.record.id] = new
        self._reindex(old.index_keys, new.index_keys)
        self.on_write(old.record, new.record)
        return new.record

    def _remove(self, record: Record) -> None:
        self._reindex(self._items[record.KIND].pop(record.id, ABSENT).index_keys, {})

    def _reindex(self, before: IndexKeys, after: IndexKeys) -> None:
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


def _check_index_key(partition: str, sort: str) -> None:
    check_key(partition, PARTITION_KEY_BYTES)
    check_key(sort, SORT_KEY_BYTES)
