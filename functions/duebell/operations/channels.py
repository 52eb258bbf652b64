"""Pausing a channel, trying its provider again, and emptying its DLQ."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Self, cast

from pydantic import Field

from duebell.domain.bookkeeping import Redrive
from duebell.domain.channels import Channel
from duebell.domain.providers.pacer import Pacer
from duebell.domain.providers.probes import with_checked
from duebell.domain.record import epoch, exact_utc, utc
from duebell.domain.reminders.reminder import WorkList
from duebell.formats.records.fields import ConfiguredChannel, IsoTime
from duebell.operation import Operation, Refusal
from duebell.ports import Dependencies, update
from duebell.queries import read_pacer, read_pacers
from duebell.scheduling.backlog import count_due
from duebell.sending.redrive import DEFAULT_SLICE, calm_at
from duebell.waking import wake_scheduler

Slice = Annotated[int, Field(ge=1, le=500)]


@dataclass(frozen=True)
class PauseView:
    channel: str
    paused: bool


@dataclass(frozen=True)
class ProbeView:
    channel: str
    not_before: str


@dataclass(frozen=True)
class RedriveView:
    state: str
    redriven: int
    discarded: int
    slices: int
    unreadable: int = 0
    waiting_for: str | None = None
    as_of: str | None = None  # of a preview; pass it as `before` to redrive no more than it showed

    @classmethod
    def of(cls, deps: Dependencies, run: Redrive) -> Self:
        pacers = read_pacers(deps.store, run.id, deps.config.channels.get(cast(Channel, run.id)))
        waiting_for = None
        if run.state == "running" and pacers[0].paused:
            waiting_for = "the channel to be resumed"
        elif run.state == "running" and deps.runtime.now() < calm_at(pacers):
            calm = datetime.fromtimestamp(calm_at(pacers), deps.config.zone)
            waiting_for = f"the provider to be calm, at {calm:%H:%M:%S %Z}"
        return cls(run.state, run.redriven, run.discarded, run.slices, run.unreadable, waiting_for)


class Pause(Operation[PauseView], name="pause", role="act"):
    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> PauseView:
        return _set_paused(deps, self.channel, True)


class Resume(Operation[PauseView], name="resume", role="act"):
    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> PauseView:
        result = _set_paused(deps, self.channel, False)
        wake_scheduler(deps, [self.channel])
        deps.wake("redrive", self.channel)
        return result


class Probe(Operation[ProbeView], name="probe", role="act"):
    """Has a reminder try a first provider that stopped answering. That one may end as unknown."""

    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> ProbeView:
        def allow(pacer: Pacer) -> Pacer:
            return with_checked(pacer, "recovered") if pacer.health.is_silent else pacer

        pacer = update(deps.store, read_pacer(deps.store, self.channel), allow)
        if not pacer.health.is_silent:
            is_waiting = pacer.gate.until > deps.runtime.now()
            when = f"from {utc(pacer.gate.until)}, and no sooner" if is_waiting else "already"
            raise Refusal(
                f"the {self.channel} provider has not stopped answering; it is tried {when}"
            )
        return ProbeView(self.channel, utc(max(deps.runtime.now(), pacer.gate.until)))


class StartRedrive(Operation[RedriveView], name="redrive", role="act"):
    """Starting one that is running only changes its slice."""

    channel: ConfiguredChannel
    slice: Slice = DEFAULT_SLICE
    dry_run: bool = False
    before: IsoTime | None = None

    def run(self, deps: Dependencies) -> RedriveView:
        if self.dry_run:
            return PreviewRedrive(channel=self.channel, slice=self.slice).run(deps)
        dead_by = epoch(self.before) if self.before else None
        fresh = Redrive(id=self.channel, slice_size=self.slice, started_at=deps.runtime.now())

        def start(run: Redrive) -> Redrive:
            if dead_by and run.etag and dead_by < run.started_at:
                raise Refusal("a redrive has been started since that preview")
            kept = run if run.state == "running" and not run.automatic else fresh
            return replace(kept, etag=run.etag, slice_size=self.slice, dead_by=dead_by)

        run = update(deps.store, deps.store.get(Redrive, self.channel) or fresh, start)
        deps.wake("redrive", self.channel)
        return RedriveView.of(deps, run)


class PreviewRedrive(Operation[RedriveView], name="redrive-preview", role="read"):
    """Counted from the table, since looking at the DLQ's messages would hide them."""

    channel: ConfiguredChannel
    slice: Slice = DEFAULT_SLICE

    def run(self, deps: Dependencies) -> RedriveView:
        now = deps.runtime.now()
        wanted = count_due(deps.store, self.channel, WorkList.DEAD, now)
        total = max(wanted, deps.dlqs[self.channel].depth().ready)
        slices = math.ceil(total / self.slice)
        return RedriveView("dry-run", wanted, total - wanted, slices, as_of=exact_utc(now))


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


def _set_paused(deps: Dependencies, channel: Channel, paused: bool) -> PauseView:
    update(deps.store, read_pacer(deps.store, channel), lambda p: replace(p, paused=paused))
    return PauseView(channel, paused)
