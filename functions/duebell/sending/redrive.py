"""Empties a DLQ in slices, asking the table about every message."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from duebell.domain.bookkeeping import Redrive, UnreadableMessage
from duebell.domain.channels import Channel
from duebell.domain.limits import TICK_WRAP_UP_S
from duebell.domain.providers.pacer import Pacer, active_of
from duebell.domain.reminders import transitions
from duebell.domain.reminders.queue_message import QueueMessage
from duebell.domain.reminders.reminder import Reminder, State, WorkList
from duebell.ports import Conflict, Deleted, Dependencies, QueueDelivery, update
from duebell.queries import read_pacers, read_records
from duebell.scheduling.backlog import Backlog
from duebell.scheduling.locks import hold_lock
from duebell.table import keep_until
from duebell.waking import wake_scheduler

_CALM_S = 30  # A channel counts as calm this long after it was last refused.
_POLL_S = 1.0
_RECOVERED_S = 300  # calm for this long, a channel may be redriven automatically
_NO_AUTOMATIC_AFTER_HALT_S = 6 * 3600
DEFAULT_SLICE = 25


def calm_at(pacers: Sequence[Pacer]) -> float:
    pacer = pacers[active_of(pacers)]
    return max(pacer.gate.until, pacer.gate.refused_at + _CALM_S)


def run_redrives(deps: Dependencies, woken_for: str | None, ends_at: float) -> None:
    channels = [name for name in deps.config.channels if woken_for in (None, name)]
    deps.runtime.gather(lambda name: _continue(deps, name, ends_at - TICK_WRAP_UP_S), channels)


def _continue(deps: Dependencies, channel: Channel, stop_at: float) -> None:
    """Take the next slices of a running redrive. Without one, sweep the DLQ."""
    run = deps.store.get(Redrive, channel)
    if not (run and run.state == "running") and not deps.dlqs[channel].depth().ready:
        return
    with hold_lock(deps, f"redrive/{channel}", since=deps.runtime.now(), stop_at=stop_at) as held:
        if held:
            _Redriver(deps, channel, stop_at).run()


class _Redriver:
    def __init__(self, deps: Dependencies, channel: Channel, stop_at: float) -> None:
        self._deps, self._channel, self._stop_at = deps, channel, stop_at
        self._store, self._runtime, self._dlq = deps.store, deps.runtime, deps.dlqs[channel]
        self._max_automatic = deps.config.channels[channel].auto_redrive

    def run(self) -> None:
        while self._runtime.now() < self._stop_at:
            run = self._store.get(Redrive, self._channel)
            if run is None or run.state != "running":
                run = self._start_automatic(run)
            if run is None:
                return self._sweep()
            last_slice = list(self._store.get_many(Reminder, run.last_slice).values())
            if any(reminder.state is State.DEAD for reminder in last_slice):
                update(self._store, run, lambda r: r.ended("stopped", self._runtime.now()))
                return self._runtime.log("redrive-stopped", channel=self._channel)
            ready_at = self._ready_at(last_slice)
            if ready_at >= self._stop_at:
                return None
            if ready_at > self._runtime.now():
                self._runtime.sleep(ready_at - self._runtime.now())
            else:
                self._take_slice(run)
        return None

    def _start_automatic(self, last: Redrive | None) -> Redrive | None:
        pacers, now = self._pacers(), self._runtime.now()
        pacer = pacers[active_of(pacers)]
        halted = (
            last and last.state == "halted" and now < last.ended_at + _NO_AUTOMATIC_AFTER_HALT_S
        )
        recovered = (
            not (pacers[0].paused or pacer.health.problem)
            and now > pacer.gate.refused_at + _RECOVERED_S
        )
        if not (self._max_automatic and recovered) or halted or not any(self._dead(automatic=True)):
            return None
        self._runtime.log("audit", operation="redrive", by="auto_redrive", channel=self._channel)
        run = Redrive(id=self._channel, slice_size=DEFAULT_SLICE, automatic=True, started_at=now)
        return self._store.put(replace(run, etag=last.etag if last else None))

    def _dead(self, automatic: bool) -> Iterator[Reminder]:
        now = self._runtime.now()
        entries = Backlog(self._store, self._channel, WorkList.DEAD, now).live(now, due_by=now)
        found = read_records(self._store, Reminder, (entry.id for entry in entries))
        dead = (reminder for reminder in found if reminder.state is State.DEAD)
        return (r for r in dead if not automatic or r.redrives < self._max_automatic)

    def _ready_at(self, last_slice: list[Reminder]) -> float:
        pacers, now = self._pacers(), self._runtime.now()
        if pacers[0].paused:
            return math.inf
        under_way = [
            max(r.due_at, now + _POLL_S) for r in last_slice if r.work_list is WorkList.OPEN
        ]
        return min(under_way, default=calm_at(pacers))

    def _pacers(self) -> list[Pacer]:
        return read_pacers(self._store, self._channel, self._deps.config.channels[self._channel])

    def _take_slice(self, run: Redrive) -> None:
        revived: list[str] = []
        dropped: Counter[str] = Counter()
        try:
            while (room := run.slice_size - len(revived) - dropped.total()) > 0:
                # An automatic redrive works from the table, and leaves the DLQ's messages to the
                # sweep.
                deliveries = [] if run.automatic else self._dlq.receive(min(10, room))
                for delivery in deliveries:
                    self._take_message(run, delivery, revived, dropped)
                if not deliveries:
                    revived += self._revive_from_index(room, run)
                if not deliveries or self._runtime.now() >= self._stop_at:
                    break
        finally:
            if revived or dropped:
                update(self._store, run, lambda r: _after_slice(r, revived, dropped))
        if revived:
            wake_scheduler(self._deps, [self._channel])
        elif not dropped:
            update(self._store, run, lambda r: r.ended("done", self._runtime.now()))

    def _take_message(
        self, run: Redrive, delivery: QueueDelivery, revived: list[str], dropped: Counter[str]
    ) -> None:
        if (message := QueueMessage.parse(delivery.body)) is None:
            self._set_aside(delivery)
            dropped["unreadable"] += 1
        elif (reminder := self._store.get(Reminder, message.id)) and _died_later(reminder, run):
            return  # its message stays, for another redrive
        elif reminder and self._revive(reminder, message.token):
            revived.append(message.id)
        else:
            dropped["unwanted"] += 1
        self._dlq.delete(delivery)  # The message is deleted only once the table has the decision.

    def _revive(self, before: Reminder, token: str) -> bool:
        now = self._runtime.now()
        try:
            after = update(self._store, before, lambda r: transitions.redrive(r, now, token=token))
        except Deleted:
            return False
        revived = after is not before and after.work_list is WorkList.OPEN
        self._runtime.log("redriven" if revived else "discarded", id=after.id, state=after.state)
        return revived

    def _revive_from_index(self, limit: int, run: Redrive) -> list[str]:
        dead = (each for each in self._dead(run.automatic) if not _died_later(each, run))
        return list(islice((each.id for each in dead if self._revive(each, "")), limit))

    def _sweep(self) -> None:
        """Once nothing dead is still wanted, drop its messages, so that the DLQ alarm can clear."""
        if any(self._dead(automatic=False)):
            return
        while self._runtime.now() < self._stop_at and (deliveries := self._dlq.receive(10)):
            for delivery in deliveries:
                if (message := QueueMessage.parse(delivery.body)) is None:
                    self._set_aside(delivery)
                elif (reminder := self._store.get(Reminder, message.id)) and (
                    transitions.is_owed(reminder, message.token)
                ):
                    continue
                self._dlq.delete(delivery)

    def _set_aside(self, delivery: QueueDelivery) -> None:
        purge_at = keep_until(UnreadableMessage, self._deps.config, self._runtime.now())
        kept = UnreadableMessage(
            id=delivery.id, channel=self._channel, body=delivery.body[:4096], purge_at=purge_at
        )
        with suppress(Conflict):  # set aside before, by a run that died before its delete
            self._store.put(kept)
        self._runtime.log("set-aside", channel=self._channel, message=delivery.id)


def _died_later(reminder: Reminder, run: Redrive) -> bool:
    return reminder.state is State.DEAD and reminder.due_at > (run.dead_by or math.inf)


def _after_slice(run: Redrive, revived: list[str], dropped: Counter[str]) -> Redrive:
    return replace(
        run,
        last_slice=tuple(revived),
        slices=run.slices + 1,
        redriven=run.redriven + len(revived),
        discarded=run.discarded + dropped.total(),
        unreadable=run.unreadable + dropped["unreadable"],
    )
