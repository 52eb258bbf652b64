"""A Store for one command that works alone. It is small and quick, and simulates nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from duebell import table
from duebell.domain.copying import replace
from duebell.domain.record import Record
from duebell.ports import Bound, Conflict, Deleted, Key, R, added
from duebell.table import Index


class PreviewStore:
    def __init__(self) -> None:
        self._records: dict[type[Record], dict[str, Any]] = defaultdict(dict)
        self._owned: dict[str, list[Record]] = defaultdict(list)  # the one index that is read often
        self._etags = count(1)

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        return self._records[kind].get(id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        records = self._records[kind]
        return {id: records[id] for id in ids if id in records}

    def get_all(self, keys: Iterable[Key]) -> dict[Key, Any]:
        return {key: found for key in keys if (found := self.get(*key))}

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        return list(map(self.put, records)) if all(map(self._is_current, records)) else None

    def put(self, record: R) -> R:
        self.delete(record)
        written = replace(record, etag=str(next(self._etags)))
        self._records[type(record)][record.id] = written
        if owner := _owner_of(written):
            self._owned[owner].append(written)
        return written

    def delete(self, record: Record) -> None:
        records = self._records[type(record)]
        if not self._is_current(record):
            raise Conflict(records[record.id]) if record.id in records else Deleted()
        if (old := records.pop(record.id, None)) and (owner := _owner_of(old)):
            self._owned[owner] = [each for each in self._owned[owner] if each is not old]

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        return self.put(added(self.get(kind, id), amounts, bound))

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        everything = (each for records in self._records.values() for each in records.values())
        candidates = self._owned.get(partition, []) if index == "owner" else everything
        entries = filter(None, (table.index_keys(each).get(index) for each in candidates))
        keys = [key for its, key in entries if its == partition and start <= key <= stop]
        return sorted(keys)[:limit]

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        records = self._records[kind]
        ids = sorted(id for id in records if after is None or id > after)[:limit]
        return [records[id] for id in ids], ids[-1] if len(ids) == limit else None

    def all(self, kind: type[R]) -> list[R]:
        return list(self._records[kind].values())

    def _is_current(self, record: Record) -> bool:
        current = self._records[type(record)].get(record.id)
        return record.etag == (current.etag if current else None)


def _owner_of(record: Record) -> str:
    return table.index_keys(record).get("owner", ("", ""))[0]
