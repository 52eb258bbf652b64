"""Counts capacity units as DynamoDB does, and throttles an item or index partition as it does."""

import math
from collections import Counter
from collections.abc import Callable, Iterable

import msgspec

from duebell.domain.pacer import Line
from duebell.domain.record import Index, Record
from duebell.domain.reminder import Reminder, State
from duebell.ports import Conflict, R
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
        self.claims: dict[str, tuple[float, Reminder]] = {}  # when, on the one true clock
        self.peaks: Counter[str] = Counter()  # the most units in a second, by kind of key

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        self._spend("read", kind.KIND, id, 1 if consistent else 0.5)
        return super().get(kind, id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        ids = list(ids)
        self._usage.read_units += len(ids)
        return super().get_many(kind, ids)

    def put(self, record: R) -> R:
        current = self.peek(type(record), record.id)
        units = math.ceil(_size_bytes(record) / 1024)
        self._spend("write", record.KIND, record.id, units)
        if record.stamp == (current and current.stamp):
            before = current.index_keys().items() if current else set()
            for index, (partition, _) in sorted(record.index_keys().items() ^ before):
                self._spend("write", f"{index} index", partition, 1)
        written = super().put(record)
        if isinstance(record, Reminder) and record.state is State.SENDING:
            self.claims.setdefault(record.claim, (self._now(), record))
        return written

    def extend(self, id: str, *, by_s: float, units: int, earliest: float, latest: float) -> Line:
        try:
            return super().extend(id, by_s=by_s, units=units, earliest=earliest, latest=latest)
        except Conflict:
            self._spend("write", Line.KIND, id, 1)
            raise

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        keys = super().keys(index, partition, start, stop, limit)
        size_bytes = sum(2 * len(key) + _KEY_OVERHEAD_BYTES for key in keys)
        self._spend("read", f"{index} index", partition, max(1, math.ceil(size_bytes / 4096)) / 2)
        return keys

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


def _size_bytes(record: Record) -> int:
    """JSON is a little larger than DynamoDB's own encoding, so this errs on the dear side."""
    keys = sum(len(partition) + len(key) for partition, key in record.index_keys().values())
    return len(msgspec.json.encode(record)) + len(record.id) + keys + _KEY_OVERHEAD_BYTES
