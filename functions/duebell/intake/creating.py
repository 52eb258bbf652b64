"""Writes new records many to a transaction, since a call for each is most of a first import."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from duebell.domain.record import Record
from duebell.ports import MAX_WRITTEN, Dependencies, R, T, update


def create_together(deps: Dependencies, sets: Mapping[T, Sequence[Record]]) -> dict[T, Any]:
    """Each set is written whole or not at all. Returns the first record of each that was.

    Any other is left to the ordinary write, which knows what to do about a record in its way.
    """

    def create(names: list[T]) -> dict[T, Any]:
        records = list(chain.from_iterable(sets[name] for name in names))
        written = {(type(each), each.id): each for each in deps.store.put_all(records) or ()}
        firsts = {name: sets[name][0] for name in names if written}
        return {name: written[type(first), first.id] for name, first in firsts.items()}

    parts = deps.runtime.gather(create, _transactions(sets))
    return {name: record for part in parts for name, record in part.items()}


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


def update_all(
    deps: Dependencies, records: Mapping[str, R], change: Callable[[str, R], R]
) -> dict[str, R]:
    """As `update` for each, but the new ones are created together. Returns those that changed."""
    changed = {key: new for key, old in records.items() if (new := change(key, old)) is not old}
    created = create_together(deps, {key: [new] for key, new in changed.items() if not new.etag})
    rest = [key for key in changed if key not in created]
    written = deps.runtime.gather(
        lambda key: update(deps.store, records[key], partial(change, key)), rest
    )
    return created | dict(zip(rest, written, strict=True))
