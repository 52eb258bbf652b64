"""How a channel is doing, for the alarms and for `status`."""

from dataclasses import dataclass
from itertools import islice

from duebell.config import Channel
from duebell.domain.lanes import Lane
from duebell.ports import World
from duebell.services.backlog import Backlog
from duebell.services.pacing import current_rate, read_pacer

_MOST_UNKNOWN = 10_000  # counting stops here


@dataclass(frozen=True)
class Health:
    oldest_age_s: int
    dlq_oldest_age_s: int
    unknown: int
    rate: float  # as learned
    ceiling: float


def health(world: World, channel: Channel) -> Health:
    now, ceiling = world.runtime.now(), world.config.channels[channel].rate
    waiting, dead, unknown = (Backlog(world.store, channel, lane, now) for lane in Lane)
    return Health(
        oldest_age_s=waiting.oldest_age_s(now),
        dlq_oldest_age_s=dead.oldest_age_s(now),
        unknown=sum(1 for _ in islice(unknown, _MOST_UNKNOWN)),
        rate=round(current_rate(world.store, read_pacer(world.store, channel), ceiling), 2),
        ceiling=ceiling,
    )
