"""Counts opt-outs and SMS segments."""

from dataclasses import replace

from duebell.domain.counts import Count, SegmentCount, month_of
from duebell.domain.record import DAY_S
from duebell.ports import Dependencies, increment, update
from duebell.table import keep_until


def count_opt_out(deps: Dependencies, key: str, at: float, site: str = "") -> None:
    """An address counts once a month, however often it says so."""
    new = _opt_out(deps, key, at, site)
    update(
        deps.store, new, lambda old: old if old.etag and old.tags else replace(new, etag=old.etag)
    )


def uncount_opt_out(deps: Dependencies, key: str, at: float) -> None:
    """Unless the count is of an earlier one."""
    if count := deps.store.get(Count, _opt_out(deps, key, at, "").id):
        update(deps.store, count, lambda c: replace(c, tags=()) if c.revision == int(at) else c)


def count_segments(deps: Dependencies, provider: str, site: str, segments: int) -> None:
    now = deps.runtime.now()
    month = month_of(now, deps.config.zone)
    first = SegmentCount(
        id=f"{month}:{provider}:{site.replace('/', '|')}",
        month=month,
        site=site,
        provider=provider,
        purge_at=keep_until(SegmentCount, deps.config, now),
    )
    increment(deps.store, first, "sms_segments", segments)


def _opt_out(deps: Dependencies, key: str, at: float, site: str) -> Count:
    month = month_of(at, deps.config.zone)
    return Count(
        id=f"{month}:{key}",
        month=month,
        day_at=int(at // DAY_S * DAY_S),
        site=site,
        tags=("opt-out",),
        revision=int(at),
        purge_at=keep_until(Count, deps.config, at),
    )
