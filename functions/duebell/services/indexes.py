"""Reads the indexes, a page at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from duebell.domain.record import Index
from duebell.ports import R, Store

T = TypeVar("T")

_FIRST_PAGE = 25  # many readers want only the head; pages double for those that read on
_LARGEST_PAGE = 1000


def read_keys(store: Store, index: Index, partition: str, start: str, stop: str) -> Iterator[str]:
    limit = _FIRST_PAGE
    while True:
        yield from (keys := store.keys(index, partition, start, stop, limit))
        if len(keys) < limit:
            return
        start, limit = keys[-1] + " ", min(2 * limit, _LARGEST_PAGE)


def read_records(store: Store, kind: type[R], keys: Iterable[str]) -> Iterator[R]:
    """The records that index keys name, in order. Those that have gone since are left out."""
    for ids in batched((key.rpartition("/")[2] for key in keys), 100):
        found = store.get_many(kind, ids)
        yield from (found[id] for id in ids if id in found)


def owned_by(
    store: Store, kind: type[R], owner: str, after: str = "", prefix: str = ""
) -> Iterator[R]:
    keys = read_keys(
        store, "owner", owner, f"{kind.KIND}/{after or prefix} ", f"{kind.KIND}/{prefix}~"
    )
    # The index lags, and the record may be somebody else's by now.
    return (
        r for r in read_records(store, kind, keys) if r.index_keys().get("owner", "-")[0] == owner
    )


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """itertools.batched, which Python 3.11 lacks."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
