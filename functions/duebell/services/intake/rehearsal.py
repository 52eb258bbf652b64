"""A Store and a Waker for a dry run: they read the table, and change nothing in it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from duebell.domain.record import Index
from duebell.ports import R, Store, World


def rehearsal_of(world: World) -> World:
    return replace(world, store=cast(Store, _Scratch(world.store)), wake=_Asleep())


class _Scratch:
    def __init__(self, table: Store) -> None:
        self._table = table
        self._written: dict[tuple[str, str], Any] = {}

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        ids = list(ids)
        ours = {id: self._written[kind.KIND, id] for id in ids if (kind.KIND, id) in self._written}
        return self._table.get_many(kind, (id for id in ids if id not in ours)) | ours

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        return self._table.keys(index, partition, start, stop, limit)

    def put(self, record: R) -> R:
        written = self._written[record.KIND, record.id] = replace(record, stamp="rehearsed")
        return written


class _Asleep:
    def scheduler(self, channel: str) -> None:
        """Nothing was written, so there is nothing to admit."""

    redrive = scheduler
