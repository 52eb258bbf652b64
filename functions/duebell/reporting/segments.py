"""Counts SMS segments."""

from collections.abc import Iterable
from itertools import chain

from duebell import table
from duebell.domain.counts import SegmentCount, month_of
from duebell.ports import Dependencies, increment
from duebell.queries import WHOLE_PAGE, read_keys, read_records


def count_segments(deps: Dependencies, provider: str, site: str, segments: int) -> None:
    now = deps.runtime.now()
    month = month_of(now, deps.config.zone)
    first = SegmentCount(
        id=f"{month}:{provider}:{site.replace('/', '|')}",
        month=month,
        site=site,
        provider=provider,
        purge_at=table.keep_until(SegmentCount, deps.config, now),
    )
    increment(deps.store, first, "sms_segments", segments)


def segments_in(deps: Dependencies, months: Iterable[str]) -> list[SegmentCount]:
    def keys_of(month: str) -> list[str]:
        partition = table.SEGMENT_COUNTS.format(month)
        return list(read_keys(deps.store, "calendar", partition, " ", "~", WHOLE_PAGE))

    keys = chain(*deps.runtime.gather(keys_of, months))
    return list(read_records(deps.store, SegmentCount, keys, WHOLE_PAGE))
