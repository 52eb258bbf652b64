"""How each channel is doing."""

from dataclasses import dataclass
from typing import Self

from duebell.domain.bookkeeping import ADMISSION_LOCK, Lock
from duebell.domain.channels import Channel
from duebell.domain.providers.health import TroubleKind
from duebell.domain.providers.pacer import Pacer, active_of
from duebell.domain.record import utc
from duebell.domain.reminders.reminder import WorkList
from duebell.operation import Operation
from duebell.ports import Dependencies
from duebell.queries import read_pacers
from duebell.scheduling.backlog import Backlog
from duebell.scheduling.health import ChannelHealth, health
from duebell.sending.caps import daily_limit_reached


@dataclass(frozen=True)
class TroubleView:
    kind: TroubleKind
    since: str


@dataclass(frozen=True)
class ProviderStatus:
    provider: str
    trouble: TroubleView | None  # until a send succeeds
    last_refusal: str | None  # its code
    last_refused_at: str | None
    gate_closed_until: str | None
    problem: str | None  # the code that stops it

    @classmethod
    def of(cls, provider: str, pacer: Pacer, now: float) -> Self:
        trouble = pacer.health.shown
        return cls(
            provider=provider,
            trouble=TroubleView(trouble.kind, utc(trouble.since)) if trouble else None,
            last_refusal=trouble.code if trouble else None,
            last_refused_at=utc(trouble.last_at) if trouble else None,
            gate_closed_until=utc(pacer.gate.until) if pacer.gate.until > now else None,
            problem=pacer.health.problem or None,
        )


@dataclass(frozen=True)
class ChannelStatus(ChannelHealth, ProviderStatus):
    paused: bool
    backlog: int
    dlq_depth: int
    daily_limit_reached: bool
    last_tick_age_s: int | None  # None before the scheduler's first pass
    expired: int  # since a send last succeeded
    last_expired_at: str | None
    backup: ProviderStatus | None
    on_backup: bool


@dataclass(frozen=True)
class StatusView:
    channels: dict[Channel, ChannelStatus]


class Status(Operation[StatusView], name="status", role="read"):
    def run(self, deps: Dependencies) -> StatusView:
        channels = list(deps.config.channels)
        statuses = deps.runtime.gather(lambda channel: _status(deps, channel), channels)
        return StatusView(dict(zip(channels, statuses, strict=True)))


def _status(deps: Dependencies, channel: Channel) -> ChannelStatus:
    now, settings = deps.runtime.now(), deps.config.channels[channel]
    pacers = read_pacers(deps.store, channel, settings)
    first, *backups = (
        ProviderStatus.of(each.provider, pacer, now)
        for each, pacer in zip(settings.providers, pacers, strict=True)
    )
    found, active = health(deps, channel, pacers), pacers[active_of(pacers)]
    due = sum(1 for _ in Backlog(deps.store, channel, WorkList.OPEN, now).live(now, now))
    lock = deps.store.get(Lock, ADMISSION_LOCK.format(channel))
    return ChannelStatus(
        **vars(found),
        **vars(first),
        paused=pacers[0].paused,
        backlog=due + found.postponed,
        dlq_depth=deps.dlqs[channel].depth().ready,
        daily_limit_reached=daily_limit_reached(deps, channel),
        last_tick_age_s=int(now - lock.served_to) if lock and lock.served_to else None,
        expired=active.expired,
        last_expired_at=utc(active.expired_at) if active.expired else None,
        backup=next(iter(backups), None),
        on_backup=active is not pacers[0] and not active.is_down,
    )
