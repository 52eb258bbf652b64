"""Writes many records in each call, since a call for each would be most of an import."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeGuard

from duebell.domain.batching import batched
from duebell.domain.copying import replace
from duebell.domain.record import Record
from duebell.ports import MAX_RESTATED, MAX_WRITTEN, Dependencies, R, Stated, T, update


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


def restate_together(deps: Dependencies, records: Mapping[T, Stated]) -> dict[T, Any]:
    """Likewise, for records that an export has only repeated. That is nearly all of a night's."""

    def write(names: list[T]) -> dict[T, Any]:
        stored = deps.store.restate([records[name] for name in names])
        return {name: record for name, record in zip(names, stored, strict=True) if record}

    parts = deps.runtime.gather(write, batched(records, MAX_RESTATED))
    return {name: record for part in parts for name, record in part.items()}


def is_restated(new: object, old: object) -> TypeGuard[Stated]:
    """Whether nothing has changed but the statements behind it, as in when they were made."""
    if not (isinstance(old, Stated) and isinstance(new, Stated) and old.etag):
        return False
    return old == replace(new, etag=old.etag, statements=old.statements)


def update_all(
    deps: Dependencies, records: Mapping[str, R], change: Callable[[str, R], R]
) -> dict[str, R]:
    """As `update` for each. Returns those that changed."""
    changed = {key: new for key, old in records.items() if (new := change(key, old)) is not old}
    restated = {key: new for key, new in changed.items() if is_restated(new, records[key])}
    others = {key: [new] for key, new in changed.items() if key not in restated}
    written = restate_together(deps, restated) | write_together(deps, others)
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
