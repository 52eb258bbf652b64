"""DynamoDB as it is billed, and as it throttles an item or a partition."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from duebell.domain.record import Record
from duebell.domain.reminders.reminder import Reminder, State
from duebell.ports import Bound, Conflict, Deleted, Key, R
from duebell.table import Index
from duebell_tools.simulator.store import ABSENT, MemoryStore, Stored
from duebell_tools.simulator.usage import Usage

_UNITS_A_SECOND = {"write": 1000, "read": 3000}
_READ_UNIT_BYTES, _WRITE_UNIT_BYTES = 4096, 1024
_KEY_OVERHEAD_BYTES = 60


class Throttled(Exception):
    """The call was not applied."""


class MeteredStore(MemoryStore):
    def __init__(self, now: Callable[[], float], lag_s: Callable[[], float], usage: Usage) -> None:
        super().__init__(now, lag_s)
        self._usage = usage
        self._second = 0
        self._spent: dict[tuple[str, str, str], float] = {}
        self.claimed_at: dict[str, float] = {}  # by claim, on the one true clock
        # These are reminders' ids by source. A long history drops the lines that would show it.
        self.leases_ended: dict[str, set[str]] = defaultdict(set)
        self.peaks: Counter[str] = Counter()  # the most units in a second, by kind of key

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        units = _read_units(self.size_bytes(kind, id))
        self._spend("read", kind.KIND, id, units if consistent else units / 2)
        return super().get(kind, id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        ids = dict.fromkeys(ids)
        self._usage.read_units += sum(_read_units(self.size_bytes(kind, id)) for id in ids)
        return super().get_many(kind, ids)

    def get_all(self, keys: Iterable[Key], *, consistent: bool = True) -> dict[Key, Any]:
        keys = dict.fromkeys(keys)
        units = sum(_read_units(self.size_bytes(*key)) for key in keys)
        self._usage.read_units += units if consistent else units / 2
        return super().get_all(keys)

    def put(self, record: R) -> R:
        written = super().put(record)
        if isinstance(record, Reminder) and record.state is State.SENDING:
            self.claimed_at.setdefault(record.claim, self._now())
        if isinstance(record, Reminder) and any(e.reason == "lease-ended" for e in record.history):
            self.leases_ended[record.source].add(record.id)
        return written

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        try:
            return super().add(kind, id, amounts, bound=bound)
        except (Conflict, Deleted):
            self._spend("write", kind.KIND, id, _write_units(self.size_bytes(kind, id)))
            raise

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        keys = super().keys(index, partition, start, stop, limit)
        size_bytes = 2 * sum(map(len, keys)) + _KEY_OVERHEAD_BYTES * len(keys)
        self._spend("read", f"{index} index", partition, _read_units(size_bytes) / 2)
        return keys

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        """It bills what it returns. DynamoDB also bills the other kinds that it passes over."""
        page, last = super().scan(kind, after, limit)
        self._usage.read_units += _read_units(sum(self.size_bytes(kind, each.id) for each in page))
        return page, last

    def _charge(
        self, records: Sequence[Record], items: Sequence[Stored], *, is_transaction: bool = False
    ) -> None:
        """The larger of the old item and the new is billed, even if the condition fails."""
        entries: list[tuple[Index, tuple[str, str]]] = []
        succeeds = True
        for record, new in zip(records, items, strict=True):
            old = self._items[record.KIND].get(record.id, ABSENT)
            units = _write_units(max(old.size_bytes, new.size_bytes))
            self._spend("write", record.KIND, record.id, 2 * units if is_transaction else units)
            entries += sorted(old.index_keys.items() ^ new.index_keys.items())
            succeeds &= record.etag == (old.record and old.record.etag)
        if succeeds:  # An index entry that is added or removed costs a unit, and never double.
            for index, (partition, _) in entries:
                self._spend("write", f"{index} index", partition, 1)

    def _spend(self, action: str, kind: str, key: str, units: float) -> None:
        if (second := int(self._now())) != self._second:
            self._second, self._spent = second, {}
        spent = self._spent.get((action, kind, key), 0) + units
        if spent > _UNITS_A_SECOND[action]:
            self._usage.throttled_calls += 1
            raise Throttled(f"{kind} {key}")
        self._spent[action, kind, key] = spent
        if spent > self.peaks[name := f"{kind} {action}s"]:
            self.peaks[name] = int(spent)
        if action == "write":
            self._usage.write_units += int(units)
        else:
            self._usage.read_units += units


def _read_units(size_bytes: int) -> int:
    return math.ceil(size_bytes / _READ_UNIT_BYTES) or 1


def _write_units(size_bytes: int) -> int:
    return math.ceil(size_bytes / _WRITE_UNIT_BYTES) or 1
