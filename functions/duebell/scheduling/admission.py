"""The scheduler's tick: keep a channel's most urgent reminders queued, and no more than that.

A tick holds no state. It works out afresh which reminders should have a message, so ticks can be
missed, repeated or cut short.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from duebell.domain.batching import batched
from duebell.domain.bookkeeping import ADMISSION_LOCK, Lock
from duebell.domain.channels import CHANNELS, Channel
from duebell.domain.limits import (
    LOOK_AHEAD_S,
    QUEUE_HOLDS_S,
    TICK_WRAP_UP_S,
    WOKEN_FOR_S,
    sqs_delay_s,
)
from duebell.domain.metrics import Metric
from duebell.domain.providers.calls import SHORTEST_CALL_S
from duebell.domain.providers.pacer import active_of
from duebell.domain.reminders import transitions
from duebell.domain.reminders.queue_message import QueueMessage
from duebell.domain.reminders.reminder import Reminder, State, WorkList
from duebell.ports import Deleted, Dependencies, update
from duebell.queries import current_rate, read_pacers
from duebell.scheduling import recovery
from duebell.scheduling.backlog import Backlog
from duebell.scheduling.health import report_health
from duebell.scheduling.locks import hold_lock
from duebell.table import WorkEntry

_LOOK_EVERY_S = 0.5
_MAX_CHUNK = 2000


def run_scheduler(deps: Dependencies, woken_for: Channel | None, ends_at: float) -> None:
    runtime, stop_at = deps.runtime, ends_at - TICK_WRAP_UP_S
    if woken_for in CHANNELS:
        return tick(deps, woken_for, runtime.now() + WOKEN_FOR_S, stop_at)
    # Health is reported first, so that a tick that fails or runs long does not blind the alarms.
    try:
        runtime.gather(lambda name: report_health(deps, name), deps.config.channels)
    finally:
        runtime.gather(lambda name: tick(deps, name, runtime.now(), stop_at), CHANNELS)
    return runtime.emit(None, {Metric.TICKS: 1})  # the heartbeat, which no wake-up may fake


def tick(deps: Dependencies, channel: Channel, until: float, stop_at: float) -> None:
    """Looks for work again and again, and for the last time no sooner than `until`."""
    runtime = deps.runtime
    with hold_lock(deps, ADMISSION_LOCK.format(channel), since=until, stop_at=stop_at) as held:
        while held:
            began_at = runtime.now()
            _Tick(deps, channel, stop_at).run()
            if began_at >= until or runtime.now() >= stop_at:
                break
            runtime.sleep(min(until, began_at + _LOOK_EVERY_S) - runtime.now())


class _Tick:
    def __init__(self, deps: Dependencies, channel: Channel, stop_at: float) -> None:
        self._deps, self._channel, self._stop_at = deps, channel, stop_at
        self._runtime = deps.runtime
        # None for a channel that was taken out of the config: what it left behind still expires.
        self._settings = deps.config.channels.get(channel)
        self._pacers = read_pacers(deps.store, channel, self._settings)
        self._active = active_of(self._pacers)
        self._pacer = self._pacers[self._active]

    def run(self) -> None:
        deps, store, now = self._deps, self._deps.store, self._runtime.now()
        waiting = Backlog(store, self._channel, WorkList.OPEN, now + LOOK_AHEAD_S)
        if target_depth := self._target_depth(now):
            self._fill_queue(waiting, target_depth, now)
        for work_list in (Backlog(store, self._channel, WorkList.DEAD, now), waiting):
            for chunk in self._chunks(work_list.overdue(now), _MAX_CHUNK):
                self._read_and_time_out(chunk)
        if self._settings and not self._pacers[0].paused and self._runtime.now() < self._stop_at:
            for pacer in self._pacers:
                recovery.resend_first_rejected(deps, self._channel, pacer)
            recovery.queue_lookups(deps, self._channel)
            recovery.move_to_next_channels(deps, self._channel, self._pacer)

    def _target_depth(self, now: float) -> int:
        """How many reminders the queue should hold."""
        if not self._settings or self._pacers[0].paused:
            return 0
        if self._pacer.gate.until > now + LOOK_AHEAD_S:
            return 0
        # A closed gate needs only enough reminders to probe with.
        if self._pacer.is_long_closed(now):
            return self._settings.senders
        ceiling = self._settings.providers[self._active].rate
        # A learned rate can multiply before the next tick, and the queue must not run dry then.
        rate = min(ceiling, 2 * current_rate(self._deps.store, self._pacer, ceiling))
        if self._settings.providers[self._active].vendor.reports_calls:
            rate = min(rate, self._settings.senders / SHORTEST_CALL_S)
        return math.ceil(rate * QUEUE_HOLDS_S)

    def _fill_queue(self, waiting: Backlog, target_depth: int, now: float) -> None:
        depth = self._deps.queues[self._channel].depth()
        # A chunk is queued in no order, so it holds only a second or two of sending.
        chunk_size = max(10, min(target_depth // 60, _MAX_CHUNK))
        # What is due goes first, or a burst that is still to come could fill an idle queue.
        due: Iterable[WorkEntry] = waiting.live(now, due_by=now)
        if self._pacer.health.problem and self._pacer.is_long_closed(now):
            due = recovery.in_order_for_probes(self._deps, self._channel, due)
        room = self._admit(islice(due, target_depth), target_depth - depth.ready, chunk_size)
        most_urgent = islice(waiting.live(now, due_by=now + LOOK_AHEAD_S), target_depth)
        self._admit((e for e in most_urgent if e.due_at > now), room - depth.delayed, chunk_size)

    def _admit(self, entries: Iterable[WorkEntry], room: int, chunk_size: int) -> int:
        """Queues these reminders, and returns the room that is left in the queue."""
        chunks = self._chunks(entries, chunk_size)
        overdue: list[Reminder] = []
        while room > 0 and (chunk := next(chunks, None)):
            reminders, now = self._read_and_time_out(chunk), self._runtime.now()
            unqueued = [r for r in reminders if transitions.needs_message(r, now)]
            scheduled = [r for r in unqueued if r.state is State.SCHEDULED]
            room -= self._enqueue(self._not_awaiting_an_import(scheduled)[:room])
            overdue += [r for r in unqueued if r.state is State.QUEUED][: _MAX_CHUNK - len(overdue)]
        # An overdue message may only be slow. Room that is left over shows that some are missing.
        return room - self._enqueue(overdue[: max(0, room)])

    def _not_awaiting_an_import(self, reminders: list[Reminder]) -> list[Reminder]:
        if not (ids := sorted({each.import_lock for each in reminders if each.import_lock})):
            return reminders
        locks, now = self._deps.store.get_many(Lock, ids), self._runtime.now()
        held = {id for id, lock in locks.items() if lock.held_until > now}
        return [each for each in reminders if each.import_lock not in held]

    def _read_and_time_out(self, entries: list[WorkEntry]) -> list[Reminder]:
        """Read the reminders, and apply ended leases and passed deadlines."""
        store, now, settings = self._deps.store, self._runtime.now(), self._settings

        def apply_timeouts(reminder: Reminder) -> Reminder:
            idempotent = bool(settings and settings.provider_of(reminder).idempotent)
            return transitions.apply_timeouts(reminder, now, idempotent=idempotent)

        def write(reminder: Reminder) -> Reminder:
            with suppress(Deleted):
                reminder = update(store, reminder, apply_timeouts)
                self._runtime.log("lapsed", id=reminder.id, state=reminder.state)
            return reminder

        ids = [entry.id for entry in entries]
        pages = self._runtime.gather(lambda page: store.get_many(Reminder, page), batched(ids, 100))
        found = {id: reminder for page in pages for id, reminder in page.items()}
        # One that has fallen back is another channel's, whatever the index still says.
        found = {id: r for id, r in found.items() if r.channel == self._channel}
        timed_out = self._runtime.gather(
            write, [r for r in found.values() if apply_timeouts(r) is not r]
        )
        if expired := sum(reminder.state is State.EXPIRED for reminder in timed_out):
            self._runtime.emit(self._channel, {Metric.EXPIRED: expired})
        found |= {reminder.id: reminder for reminder in timed_out}
        return [found[id] for id in dict.fromkeys(ids) if id in found]

    def _enqueue(self, reminders: list[Reminder]) -> int:
        self._runtime.gather(self._enqueue_batch, batched(reminders, 10))
        return len(reminders)

    def _enqueue_batch(self, reminders: list[Reminder]) -> None:
        """Write `queued`, then enqueue: a crash in between is only a lost message."""
        messages: list[tuple[str, int]] = []
        try:
            burst = len(reminders) == 10 and len({r.due_at for r in reminders}) == 1
            messages += filter(None, (self._mark_queued(r, burst) for r in reminders))
        finally:
            if messages:
                self._deps.queues[self._channel].send(messages)

    def _mark_queued(self, reminder: Reminder, burst: bool) -> tuple[str, int] | None:
        now, token = self._runtime.now(), self._runtime.token()
        arrives_at = max(reminder.due_at, self._pacer.gate.until)
        if arrives_at > now + LOOK_AHEAD_S + 1:  # the index was behind
            return None
        with suppress(Deleted):
            reminder = update(
                self._deps.store,
                reminder,
                lambda r: (
                    transitions.admit(r, now, token=token, arrives_at=arrives_at)
                    if r.channel == self._channel
                    else r
                ),
            )
        if reminder.state is not State.QUEUED or reminder.channel != self._channel:
            return None
        return QueueMessage.about(reminder).body, sqs_delay_s(arrives_at - now, burst=burst)

    def _chunks(self, entries: Iterable[WorkEntry], size: int) -> Iterator[list[WorkEntry]]:
        for chunk in batched(entries, size):
            if self._runtime.now() >= self._stop_at:
                return
            yield chunk
