"""Empties a DLQ in slices, asking the table about every message."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from duebell.config import Channel
from duebell.domain import transitions
from duebell.domain.lanes import Lane
from duebell.domain.message import Message
from duebell.domain.pacer import Pacer
from duebell.domain.record import DAY_S, Record
from duebell.domain.reminder import Reminder, State
from duebell.ports import Conflict, Envelope, Gone, World, change
from duebell.services.backlog import Backlog
from duebell.services.indexes import read_records
from duebell.services.pacing import read_pacer
from duebell.services.turns import take_turn

_CALM_S = 30  # since the channel was last refused
_POLL_S = 1.0
_RECOVERED_S = 300  # calm for this long, a channel may be redriven unasked
_HALT_HOLDS_S = 6 * 3600
DEFAULT_SLICE = 25


@dataclass(frozen=True, kw_only=True)
class Redrive(Record):
    """The latest redrive of the channel `id`."""

    KIND = "redrive"

    # Stopped: a slice died again. Halted: by an operator.
    state: Literal["running", "done", "stopped", "halted"] = "running"
    automatic: bool = False
    ended_at: float = 0
    slice_size: int
    last_slice: tuple[str, ...] = ()
    slices: int = 0
    redriven: int = 0
    discarded: int = 0
    unreadable: int = 0  # of the discarded

    def ended(self, state: Literal["done", "stopped", "halted"], now: float) -> "Redrive":
        return replace(self, state=state, ended_at=now) if self.state == "running" else self


@dataclass(frozen=True, kw_only=True)
class SetAside(Record):
    """A DLQ message that is not duebell's. It may say anything, so it is kept out of the logs."""

    KIND = "set-aside"

    channel: str
    body: str


def calm_at(pacer: Pacer) -> float:
    return max(pacer.gate_until, pacer.refused_at + _CALM_S)


def carry_on(world: World, channel: Channel, stop_at: float) -> None:
    """Take the next slices of a running redrive. Without one, sweep the DLQ."""
    run = world.store.get(Redrive, channel)
    if not (run and run.state == "running") and not world.dlqs[channel].depth().ready:
        return
    with take_turn(world, f"redrive/{channel}", since=world.runtime.now(), stop_at=stop_at) as ours:
        if ours:
            _Redriver(world, channel, stop_at).run()


class _Redriver:
    def __init__(self, world: World, channel: Channel, stop_at: float) -> None:
        self._world, self._channel, self._stop_at = world, channel, stop_at
        self._store, self._runtime, self._dlq = world.store, world.runtime, world.dlqs[channel]
        self._most_unasked = world.config.channels[channel].auto_redrive

    def run(self) -> None:
        while self._runtime.now() < self._stop_at:
            run = self._store.get(Redrive, self._channel)
            if run is None or run.state != "running":
                run = self._start_unasked(run)
            if run is None:
                return self._sweep()
            last_slice = list(self._store.get_many(Reminder, run.last_slice).values())
            if any(reminder.state is State.DEAD for reminder in last_slice):
                change(self._store, run, lambda r: r.ended("stopped", self._runtime.now()))
                return self._runtime.log("redrive-stopped", channel=self._channel)
            ready_at = self._ready_at(last_slice)
            if ready_at >= self._stop_at:
                return None
            if ready_at > self._runtime.now():
                self._runtime.sleep(ready_at - self._runtime.now())
            else:
                self._take_slice(run)
        return None

    def _start_unasked(self, last: Redrive | None) -> Redrive | None:
        pacer, now = read_pacer(self._store, self._channel), self._runtime.now()
        halted = last and last.state == "halted" and now < last.ended_at + _HALT_HOLDS_S
        recovered = not (pacer.paused or pacer.problem) and now > pacer.refused_at + _RECOVERED_S
        if not (self._most_unasked and recovered) or halted or not any(self._dead(automatic=True)):
            return None
        self._runtime.log("audit", operation="redrive", by="auto_redrive", channel=self._channel)
        run = Redrive(id=self._channel, slice_size=DEFAULT_SLICE, automatic=True)
        return self._store.put(replace(run, stamp=last.stamp if last else None))

    def _dead(self, automatic: bool) -> Iterator[Reminder]:
        now = self._runtime.now()
        entries = Backlog(self._store, self._channel, Lane.DEAD, now).live(now, due_by=now)
        found = read_records(self._store, Reminder, (entry.id for entry in entries))
        dead = (reminder for reminder in found if reminder.state is State.DEAD)
        return (r for r in dead if not automatic or r.redrives < self._most_unasked)

    def _ready_at(self, last_slice: list[Reminder]) -> float:
        pacer, now = read_pacer(self._store, self._channel), self._runtime.now()
        if pacer.paused:
            return math.inf
        under_way = [max(r.due_at, now + _POLL_S) for r in last_slice if r.lane is Lane.OPEN]
        return min(under_way, default=calm_at(pacer))

    def _take_slice(self, run: Redrive) -> None:
        revived: list[str] = []
        dropped: Counter[str] = Counter()
        try:
            while (room := run.slice_size - len(revived) - dropped.total()) > 0:
                # Unasked, it goes by the table, and leaves the messages to the sweep.
                envelopes = [] if run.automatic else self._dlq.receive(min(10, room))
                for envelope in envelopes:
                    self._take(envelope, revived, dropped)
                if not envelopes:
                    revived += self._revive_messageless(room, run.automatic)
                if not envelopes or self._runtime.now() >= self._stop_at:
                    break
        finally:
            if revived or dropped:
                change(self._store, run, lambda r: _after_slice(r, revived, dropped))
        if revived:
            self._world.wake.scheduler(self._channel)
        elif not dropped:
            change(self._store, run, lambda r: r.ended("done", self._runtime.now()))

    def _take(self, envelope: Envelope, revived: list[str], dropped: Counter[str]) -> None:
        if (message := Message.parse(envelope.body)) is None:
            self._set_aside(envelope)
            dropped["unreadable"] += 1
        elif self._revive(message.id, message.token):
            revived.append(message.id)
        else:
            dropped["unwanted"] += 1
        self._dlq.delete(envelope)  # only now that the table has the decision

    def _revive(self, id: str, token: str) -> bool:
        before = self._store.get(Reminder, id)
        if before is None:
            return False
        now = self._runtime.now()
        try:
            after = change(self._store, before, lambda r: transitions.redrive(r, now, token=token))
        except Gone:
            return False
        revived = after is not before and after.lane is Lane.OPEN
        self._runtime.log("redriven" if revived else "discarded", id=id, state=after.state)
        return revived

    def _revive_messageless(self, most: int, automatic: bool) -> list[str]:
        return list(islice((r.id for r in self._dead(automatic) if self._revive(r.id, "")), most))

    def _sweep(self) -> None:
        """Once nothing dead is still wanted, drop its messages, so that the DLQ alarm can clear."""
        if any(self._dead(automatic=False)):
            return
        while self._runtime.now() < self._stop_at and (envelopes := self._dlq.receive(10)):
            for envelope in envelopes:
                if (message := Message.parse(envelope.body)) is None:
                    self._set_aside(envelope)
                elif (reminder := self._store.get(Reminder, message.id)) and (
                    transitions.is_stranded(reminder, message.token)
                ):
                    continue
                self._dlq.delete(envelope)

    def _set_aside(self, envelope: Envelope) -> None:
        purge_at = int(self._runtime.now()) + 14 * DAY_S
        kept = SetAside(
            id=envelope.id, channel=self._channel, body=envelope.body[:4096], purge_at=purge_at
        )
        with suppress(Conflict):  # set aside before, by a run that died before its delete
            self._store.put(kept)
        self._runtime.log("set-aside", channel=self._channel, message=envelope.id)


def _after_slice(run: Redrive, revived: list[str], dropped: Counter[str]) -> Redrive:
    return replace(
        run,
        last_slice=tuple(revived),
        slices=run.slices + 1,
        redriven=run.redriven + len(revived),
        discarded=run.discarded + dropped.total(),
        unreadable=run.unreadable + dropped["unreadable"],
    )
