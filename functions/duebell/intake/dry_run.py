"""Dependencies for a dry run: they read the table, and keep every change to themselves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from duebell.domain.record import Record
from duebell.ports import Bound, Dependencies, Key, R, Stated, Store, added, put_each


def dry_run_of(deps: Dependencies) -> Dependencies:
    return replace(deps, store=_Overlay(deps.store), wake=lambda job, channel: None)


def stop_reading(deps: Dependencies, *kinds: type[Record]) -> None:
    """Tells a dry run that it has read all that it needs of these kinds, which saves it calls."""
    if isinstance(deps.store, _Overlay):
        deps.store.read_in_full = kinds


class _Overlay:
    """As in an index that lags, `keys` and `scan` do not show what it has written."""

    def __init__(self, table: Store) -> None:
        self._table, self.keys, self.scan = table, table.keys, table.scan
        self._known: dict[Key, Any] = {}  # as read or written; None for what does not exist
        self.read_in_full: tuple[type[Record], ...] = ()

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        return self.get_many(kind, [id]).get(id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        return {id: found for (_, id), found in self.get_all((kind, id) for id in ids).items()}

    def get_all(self, keys: Iterable[Key], *, consistent: bool = True) -> dict[Key, Any]:
        keys = list(keys)
        if new := [k for k in keys if k not in self._known and k[0] not in self.read_in_full]:
            for key, record in (dict.fromkeys(new) | self._table.get_all(new)).items():
                self._known.setdefault(key, record)  # Another thread may have written it since.
        return {key: record for key in keys if (record := self._known.get(key))}

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        return [self.put(record) for record in records]

    def restate(self, records: Sequence[Stated]) -> list[Any]:
        return put_each(self, records)

    def put(self, record: R) -> R:
        written = self._known[type(record), record.id] = replace(record, etag="dry-run")
        return written

    def delete(self, record: Record) -> None:
        self._known[type(record), record.id] = None

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        return self.put(added(self.get(kind, id), amounts, bound))
