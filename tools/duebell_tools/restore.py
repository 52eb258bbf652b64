"""Fills a table's gaps from a backup, without sending again what went after the backup."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from duebell.domain.counts import Count
from duebell.domain.patients.recipient import Recipient
from duebell.ports import Conflict, R, Store
from duebell.reporting.totals import note_changed
from duebell.table import KINDS


def restore_missing(backup: Store, table: Store, now: Callable[[], float]) -> Counter[str]:
    """What the table still holds is newer, and stays. Returns how many of each kind it added."""
    added: Counter[str] = Counter()
    for name, kind in KINDS.items():
        if kind.on_restore is None:
            continue
        for record in _everything(backup, kind.record):
            owner = getattr(record, "recipient_key", "")
            if owner and (person := table.get(Recipient, owner)) and person.erased:
                continue
            with suppress(Conflict):
                table.put(replace(kind.on_restore(record, now()), etag=None))
                added[name] += 1
            if isinstance(record, Count):
                note_changed(table, record, now())
    return added


def _everything(store: Store, kind: type[R]) -> Iterator[R]:
    records, after = store.scan(kind, None, 1000)
    yield from records
    while after:
        records, after = store.scan(kind, after, 1000)
        yield from records
