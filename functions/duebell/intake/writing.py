"""Writes many records to a transaction, since a call for each would be most of an import."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from duebell.domain.record import Record
from duebell.ports import MAX_WRITTEN, Dependencies, R, T, update


def write_together(deps: Dependencies, sets: Mapping[T, Sequence[Record]]) -> dict[T, Any]:
    """Each set is written whole or not at all. Returns the first record of each that was.

    Any other is left to the ordinary write, which knows what to do about a record in its way. So is
    a lone record, since a transaction costs twice as much.
    """

    def write(names: list[T]) -> dict[T, Any]:
        records = list(chain.from_iterable(sets[name] for name in names))
        stored = deps.store.put_all(records) if len(records) > 1 else None
        written = {(type(each), each.id): each for each in stored or ()}
        firsts = {name: sets[name][0] for name in names if written}
        return {name: written[type(first), first.id] for name, first in firsts.items()}

    parts = deps.runtime.gather(write, _transactions(sets))
    return {name: record for part in parts for name, record in part.items()}


def update_all(
    deps: Dependencies, records: Mapping[str, R], change: Callable[[str, R], R]
) -> dict[str, R]:
    """As `update` for each. Returns those that changed."""
    changed = {key: [new] for key, old in records.items() if (new := change(key, old)) is not old}
    written = write_together(deps, changed)
    rest = [key for key in changed if key not in written]
    alone = deps.runtime.gather(
        lambda key: update(deps.store, records[key], partial(change, key)), rest
    )
    return written | dict(zip(rest, alone, strict=True))


def _transactions(sets: Mapping[T, Sequence[Record]]) -> Iterator[list[T]]:
    names: list[T] = []
    size = 0
    for name, records in sets.items():
        if len(records) > MAX_WRITTEN:
            continue
        if size + len(records) > MAX_WRITTEN:
            yield names
            names, size = [], 0
        names.append(name)
        size += len(records)
    if names:
        yield names
