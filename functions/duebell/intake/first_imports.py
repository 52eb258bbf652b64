"""Tells the loading of a site's existing schedule from the bookings that come afterwards."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from duebell.domain.counts import NO_SITE, FirstImport
from duebell.intake.batch import Batch
from duebell.ports import update

_FIRST_CALLS_S = 3600  # A feed or the API loads a schedule in many calls.
_MORE_ROWS = 20


def note_import(batch: Batch, sites: Iterable[str], file_rows: int) -> None:
    """Sets `batch.loaded_sites`."""
    store, ids = batch.deps.store, {site: site or NO_SITE for site in sorted(sites)}
    stored = store.get_many(FirstImport, ids.values()) if ids else {}
    for site, id in ids.items():
        first = stored.get(id) or FirstImport(id=id)
        first = update(store, first, partial(_after_import, batch, site, file_rows))
        if batch.dating.span.arrived_at > first.loading_until:
            batch.loaded_sites.add(site)


def _after_import(batch: Batch, site: str, file_rows: int, old: FirstImport) -> FirstImport:
    new, arrived_at = old, batch.dating.span.arrived_at
    if not old.at and batch.deps.config.is_live_at(site):
        new = replace(new, at=batch.now)
    if batch.dating.is_export and file_rows > old.most_rows:
        new = replace(new, most_rows=file_rows)
        # A clinic may try a few rows first, or begin to export months in place of weeks.
        if not old.most_rows or file_rows > 2 * old.most_rows + _MORE_ROWS:
            new = replace(new, loading_until=max(old.loading_until, arrived_at))
    if not new.loading_until:
        new = replace(new, loading_until=arrived_at + _FIRST_CALLS_S)
    return new
