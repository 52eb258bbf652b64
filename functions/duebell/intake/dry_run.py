"""Dependencies for a dry run: they read the table, and keep every change to themselves."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from duebell.domain.record import Record
from duebell.ports import Bound, Dependencies, R, Store, added


def dry_run_of(deps: Dependencies) -> Dependencies:
    return replace(deps, store=_Overlay(deps.store), wake=lambda job, channel: None)


class _Overlay:
    """As in an index that lags, `keys` and `scan` do not show what it has written."""

    def __init__(self, table: Store) -> None:
        self._table, self.keys, self.scan = table, table.keys, table.scan
        self._changed: dict[tuple[str, str], Any] = {}  # None for what was deleted

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        return self.get_many(kind, [id]).get(id)

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        ids = list(ids)
        ours = {id: self._changed[kind.KIND, id] for id in ids if (kind.KIND, id) in self._changed}
        found = self._table.get_many(kind, (id for id in ids if id not in ours)) | ours
        return {id: record for id, record in found.items() if record}

    def put(self, record: R) -> R:
        written = self._changed[record.KIND, record.id] = replace(record, etag="dry-run")
        return written

    def delete(self, record: Record) -> None:
        self._changed[record.KIND, record.id] = None

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        return self.put(added(self.get(kind, id), amounts, bound))
