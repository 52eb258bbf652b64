"""DynamoDB as it is billed, and as it throttles an item or a partition."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from duebell import table
from duebell.aws.items import to_item
from duebell.domain.record import Record
from duebell.domain.reminders.reminder import Reminder, State
from duebell.ports import Bound, Conflict, Key, R
from duebell.table import Index
from duebell_tools.simulator.store import MemoryStore
from duebell_tools.simulator.usage import Usage

_UNITS_A_SECOND = {"write": 1000, "read": 3000}
_KEY_OVERHEAD_BYTES = 60


class Throttled(Exception):
    """The call was not applied."""


class MeteredStore(MemoryStore):
    def __init__(self, now: Callable[[], float], lag_s: Callable[[], float], usage: Usage) -> None:
        super().__init__(now, lag_s)
        self._usage = usage
        self._second = 0
        self._spent: dict[tuple[str, str], float] = {}
        self.claimed_at: dict[str, float] = {}  # by claim, on the one true clock
        self.peaks: Counter[str] = Counter()  # the most units in a second, by kind of key

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        self._spend("read", kind.KIND, id, 1 if consistent else 0.5)
        return super().get(kind, id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        ids = list(ids)
        self._usage.read_units += len(ids)
        return super().get_many(kind, ids)

    def get_all(self, keys: Iterable[Key]) -> dict[Key, Any]:
        keys = list(keys)
        self._usage.read_units += len(keys)
        return super().get_all(keys)

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        for record in records:  # a transaction costs double, though its index entries do not
            self._spend("write", record.KIND, record.id, 2 * _write_units(record))
            self._spend_on_indexes(table.index_keys(record).items())
        return super().put_all(records)

    def put(self, record: R) -> R:
        current = self.peek(type(record), record.id)
        self._spend("write", record.KIND, record.id, _write_units(record))
        if record.etag == (current and current.etag):
            before = table.index_keys(current).items() if current else set()
            self._spend_on_indexes(sorted(table.index_keys(record).items() ^ before))
        written = super().put(record)
        if isinstance(record, Reminder) and record.state is State.SENDING:
            self.claimed_at.setdefault(record.claim, self._now())
        return written

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        try:
            return super().add(kind, id, amounts, bound=bound)
        except Conflict:
            self._spend("write", kind.KIND, id, 1)
            raise

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        keys = super().keys(index, partition, start, stop, limit)
        size_bytes = sum(2 * len(key) + _KEY_OVERHEAD_BYTES for key in keys)
        self._spend("read", f"{index} index", partition, max(1, math.ceil(size_bytes / 4096)) / 2)
        return keys

    def _spend_on_indexes(self, entries: Iterable[tuple[Index, tuple[str, str]]]) -> None:
        """A write unit for each entry that is added or removed."""
        for index, (partition, _) in entries:
            self._spend("write", f"{index} index", partition, 1)

    def _spend(self, action: str, kind: str, key: str, units: float) -> None:
        if (second := int(self._now())) != self._second:
            self._second, self._spent = second, {}
        spent = self._spent.get((action, kind + key), 0) + units
        if spent > _UNITS_A_SECOND[action]:
            self._usage.throttled_calls += 1
            raise Throttled(f"{kind} {key}")
        self._spent[action, kind + key] = spent
        self.peaks[f"{kind} {action}s"] = max(self.peaks[f"{kind} {action}s"], int(spent))
        if action == "write":
            self._usage.write_units += int(units)
        else:
            self._usage.read_units += units


def item_bytes(record: Record) -> int:
    return _value_bytes({"M": to_item(record)})


def _write_units(record: Record) -> int:
    if len(msgspec.json.encode(record)) < 700:  # far quicker, and the keys take less than the rest
        return 1
    return math.ceil(item_bytes(record) / 1024)


def _value_bytes(value: dict[str, Any]) -> int:
    """As DynamoDB's guide counts them."""
    ((kind, content),) = value.items()
    if kind == "M":
        return 3 + sum(len(name) + 1 + _value_bytes(each) for name, each in content.items())
    if kind == "L":
        return 3 + sum(1 + _value_bytes(each) for each in content)
    return len(content.encode()) if kind == "S" else 2 + len(content) // 2 if kind == "N" else 1
