"""Tells the loading of a site's existing schedule from the bookings that come afterwards."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from duebell.domain.counts import NO_SITE, FirstImport
from duebell.domain.record import DAY_S
from duebell.intake.batch import Batch
from duebell.ports import update

_FEW_ROWS = 20
_FIRST_CALLS_S = 3600  # A feed or the API loads a schedule in many calls.


def note_import(batch: Batch, sites: Iterable[str], file_rows: int) -> None:
    """Sets `batch.loaded_sites`. `file_rows` is 0 for anything but an export."""
    store, ids = batch.deps.store, {site: site or NO_SITE for site in sorted(sites)}
    stored = store.get_many(FirstImport, ids.values()) if ids else {}
    for site, id in ids.items():
        first = stored.get(id) or FirstImport(id=id)
        first = update(store, first, partial(_after_import, batch, site, file_rows))
        # A load may take several files, or several tries.
        files_load_until = first.loaded_at + (DAY_S if file_rows > _FEW_ROWS else 0)
        if batch.dating.span.arrived_at > max(files_load_until, first.calls_load_until):
            batch.loaded_sites.add(site)


def _after_import(batch: Batch, site: str, file_rows: int, old: FirstImport) -> FirstImport:
    arrived_at = batch.dating.span.arrived_at
    new = replace(old, most_rows=max(old.most_rows, file_rows))
    if not old.at and batch.deps.config.is_live_at(site):
        new = replace(new, at=batch.now)
    # A clinic may try a few rows first, or begin to export months in place of weeks.
    if file_rows > (2 * old.most_rows + _FEW_ROWS if old.most_rows else 0):
        new = replace(new, loaded_at=arrived_at)
    if not (new.loaded_at or new.calls_load_until):
        new = replace(new, calls_load_until=arrived_at + _FIRST_CALLS_S)
    return old if new == old else new
