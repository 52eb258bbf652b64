"""One sender's side of the pacer: wait for a slot, and pass on what the provider said."""

import math
from dataclasses import dataclass

from duebell.config import ChannelConfig
from duebell.domain.limits import shards_for
from duebell.domain.pacer import PROBE_EVERY_S, Line, Pacer, Slot, hear
from duebell.domain.record import DAY_S
from duebell.domain.reply import Outcome, Reply
from duebell.ports import Conflict, Runtime, Store, change

_LOOK_LASTS_S = 0.1  # how old a look at the gate may be when a call starts
_SLOT_LASTS_S = 1.0  # slots used later than this would bunch up above the ceiling
# One item serves 3,000 consistent reads a second, or twice as many that may be a moment old.
_MOST_CONSISTENT_READS = 2000
_MOST_TRIES = 10


def read_pacer(store: Store, channel: str, *, consistent: bool = True) -> Pacer:
    return store.get(Pacer, channel, consistent=consistent) or Pacer(id=channel)


@dataclass(frozen=True)
class NoSlot:
    until: float
    reason: str


class Pacing:
    _pacer: Pacer

    def __init__(self, store: Store, runtime: Runtime, channel: str, settings: ChannelConfig):
        self._store, self._runtime = store, runtime
        self._channel, self._settings = channel, settings
        self._busy_in_epoch: int | None = None  # we last had to wait, so we likely will again
        self._look()

    def wait_for_slot(self, give_up_at: float) -> Slot | NoSlot:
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
            taken = self._take_probe(now) if pacer.probing else self._take_slot(now, give_up_at)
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

    def _take_probe(self, now: float) -> Slot | None:
        """The one slot of a line with no waiting room, or None after a short sleep."""
        pacer, rate = self._pacer, self._settings.rate
        if now < pacer.gate_until:
            self._runtime.sleep(pacer.gate_until - now)
            return None
        line = f"{self._channel}/{pacer.epoch}/probe"
        at = self._join(line, max(PROBE_EVERY_S, 1 / rate), earliest=now, latest=now)
        if at <= now:
            return Slot(at, pacer.epoch, probe=True, rate=rate)
        self._runtime.sleep(max(0.04, self._settings.senders / _MOST_CONSISTENT_READS))
        return None

    def _take_slot(self, now: float, latest: float) -> Slot | NoSlot:
        pacer, rate = self._pacer, self._settings.rate
        shards = shards_for(self._settings.rate)
        line = f"{self._channel}/{pacer.epoch}/{int(self._runtime.random() * shards)}"
        at = self._join(line, shards / rate, earliest=max(now, pacer.gate_until), latest=latest)
        return Slot(at, pacer.epoch, probe=False, rate=rate) if at <= latest else NoSlot(at, "busy")

    def _join(self, id: str, interval_s: float, *, earliest: float, latest: float) -> float:
        """The line's next free time, which is now ours unless it is after `latest`."""
        likely_busy, self._busy_in_epoch = self._busy_in_epoch == self._pacer.epoch, None
        line = Line(id=id, next_at=earliest) if likely_busy else self._store.get(Line, id)
        for _ in range(_MOST_TRIES):
            try:
                if line is None or line.next_at < earliest:  # idle: start it anew
                    stamp, purge_at = line.stamp if line else None, int(earliest) + 35 * DAY_S
                    next_at = earliest + interval_s
                    self._store.put(Line(id=id, stamp=stamp, purge_at=purge_at, next_at=next_at))
                    return earliest
                if line.next_at > latest:
                    return line.next_at
                line = self._store.extend(id, by_s=interval_s, earliest=earliest, latest=latest)
                self._busy_in_epoch = self._pacer.epoch
                return min(latest, line.next_at - interval_s)
            except Conflict as conflict:
                line = conflict.current
        return latest + interval_s

    def _look(self) -> None:
        self._looked_at = self._runtime.now()
        consistent = self._settings.rate <= _MOST_CONSISTENT_READS
        self._pacer = read_pacer(self._store, self._channel, consistent=consistent)

    def _look_is_old(self, limit_s: float) -> bool:
        return self._runtime.now() - self._looked_at > limit_s
