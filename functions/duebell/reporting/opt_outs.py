"""Counts opt-outs."""

from collections.abc import Iterable
from dataclasses import replace

from duebell.domain.counts import OPT_OUT, Count, month_of, utc_day_at
from duebell.domain.patients.recipient import Recipient
from duebell.ports import Dependencies, update
from duebell.queries import holders_of, visits_of
from duebell.reporting.totals import note_changed
from duebell.table import keep_until


def count_opt_out(deps: Dependencies, key: str, at: float, site: str) -> None:
    """An address counts once a month, however often it says so."""
    month = month_of(at, deps.config.zone)
    new = Count(
        id=f"{month}:{key}",
        month=month,
        day_at=utc_day_at(at),
        site=site,
        tags=(OPT_OUT,),
        revision=int(at),
        purge_at=keep_until(Count, deps.config, at),
    )
    count = update(
        deps.store, new, lambda old: old if old.etag and old.tags else replace(new, etag=old.etag)
    )
    note_changed(deps.store, count, deps.runtime.now())


def count_address_opt_out(deps: Dependencies, key: str, at: float, site: str = "") -> None:
    """Without a site, it goes by the patients who have the address."""
    count_opt_out(deps, key, at, site or site_of(deps, holders_of(deps.store, key)))


def uncount_opt_out(deps: Dependencies, key: str, first_at: float, last_at: float) -> None:
    """Takes the address's count back, if that is of an opt-out within these times."""

    def undo(count: Count) -> Count:
        return replace(count, tags=()) if int(first_at) <= count.revision <= last_at else count

    ids = sorted({f"{month_of(at, deps.config.zone)}:{key}" for at in (first_at, last_at)})
    for count in deps.store.get_many(Count, ids).values():
        note_changed(deps.store, update(deps.store, count, undo), deps.runtime.now())


def site_of(deps: Dependencies, people: Iterable[Recipient]) -> str:
    """Where they have the visit that is nearest in time, preferably at the desk that is asking."""
    now, here = deps.runtime.now(), deps.viewer and deps.viewer.site
    visits = (each for person in people for each in visits_of(deps, person) if each.site)
    nearest = min(visits, key=lambda x: (x.site != here, abs(x.start_at - now)), default=None)
    return nearest.site if nearest else here or ""
