"""How each channel is doing."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from duebell.domain.bookkeeping import ADMISSION_LOCK, Lock
from duebell.domain.channels import Channel
from duebell.domain.providers.health import RELAPSE_S, Trouble, TroubleKind
from duebell.domain.providers.pacer import Pacer, active_of
from duebell.domain.record import DAY_S, utc
from duebell.domain.reminders.reminder import WorkList
from duebell.operation import Operation
from duebell.operations.misses import Misses
from duebell.ports import Dependencies
from duebell.queries import read_pacers
from duebell.scheduling.backlog import Backlog, count_due
from duebell.scheduling.health import ChannelHealth, health
from duebell.sending.caps import daily_limit_reached


@dataclass(frozen=True)
class TroubleView:
    kind: TroubleKind
    code: str
    since: str
    is_intermittent: bool  # Some sends have succeeded since then.

    @classmethod
    def of(cls, trouble: Trouble) -> Self:
        since = utc(trouble.on_and_off_since or trouble.since)
        return cls(trouble.kind, trouble.code, since, bool(trouble.on_and_off_since))


@dataclass(frozen=True)
class ProviderStatus:
    provider: str
    trouble: TroubleView | None  # until a send succeeds
    last_refusal: str | None  # its code
    last_refused_at: str | None
    gate_closed_until: str | None
    problem: str | None  # the code that stops it
    is_silent: bool  # It gives no answers, so reminders are seldom risked on it.
    is_check_failing: bool  # The latest failure was that of a check, which sends nothing.
    recent_trouble: TroubleView | None  # The last send succeeded, but others have just failed.
    back_at: str | None  # It came back within the last day, after being down.
    carrier_capped_until: str | None
    is_lookup_blind: bool

    @classmethod
    def of(cls, provider: str, pacer: Pacer, now: float) -> Self:
        health = pacer.health
        trouble, last, capped_until = health.shown, health.last_trouble, health.carrier_capped_until
        recent = last if last and not trouble and now < last.last_at + RELAPSE_S else None
        return cls(
            provider=provider,
            trouble=TroubleView.of(trouble) if trouble else None,
            last_refusal=trouble.code if trouble else None,
            last_refused_at=utc(trouble.last_at) if trouble else None,
            gate_closed_until=utc(pacer.gate.until) if pacer.gate.until > now else None,
            problem=health.problem or None,
            is_silent=health.is_silent,
            is_check_failing=health.is_silent and health.checked == "failed",
            recent_trouble=TroubleView.of(recent) if recent else None,
            back_at=utc(health.back_at) if now < health.back_at + DAY_S else None,
            carrier_capped_until=utc(capped_until) if now < capped_until else None,
            is_lookup_blind=health.is_lookup_blind,
        )


@dataclass(frozen=True)
class ChannelStatus(Misses, ChannelHealth, ProviderStatus):
    paused: bool
    backlog: int
    expiring: int  # These reach their deadline before the gate opens.
    dead: int  # These are still wanted, unlike some of the DLQ's messages.
    dlq_depth: int
    daily_limit_reached: bool
    last_tick_age_s: int | None  # None before the scheduler's first pass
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
    due = count_due(deps.store, channel, WorkList.OPEN, now)
    lock = deps.store.get(Lock, ADMISSION_LOCK.format(channel))
    return ChannelStatus(
        **vars(found),
        **vars(first),
        **vars(Misses.read(deps, channel)),
        expiring=_expiring_by(deps, channel, active.gate.until),
        dead=count_due(deps.store, channel, WorkList.DEAD, now),
        paused=pacers[0].paused,
        backlog=due + found.postponed,
        dlq_depth=deps.dlqs[channel].depth().ready,
        daily_limit_reached=daily_limit_reached(deps, channel),
        last_tick_age_s=int(now - lock.served_to) if lock and lock.served_to else None,
        backup=next(iter(backups), None),
        on_backup=active is not pacers[0] and not active.is_down,
    )


def _expiring_by(deps: Dependencies, channel: Channel, at: float) -> int:
    if at <= (now := deps.runtime.now()):
        return 0
    by_deadline = Backlog(deps.store, channel, WorkList.OPEN, at).live(now, due_by=at)
    return sum(1 for _ in takewhile(lambda entry: entry.expires_at <= at, by_deadline))
