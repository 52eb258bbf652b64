"""How a channel is doing, for the alarms and for `status`."""

from dataclasses import dataclass
from itertools import islice

from duebell.domain.addresses import Channel
from duebell.domain.metrics import Metric
from duebell.domain.reminder import WorkList
from duebell.ports import Dependencies
from duebell.queries import current_rate, read_pacer
from duebell.scheduling.backlog import Backlog

_MAX_UNKNOWN = 10_000  # counting stops here


@dataclass(frozen=True)
class Health:
    oldest_age_s: int
    dlq_oldest_age_s: int
    unknown: int
    rate: float  # as learned
    ceiling: float


def health(deps: Dependencies, channel: Channel) -> Health:
    now, ceiling = deps.runtime.now(), deps.config.channels[channel].rate
    waiting, dead, unknown = (
        Backlog(deps.store, channel, work_list, now) for work_list in WorkList
    )
    return Health(
        oldest_age_s=waiting.oldest_age_s(now),
        dlq_oldest_age_s=dead.oldest_age_s(now),
        unknown=sum(1 for _ in islice(unknown, _MAX_UNKNOWN)),
        rate=round(current_rate(deps.store, read_pacer(deps.store, channel), ceiling), 2),
        ceiling=ceiling,
    )


def report_health(deps: Dependencies, channel: Channel) -> None:
    found = health(deps, channel)
    gauges = {
        Metric.BACKLOG_AGE: found.oldest_age_s,
        Metric.DEAD_AGE: found.dlq_oldest_age_s,
        Metric.UNKNOWN: found.unknown,
        Metric.RATE: found.rate,
        Metric.CEILING: found.ceiling,
    }
    deps.runtime.emit(channel, gauges)
