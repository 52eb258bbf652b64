"""Operations on channels."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Self

from pydantic import Field

from duebell.domain.addresses import Channel
from duebell.domain.bookkeeping import ADMISSION_LOCK, Lock, Redrive
from duebell.domain.record import utc
from duebell.domain.reminder import WorkList
from duebell.intake.fields import ConfiguredChannel
from duebell.operations.base import Operation, Refusal
from duebell.ports import Dependencies, update
from duebell.queries import read_pacer
from duebell.scheduling.backlog import Backlog
from duebell.scheduling.health import Health, health
from duebell.sending.caps import daily_limit_reached
from duebell.sending.redrive import DEFAULT_SLICE, calm_at

Slice = Annotated[int, Field(ge=1, le=500)]


@dataclass(frozen=True)
class ChannelStatus(Health):
    provider: str
    paused: bool
    backlog: int
    dlq_depth: int
    gate_closed_until: str | None
    problem: str | None
    daily_limit_reached: bool
    last_tick_age_s: int | None  # None before the scheduler's first pass


@dataclass(frozen=True)
class StatusView:
    channels: dict[Channel, ChannelStatus]


@dataclass(frozen=True)
class PauseView:
    channel: str
    paused: bool


@dataclass(frozen=True)
class RedriveView:
    state: str
    redriven: int
    discarded: int
    slices: int
    unreadable: int = 0
    waiting_for: str | None = None

    @classmethod
    def of(cls, deps: Dependencies, run: Redrive) -> Self:
        pacer, waiting_for = read_pacer(deps.store, run.id), None
        if run.state == "running" and pacer.paused:
            waiting_for = "the channel to be resumed"
        elif run.state == "running" and deps.runtime.now() < calm_at(pacer):
            waiting_for = f"the provider to be calm, at {utc(calm_at(pacer))}"
        return cls(run.state, run.redriven, run.discarded, run.slices, run.unreadable, waiting_for)


class Status(Operation[StatusView], name="status", role="read"):
    def run(self, deps: Dependencies) -> StatusView:
        channels = list(deps.config.channels)
        statuses = deps.runtime.gather(lambda channel: _status(deps, channel), channels)
        return StatusView(dict(zip(channels, statuses, strict=True)))


class Pause(Operation[PauseView], name="pause", role="act"):
    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> PauseView:
        return _set_paused(deps, self.channel, True)


class Resume(Operation[PauseView], name="resume", role="act"):
    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> PauseView:
        result = _set_paused(deps, self.channel, False)
        deps.wake("scheduler", self.channel)
        deps.wake("redrive", self.channel)
        return result


class StartRedrive(Operation[RedriveView], name="redrive", role="act"):
    """Starting one that is running only changes its slice."""

    channel: ConfiguredChannel
    slice: Slice = DEFAULT_SLICE
    dry_run: bool = False

    def run(self, deps: Dependencies) -> RedriveView:
        if self.dry_run:
            return PreviewRedrive(channel=self.channel, slice=self.slice).run(deps)
        fresh = Redrive(id=self.channel, slice_size=self.slice)

        def start(run: Redrive) -> Redrive:
            kept = run if run.state == "running" and not run.automatic else fresh
            return replace(kept, etag=run.etag, slice_size=self.slice)

        run = update(deps.store, deps.store.get(Redrive, self.channel) or fresh, start)
        deps.wake("redrive", self.channel)
        return RedriveView.of(deps, run)


class PreviewRedrive(Operation[RedriveView], name="redrive-preview", role="read"):
    """Counted from the table, since looking at the DLQ's messages would hide them."""

    channel: ConfiguredChannel
    slice: Slice = DEFAULT_SLICE

    def run(self, deps: Dependencies) -> RedriveView:
        now = deps.runtime.now()
        wanted = sum(
            1 for _ in Backlog(deps.store, self.channel, WorkList.DEAD, now).live(now, now)
        )
        total = max(wanted, deps.dlqs[self.channel].depth().ready)
        return RedriveView("dry-run", wanted, total - wanted, math.ceil(total / self.slice))


class StopRedrive(Operation[RedriveView], name="redrive-stop", role="act"):
    """What it has already redriven still goes."""

    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> RedriveView:
        if (run := deps.store.get(Redrive, self.channel)) is None:
            raise Refusal(f"{self.channel} has never been redriven")
        run = update(deps.store, run, lambda r: r.ended("halted", deps.runtime.now()))
        return RedriveView.of(deps, run)


class RedriveProgress(Operation[RedriveView], name="redrive-progress", role="read"):
    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> RedriveView:
        if run := deps.store.get(Redrive, self.channel):
            return RedriveView.of(deps, run)
        raise Refusal(f"{self.channel} has never been redriven")


def _status(deps: Dependencies, channel: Channel) -> ChannelStatus:
    now, settings = deps.runtime.now(), deps.config.channels[channel]
    pacer = read_pacer(deps.store, channel)
    lock = deps.store.get(Lock, ADMISSION_LOCK.format(channel))
    return ChannelStatus(
        **asdict(health(deps, channel)),
        provider=settings.provider,
        paused=pacer.paused,
        backlog=sum(1 for _ in Backlog(deps.store, channel, WorkList.OPEN, now).live(now, now)),
        dlq_depth=deps.dlqs[channel].depth().ready,
        gate_closed_until=utc(pacer.gate_until) if pacer.gate_until > now else None,
        problem=pacer.problem or None,
        daily_limit_reached=daily_limit_reached(deps, channel),
        last_tick_age_s=int(now - lock.served_to) if lock and lock.served_to else None,
    )


def _set_paused(deps: Dependencies, channel: Channel, paused: bool) -> PauseView:
    update(deps.store, read_pacer(deps.store, channel), lambda p: replace(p, paused=paused))
    return PauseView(channel, paused)
