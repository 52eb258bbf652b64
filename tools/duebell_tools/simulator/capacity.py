"""What a run uses and costs. DynamoDB is metered, and throttles an item or partition as it does."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import msgspec

from duebell import table
from duebell.domain.record import Record
from duebell.domain.reminder import Reminder, State
from duebell.ports import Bound, Conflict, R
from duebell.table import Index
from duebell_tools.simulator.store import MemoryStore

# List prices in USD: us-east-1, September 2026, before any free tier.
_WRITE_UNIT = 0.625e-6
_READ_UNIT = 0.125e-6
_SQS_REQUEST = 0.40e-6
_INVOCATION = 0.20e-6
_GB_SECOND = 0.0000133334
_LOG_BYTE = 0.50e-9


@dataclass
class Usage:
    store_calls: int = 0
    write_units: int = 0  # indexes and failed conditions included
    read_units: float = 0
    throttled_calls: int = 0
    sqs_requests: int = 0
    invocations: int = 0
    gb_seconds: float = 0
    log_bytes: int = 0

    def dollars(self) -> dict[str, float]:
        return {
            "DynamoDB": self.write_units * _WRITE_UNIT + self.read_units * _READ_UNIT,
            "Lambda": self.invocations * _INVOCATION + self.gb_seconds * _GB_SECOND,
            "SQS": self.sqs_requests * _SQS_REQUEST,
            "Logs": self.log_bytes * _LOG_BYTE,
        }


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

    def put(self, record: R) -> R:
        current = self.peek(type(record), record.id)
        units = math.ceil(_size_bytes(record) / 1024)
        self._spend("write", record.KIND, record.id, units)
        if record.etag == (current and current.etag):
            before = table.index_keys(current).items() if current else set()
            for index, (partition, _) in sorted(table.index_keys(record).items() ^ before):
                self._spend("write", f"{index} index", partition, 1)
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
    keys = sum(len(partition) + len(key) for partition, key in table.index_keys(record).values())
    return len(msgspec.json.encode(record)) + len(record.id) + keys + _KEY_OVERHEAD_BYTES
