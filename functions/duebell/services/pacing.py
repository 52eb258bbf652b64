"""One sender's side of the pacer: wait for a slot, and pass on what the provider said."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from duebell.config import ChannelConfig
from duebell.domain.limits import shards_for
from duebell.domain.pacer import PROBE_EVERY_S, Line, Pacer, Slot, first_line, hear
from duebell.domain.record import DAY_S
from duebell.domain.reply import Outcome, Reply
from duebell.ports import Conflict, Gone, Runtime, Store, change

_LOOK_LASTS_S = 0.1  # how old a look at the gate may be when a call starts
_SLOT_LASTS_S = 0.75  # slots used later than this would bunch up above the ceiling
# One item serves 3,000 consistent reads a second, or twice as many that may be a moment old.
_MOST_CONSISTENT_READS = 2000
_MOST_TRIES = 10
_LINE_KEPT_S = 35 * DAY_S  # losing one only sets the rate back to the start of its curve


def read_pacer(store: Store, channel: str, *, consistent: bool = True) -> Pacer:
    return store.get(Pacer, channel, consistent=consistent) or Pacer(id=channel)


def current_rate(store: Store, pacer: Pacer, ceiling: float) -> float:
    return pacer.curve.rate_at(_read_line(store, pacer, 0).busy_s, ceiling)


@dataclass(frozen=True)
class NoSlot:
    until: float
    reason: str


class Pacing:
    _pacer: Pacer

    def __init__(self, store: Store, runtime: Runtime, channel: str, settings: ChannelConfig):
        self._store, self._runtime = store, runtime
        self._channel, self._settings = channel, settings
        self._probe_line: Line | None = None
        self._look()

    def wait_for_slot(self, units: int, give_up_at: float) -> Slot | NoSlot:
        """Returns when a call may start, or at once if that cannot be by `give_up_at`."""
        runtime = self._runtime
        while True:
            if self._look_is_old(1.0):
                self._look()
            pacer, now = self._pacer, runtime.now()
            if pacer.paused:
                return NoSlot(math.inf, "paused")
            if max(now, pacer.gate_until) > give_up_at:
                return NoSlot(pacer.gate_until, "gate-closed" if pacer.gate_until > now else "busy")
            taken = (
                self._take_probe(units, now)
                if pacer.probing
                else self._take_slot(units, now, give_up_at)
            )
            if isinstance(taken, NoSlot):
                return taken
            if taken:
                runtime.sleep(taken.at - runtime.now())
            self._look()
            if taken and self.still_allows(taken):
                return taken

    def still_allows(self, slot: Slot) -> bool:
        if self._look_is_old(_LOOK_LASTS_S):
            self._look()
        now = self._runtime.now()
        return slot.is_good(self._pacer, now) and now < slot.at + _SLOT_LASTS_S

    def report(self, slot: Slot, reply: Reply) -> None:
        now = self._runtime.now()
        if reply.outcome is not Outcome.ACCEPTED:
            self._look()  # another sender may have said it all, and a read is cheaper than a write
        self._pacer = change(self._store, self._pacer, lambda pacer: hear(pacer, slot, reply, now))

    def _take_probe(self, units: int, now: float) -> Slot | None:
        """The one slot of a line with no waiting room, or None after a short sleep."""
        pacer, ceiling = self._pacer, self._settings.rate
        if now < pacer.gate_until:
            self._runtime.sleep(pacer.gate_until - now)
            return None
        # Each sender asks once an interval, and otherwise only watches for the gate to open.
        if self._probe_line is None or self._probe_line.id != pacer.line_id("probe"):
            self._probe_line = Line(id=pacer.line_id("probe"), next_at=0)
        if self._probe_line.next_at < now:
            line = self._store.get(Line, self._probe_line.id) or self._probe_line
            interval_s = max(PROBE_EVERY_S, units / ceiling)
            at, self._probe_line = self._join(
                line, lambda _: interval_s, units, earliest=now, latest=now
            )
            if at is not None:
                return Slot(at, pacer.epoch, ceiling, units, run=None)
        self._runtime.sleep(max(0.04, self._settings.senders / _MOST_CONSISTENT_READS))
        return None

    def _take_slot(self, units: int, now: float, latest: float) -> Slot | NoSlot:
        pacer, ceiling = self._pacer, self._settings.rate
        # A line that few senders share stands empty while they wait in another.
        shards = min(shards_for(ceiling), math.ceil(self._settings.senders / 20))
        at, line = self._join(
            _read_line(self._store, pacer, int(self._runtime.random() * shards)),
            lambda line: units * shards / pacer.curve.rate_at(line.busy_s, ceiling),
            units,
            earliest=max(now, pacer.gate_until),
            latest=latest,
        )
        if at is None:
            return NoSlot(line.next_at, "busy")
        return Slot(at, pacer.epoch, ceiling, units, line.run_before(at, shards, units))

    def _join(
        self,
        line: Line,
        spacing_s: Callable[[Line], float],
        units: int,
        *,
        earliest: float,
        latest: float,
    ) -> tuple[float | None, Line]:
        """The time of the slot that is now ours, or None if none is free by `latest`."""
        for _ in range(_MOST_TRIES):
            interval_s = spacing_s(line)
            try:
                if line.stamp is None or line.next_at < earliest:
                    line = replace(line, purge_at=int(earliest) + _LINE_KEPT_S)
                    return earliest, self._store.put(line.restarted(earliest, interval_s, units))
                if line.next_at > latest:
                    break
                line = self._store.extend(
                    line.id, by_s=interval_s, units=units, earliest=earliest, latest=latest
                )
                return line.next_at - interval_s, line
            except Conflict as conflict:
                line = conflict.current
            except Gone:
                line = replace(line, stamp=None)
        return None, line

    def _look(self) -> None:
        self._looked_at = self._runtime.now()
        consistent = self._settings.rate <= _MOST_CONSISTENT_READS
        self._pacer = read_pacer(self._store, self._channel, consistent=consistent)

    def _look_is_old(self, limit_s: float) -> bool:
        return self._runtime.now() - self._looked_at > limit_s


def _read_line(store: Store, pacer: Pacer, shard: int) -> Line:
    id = pacer.line_id(shard)
    return store.get(Line, id) or first_line(id, pacer)
