"""Operations on channels."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Self

from pydantic import Field

from duebell.config import Channel
from duebell.domain.lanes import Lane
from duebell.domain.record import utc
from duebell.ports import World, change
from duebell.services.backlog import Backlog
from duebell.services.caps import has_spent_its_day
from duebell.services.fields import ConfiguredChannel
from duebell.services.health import Health, health
from duebell.services.operations.base import Operation, Refusal
from duebell.services.pacing import read_pacer
from duebell.services.redrive import DEFAULT_SLICE, Redrive, calm_at
from duebell.services.turns import Turn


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
class RedriveView:
    state: str
    redriven: int
    discarded: int
    slices: int
    unreadable: int = 0
    waiting_for: str | None = None

    @classmethod
    def of(cls, world: World, run: Redrive) -> Self:
        pacer, waiting_for = read_pacer(world.store, run.id), None
        if run.state == "running" and pacer.paused:
            waiting_for = "the channel to be resumed"
        elif run.state == "running" and world.runtime.now() < calm_at(pacer):
            waiting_for = f"the provider to be calm, at {utc(calm_at(pacer))}"
        return cls(run.state, run.redriven, run.discarded, run.slices, run.unreadable, waiting_for)


class Status(Operation):
    NAME = "status"
    ACTS = AUDITED = False

    def run(self, world: World) -> StatusView:
        channels = list(world.config.channels)
        statuses = world.runtime.gather(lambda channel: _status(world, channel), channels)
        return StatusView(dict(zip(channels, statuses, strict=True)))


class Pause(Operation):
    NAME = "pause"

    channel: ConfiguredChannel

    def run(self, world: World) -> dict[str, object]:
        return _set_paused(world, self.channel, True)


class Resume(Operation):
    NAME = "resume"

    channel: ConfiguredChannel

    def run(self, world: World) -> dict[str, object]:
        result = _set_paused(world, self.channel, False)
        world.wake.scheduler(self.channel)
        world.wake.redrive(self.channel)
        return result


class StartRedrive(Operation):
    """Starting one that is running only changes its slice."""

    NAME = "redrive"

    channel: ConfiguredChannel
    slice: Annotated[int, Field(ge=1, le=500)] = DEFAULT_SLICE
    dry_run: bool = False

    def run(self, world: World) -> RedriveView:
        if self.dry_run:
            return self.preview(world)
        fresh = Redrive(id=self.channel, slice_size=self.slice)

        def start(run: Redrive) -> Redrive:
            kept = run if run.state == "running" and not run.automatic else fresh
            return replace(kept, stamp=run.stamp, slice_size=self.slice)

        run = change(world.store, world.store.get(Redrive, self.channel) or fresh, start)
        world.wake.redrive(self.channel)
        return RedriveView.of(world, run)

    def preview(self, world: World) -> RedriveView:
        """Counted from the table, since looking at the DLQ's messages would hide them."""
        now = world.runtime.now()
        wanted = sum(1 for _ in Backlog(world.store, self.channel, Lane.DEAD, now).live(now, now))
        total = max(wanted, world.dlqs[self.channel].depth().ready)
        return RedriveView("dry-run", wanted, total - wanted, math.ceil(total / self.slice))


class PreviewRedrive(StartRedrive):
    NAME = "redrive-preview"
    ACTS = AUDITED = False

    def run(self, world: World) -> RedriveView:
        return self.preview(world)


class StopRedrive(Operation):
    """What it has already redriven still goes."""

    NAME = "redrive-stop"

    channel: ConfiguredChannel

    def run(self, world: World) -> RedriveView:
        if (run := world.store.get(Redrive, self.channel)) is None:
            raise Refusal(f"{self.channel} has never been redriven")
        run = change(world.store, run, lambda r: r.ended("halted", world.runtime.now()))
        return RedriveView.of(world, run)


class RedriveProgress(Operation):
    NAME = "redrive-progress"
    ACTS = AUDITED = False

    channel: ConfiguredChannel

    def run(self, world: World) -> RedriveView:
        if run := world.store.get(Redrive, self.channel):
            return RedriveView.of(world, run)
        raise Refusal(f"{self.channel} has never been redriven")


def _status(world: World, channel: Channel) -> ChannelStatus:
    now, settings = world.runtime.now(), world.config.channels[channel]
    pacer = read_pacer(world.store, channel)
    turn = world.store.get(Turn, f"admit/{channel}")
    return ChannelStatus(
        **asdict(health(world, channel)),
        provider=settings.provider,
        paused=pacer.paused,
        backlog=sum(1 for _ in Backlog(world.store, channel, Lane.OPEN, now).live(now, now)),
        dlq_depth=world.dlqs[channel].depth().ready,
        gate_closed_until=utc(pacer.gate_until) if pacer.gate_until > now else None,
        problem=pacer.problem or None,
        daily_limit_reached=has_spent_its_day(world, channel),
        last_tick_age_s=int(now - turn.served_to) if turn and turn.served_to else None,
    )


def _set_paused(world: World, channel: Channel, paused: bool) -> dict[str, object]:
    change(world.store, read_pacer(world.store, channel), lambda p: replace(p, paused=paused))
    return {"channel": channel, "paused": paused}
