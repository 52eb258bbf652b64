"""The scheduler's tick: keep a channel's most urgent reminders queued, and no more than that.

A tick holds no state. It works out afresh which reminders should have a message, so ticks can be
missed, repeated or cut short.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from duebell.config import Channel
from duebell.domain import transitions
from duebell.domain.lanes import Entry, Lane
from duebell.domain.limits import LOOK_AHEAD_S, QUEUE_HOLDS_S, sqs_delay_s
from duebell.domain.message import Message
from duebell.domain.reminder import Reminder, State
from duebell.ports import Gone, World, change
from duebell.services.backlog import Backlog
from duebell.services.indexes import batched
from duebell.services.pacing import current_rate, read_pacer
from duebell.services.turns import take_turn

_INDEX_LAG_S = 1.0  # lets the index show what was written just before the tick was woken
_LARGEST_CHUNK = 2000


def tick(world: World, channel: Channel, stop_at: float) -> int:
    """Returns how many reminders it found expired."""
    since = world.runtime.now() + _INDEX_LAG_S
    with take_turn(world, f"admit/{channel}", since=since, stop_at=stop_at) as ours:
        return _Tick(world, channel, stop_at).run() if ours else 0


class _Tick:
    def __init__(self, world: World, channel: Channel, stop_at: float) -> None:
        self._world, self._channel, self._stop_at = world, channel, stop_at
        self._runtime = world.runtime
        # None for a channel that was taken out of the config: what it left behind still expires.
        self._settings = world.config.channels.get(channel)
        self._pacer = read_pacer(world.store, channel)
        self._expired = 0

    def run(self) -> int:
        store, now = self._world.store, self._runtime.now()
        waiting = Backlog(store, self._channel, Lane.OPEN, now + LOOK_AHEAD_S)
        if window := self._window(now):
            self._fill_queue(waiting, window, now)
        for lane in (Backlog(store, self._channel, Lane.DEAD, now), waiting):
            for chunk in self._chunks(lane.overdue(now), _LARGEST_CHUNK):
                self._look_at(chunk)
        return self._expired

    def _window(self, now: float) -> int:
        """How many reminders the queue should hold."""
        if not self._settings or self._pacer.paused or self._pacer.gate_until > now + LOOK_AHEAD_S:
            return 0
        if self._pacer.in_trouble(now):  # enough to probe with
            return self._settings.senders
        ceiling = self._settings.rate
        # A learned rate can multiply before the next tick, and the queue must not run dry then.
        rate = min(ceiling, 2 * current_rate(self._world.store, self._pacer, ceiling))
        return math.ceil(rate * QUEUE_HOLDS_S)

    def _fill_queue(self, waiting: Backlog, window: int, now: float) -> None:
        depth = self._world.queues[self._channel].depth()
        # Writes within a chunk race, so a chunk is a second or two of sending: order holds.
        chunk_size = max(10, min(window // 60, _LARGEST_CHUNK))
        # What is due goes first, or a burst that is still to come could fill an idle queue.
        due = islice(waiting.live(now, due_by=now), window)
        room = self._admit(due, window - depth.ready, chunk_size)
        most_urgent = islice(waiting.live(now, due_by=now + LOOK_AHEAD_S), window)
        self._admit((e for e in most_urgent if e.due_at > now), room - depth.delayed, chunk_size)

    def _admit(self, entries: Iterable[Entry], room: int, chunk_size: int) -> int:
        """Returns the room that is left."""
        chunks = self._chunks(entries, chunk_size)
        overdue: list[Reminder] = []
        while room > 0 and (chunk := next(chunks, None)):
            reminders, now = self._look_at(chunk), self._runtime.now()
            wanting = [r for r in reminders if transitions.needs_message(r, now)]
            room -= self._enqueue([r for r in wanting if r.state is State.SCHEDULED][:room])
            overdue += [r for r in wanting if r.state is State.QUEUED][
                : _LARGEST_CHUNK - len(overdue)
            ]
        # An overdue message may only be slow. Room that is left over shows that some are missing.
        return room - self._enqueue(overdue[: max(0, room)])

    def _look_at(self, entries: list[Entry]) -> list[Reminder]:
        """Read the reminders, and apply ended leases and passed deadlines."""
        store, now = self._world.store, self._runtime.now()
        idempotent = bool(self._settings and self._settings.idempotent)

        def lapse(reminder: Reminder) -> Reminder:
            return transitions.lapse(reminder, now, idempotent=idempotent)

        def write(reminder: Reminder) -> Reminder:
            with suppress(Gone):
                reminder = change(store, reminder, lapse)
                self._runtime.log("lapsed", id=reminder.id, state=reminder.state)
            return reminder

        ids = [entry.id for entry in entries]
        pages = self._runtime.gather(lambda page: store.get_many(Reminder, page), batched(ids, 100))
        found = {id: reminder for page in pages for id, reminder in page.items()}
        # One that has fallen back is another channel's, whatever the index still says.
        found = {id: r for id, r in found.items() if r.channel == self._channel}
        lapsed = self._runtime.gather(write, [r for r in found.values() if lapse(r) is not r])
        self._expired += sum(reminder.state is State.EXPIRED for reminder in lapsed)
        found |= {reminder.id: reminder for reminder in lapsed}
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
                self._world.queues[self._channel].send(messages)

    def _mark_queued(self, reminder: Reminder, burst: bool) -> tuple[str, int] | None:
        now, token = self._runtime.now(), self._runtime.token()
        arrives_at = max(reminder.due_at, self._pacer.gate_until)
        if arrives_at > now + LOOK_AHEAD_S + 1:  # the index was behind
            return None
        with suppress(Gone):
            reminder = change(
                self._world.store,
                reminder,
                lambda r: (
                    transitions.admit(r, now, token=token, arrives_at=arrives_at)
                    if r.channel == self._channel
                    else r
                ),
            )
        if reminder.state is not State.QUEUED or reminder.channel != self._channel:
            return None
        return Message.about(reminder).body, sqs_delay_s(arrives_at - now, burst=burst)

    def _chunks(self, entries: Iterable[Entry], size: int) -> Iterator[list[Entry]]:
        for chunk in batched(entries, size):
            if self._runtime.now() >= self._stop_at:
                return
            yield chunk
