"""Tells the loading of a site's existing schedule from the bookings that come afterwards."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from duebell.domain.counts import NO_SITE, FirstImport
from duebell.domain.record import DAY_S
from duebell.intake.batch import Batch
from duebell.ports import update

_FEW_ROWS = 20


def note_import(batch: Batch, sites: Iterable[str], file_rows: int) -> None:
    """Sets `batch.loaded_sites`. `file_rows` is 0 for anything but an export."""
    store, ids = batch.deps.store, {site: site or NO_SITE for site in sorted(sites)}
    stored = store.get_many(FirstImport, ids.values()) if ids else {}
    for site, id in ids.items():
        first = stored.get(id) or FirstImport(id=id)
        first = update(store, first, partial(_after_import, batch, site, file_rows))
        if batch.dating.span.arrived_at > first.loaded_at + _loading_s(first, file_rows):
            batch.loaded_sites.add(site)


def _loading_s(first: FirstImport, file_rows: int) -> float:
    """A load may take several files or tries, and through a feed or the API takes many calls."""
    if file_rows > _FEW_ROWS:
        return DAY_S
    return 0 if first.most_rows else 3600


def _after_import(batch: Batch, site: str, file_rows: int, old: FirstImport) -> FirstImport:
    # A clinic may try a few rows first, or begin to export months in place of weeks.
    is_first_file = file_rows > (2 * old.most_rows + _FEW_ROWS if old.most_rows else 0)
    new = replace(
        old,
        at=old.at or (batch.now if batch.deps.config.is_live_at(site) else 0),
        loaded_at=batch.dating.span.arrived_at
        if is_first_file or not old.loaded_at
        else old.loaded_at,
        most_rows=max(old.most_rows, file_rows),
    )
    return old if new == old else new
