"""A Store for one command that works alone. It is small and quick, and simulates nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache
from itertools import count
from typing import Any

from msgspec import msgpack

from duebell import table
from duebell.domain.copying import replace
from duebell.domain.record import Record
from duebell.ports import Bound, Conflict, Deleted, Key, R, Stated, added, put_each
from duebell.table import Index


class PreviewStore:
    def __init__(self) -> None:
        # By kind and id. A packed record takes a third of the memory of its objects.
        self._packed: dict[type[Record], dict[str, bytes]] = defaultdict(dict)
        self._owned: dict[str, list[str]] = defaultdict(list)  # the one index that is read often
        self._etags = count(1)

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        packed = self._packed[kind].get(id)
        return msgpack.decode(packed, type=kind) if packed else None

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        return {id: found for id in ids if (found := self.get(kind, id))}

    def get_all(self, keys: Iterable[Key], *, consistent: bool = True) -> dict[Key, Any]:
        return {key: found for key in keys if (found := self.get(*key))}

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        try:
            for record in records:
                self._current(record)
        except (Conflict, Deleted):
            return None
        return [self.put(record) for record in records]

    def restate(self, records: Sequence[Stated]) -> list[Any]:
        return put_each(self, records)

    def put(self, record: R) -> R:
        self.delete(record)
        written = replace(record, etag=str(next(self._etags)))
        self._packed[type(record)][record.id] = _pack(written)
        if entry := table.index_keys(written).get("owner"):
            self._owned[entry[0]].append(entry[1])
        return written

    def delete(self, record: Record) -> None:
        if current := self._current(record):
            del self._packed[type(record)][record.id]
            if entry := table.index_keys(current).get("owner"):
                self._owned[entry[0]].remove(entry[1])

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        return self.put(added(self.get(kind, id), amounts, bound))

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        if index == "owner":
            keys = self._owned.get(partition, [])
        else:
            records = (record for kind in self._packed for record in self.all(kind))
            entries = filter(None, (table.index_keys(record).get(index) for record in records))
            keys = [key for its_partition, key in entries if its_partition == partition]
        return sorted(key for key in keys if start <= key <= stop)[:limit]

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        ids = sorted(id for id in self._packed[kind] if after is None or id > after)[:limit]
        return list(self.get_many(kind, ids).values()), ids[-1] if len(ids) == limit else None

    def all(self, kind: type[R]) -> Iterator[R]:
        return (msgpack.decode(each, type=kind) for each in list(self._packed[kind].values()))

    def _current(self, record: R) -> R | None:
        """What is stored in its place. Raises unless that is what the record was read from."""
        current = self.get(type(record), record.id)
        if record.etag != (current and current.etag):
            raise Conflict(current) if current else Deleted()
        return current


def _pack(record: Record) -> bytes:
    """Without its defaults. It is copied, because msgspec leaves spare room in what it returns."""
    kind: type = type(record)
    defaults = _defaults_of(kind)
    given = {name: value for name, value in vars(record).items() if value is not defaults[name]}
    return memoryview(msgpack.encode(given)).tobytes()


@cache
def _defaults_of(kind: type) -> dict[str, object]:
    return {each.name: each.default for each in fields(kind)}
