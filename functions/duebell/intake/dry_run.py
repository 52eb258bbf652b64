"""Dependencies for a dry run: they read the table, and keep every change to themselves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from duebell.domain.record import Record
from duebell.ports import Bound, Dependencies, Key, R, Stated, Store, added, put_each


def dry_run_of(deps: Dependencies) -> Dependencies:
    return replace(deps, store=_Overlay(deps.store), wake=lambda job, channel: None)


class _Overlay:
    """As in an index that lags, `keys` and `scan` do not show what it has written."""

    def __init__(self, table: Store) -> None:
        self._table, self.keys, self.scan = table, table.keys, table.scan
        self._changed: dict[Key, Any] = {}  # None for what was deleted

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        return self.get_many(kind, [id]).get(id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        return {id: found for (_, id), found in self.get_all((kind, id) for id in ids).items()}

    def get_all(self, keys: Iterable[Key], *, consistent: bool = True) -> dict[Key, Any]:
        keys = list(keys)
        ours = {key: self._changed[key] for key in keys if key in self._changed}
        found = self._table.get_all(key for key in keys if key not in ours) | ours
        return {key: record for key, record in found.items() if record}

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        return [self.put(record) for record in records]

    def restate(self, records: Sequence[Stated]) -> list[Any]:
        return put_each(self, records)

    def put(self, record: R) -> R:
        written = self._changed[type(record), record.id] = replace(record, etag="dry-run")
        return written

    def delete(self, record: Record) -> None:
        self._changed[type(record), record.id] = None

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        return self.put(added(self.get(kind, id), amounts, bound))
