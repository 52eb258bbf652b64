"""Fills a table's gaps from a backup, without sending again what went after the backup."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from duebell.domain.counts import Count
from duebell.domain.edits import Edits, Path, Revision
from duebell.domain.patients.recipient import Recipient
from duebell.ports import Conflict, R, Store, update
from duebell.queries import read_edits, read_newest
from duebell.reporting.totals import note_changed
from duebell.table import KINDS, revisions_of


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
            if isinstance(record, Edits) and _merge_edits(record, backup, table):
                added[name] += 1
    return added


def _merge_edits(old: Edits, backup: Store, table: Store) -> bool:
    """All edits share one item, so a single new one would otherwise keep the old ones out.

    Returns whether any was missing.
    """

    def has_changed_since(path: Path) -> bool:
        latest = read_newest(table, Revision, revisions_of(path), 1)
        return any(backup.get(Revision, each.id) is None for each in latest)

    def merged(current: Edits) -> Edits:
        lacking = {each.path for each in old.edits} - {each.path for each in current.edits}
        lost = [x for x in old.edits if x.path in lacking and not has_changed_since(x.path)]
        return replace(current, edits=(*current.edits, *lost)) if lost else current

    stored = read_edits(table)
    return update(table, stored, merged) is not stored


def _everything(store: Store, kind: type[R]) -> Iterator[R]:
    records, after = store.scan(kind, None, 1000)
    yield from records
    while after:
        records, after = store.scan(kind, after, 1000)
        yield from records
