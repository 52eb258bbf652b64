"""One sender's side of the pacer: wait for a slot, and pass on what the provider said."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from duebell.domain.channels import Channel
from duebell.domain.limits import CALL_LIMIT_S, shards_for
from duebell.domain.providers.health import KnownCall
from duebell.domain.providers.pacer import Pacer, apply_allowance, pacer_id
from duebell.domain.providers.probes import Probe, after_check, choose_probe
from duebell.domain.providers.provider import Outcome, SendResult
from duebell.domain.providers.slots import Slot, SlotCounter
from duebell.domain.providers.trouble import SendRequest, after_call, judge
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Bound, Conflict, Deleted, Dependencies, update
from duebell.queries import read_counter, read_pacer
from duebell.table import keep_until

_PROBE_EVERY_S = 2.0  # while nobody has heard back from the last probe
_MAX_PACER_AGE_S = 0.1  # how old our copy of the pacer may be when a call starts
_MAX_SLOT_AGE_S = 0.75  # slots used later than this would bunch up above the ceiling
_STRICT_SLOT_AGE_S = 0.15  # and later than this, above a rate that is close to a lockout
# One item serves 3,000 consistent reads a second, or twice as many that may be a moment old.
_MAX_CONSISTENT_READS = 2000
_MAX_TRIES = 10


@dataclass(frozen=True)
class NoSlot:
    until: float
    reason: str


class Pacing:
    _pacer: Pacer
    _is_paused: bool

    def __init__(self, deps: Dependencies, channel: Channel, *, is_backup: bool) -> None:
        self._config, self._store, self._runtime = deps.config, deps.store, deps.runtime
        self._channel, self.is_backup = channel, is_backup
        self._settings = deps.config.channels[channel].providers[is_backup]
        self._probe_counter: SlotCounter | None = None
        self._refreshed_at = -math.inf
        self._strict_age_s = _STRICT_SLOT_AGE_S
        # For each counter, this has the time of our last reservation and the counter as it then
        # was.
        self._last_reserved: dict[str, tuple[float, SlotCounter]] = {}

    @property
    def is_down(self) -> bool:
        return self._recent_pacer().is_down

    @property
    def gate_until(self) -> float:
        return self._recent_pacer().gate.until

    @property
    def known_call(self) -> KnownCall | None:
        return self._recent_pacer().health.known_call

    def choose_probe(self, reminder: Reminder, *, has_alternative: bool) -> Probe | None:
        pacer, can_check = self._recent_pacer(), self._settings.has_lookup
        return choose_probe(pacer, reminder, can_check=can_check, has_alternative=has_alternative)

    def wait_for_slot(self, units: int, give_up_at: float) -> Slot | NoSlot:
        """Returns when a call may start, or at once if that cannot be by `give_up_at`."""
        runtime = self._runtime
        while True:
            pacer, now = self._recent_pacer(), runtime.now()
            if self._is_paused:
                return NoSlot(math.inf, "paused")
            if max(now, pacer.gate.until) > give_up_at:
                return NoSlot(pacer.gate.until, "gate-closed" if pacer.gate.until > now else "busy")
            taken = (
                self._take_probe(units, now)
                if pacer.gate.probing
                else self._take_slot(units, now, give_up_at)
            )
            if isinstance(taken, NoSlot):
                return taken
            if taken:
                runtime.sleep(taken.at - runtime.now())
                if self.still_allows(taken):
                    return taken
            self._refresh()

    def still_allows(self, slot: Slot) -> bool:
        if self._is_older_than(_MAX_PACER_AGE_S):
            self._refresh()
        now = self._runtime.now()
        is_good = slot.is_good(self._pacer.gate, now) and not self._is_paused
        age_s = now - slot.at
        # A probe has no run: it goes alone, and so cannot bunch up with anything.
        is_risky = slot.run and self._pacer.rate.risks_lockout(slot.run.busy_s, slot.ceiling)
        if is_good and is_risky and age_s >= self._strict_age_s:
            self._strict_age_s *= 2  # A sender that is always slow must still get its turn.
            return False
        return is_good and age_s < _MAX_SLOT_AGE_S

    def renew(self, slot: Slot, give_up_at: float) -> Slot | None:
        """Returns another slot in place of one that has only grown old, if there is one in time."""
        if not slot.is_good(self._pacer.gate, self._runtime.now()):
            return None
        renewed = self.wait_for_slot(slot.units, give_up_at)
        return renewed if isinstance(renewed, Slot) else None

    def may_look_up(self, give_up_at: float) -> bool:
        """A lookup takes a slot. It is never the probe, since its answer says nothing of sends."""
        pacer, now = self._recent_pacer(), self._runtime.now()
        if pacer.gate.probing:
            is_asked_to_wait = (
                pacer.health.kind in ("throttled", "unreachable") and now < pacer.gate.until
            )
            return now < give_up_at and not is_asked_to_wait
        return isinstance(self.wait_for_slot(1, give_up_at), Slot)

    def report(self, slot: Slot, call: SendRequest, result: SendResult) -> SendResult:
        """Returns what the result means, given the provider's other results."""
        now = self._runtime.now()
        if result.outcome is not Outcome.ACCEPTED:
            self._refresh()  # another sender may have recorded it, and a read costs less

        def record(pacer: Pacer) -> Pacer:
            pacer = after_call(pacer, slot, call, result, now)
            return apply_allowance(pacer, slot, result.allowance, now)

        self._pacer = update(self._store, self._pacer, record)
        return judge(self._pacer.health, call, result)

    def report_check(self, slot: Slot, *, has_answered: bool) -> None:
        check = partial(after_check, slot=slot, now=self._runtime.now(), has_answered=has_answered)
        self._pacer = update(self._store, self._pacer, check)

    def report_lookup(self, *, is_blind: bool) -> None:
        def record(pacer: Pacer) -> Pacer:
            health = replace(pacer.health, is_lookup_blind=is_blind)
            return pacer if health == pacer.health else replace(pacer, health=health)

        self._pacer = update(self._store, self._pacer, record)

    def _take_probe(self, units: int, now: float) -> Slot | None:
        """The slot of the one call that goes first, or None after a short sleep."""
        pacer, ceiling = self._pacer, self._settings.rate
        if now < pacer.gate.until:
            self._runtime.sleep(pacer.gate.until - now)
            return None
        # Each sender asks once an interval, and otherwise only watches for the gate to open.
        if self._probe_counter is None or self._probe_counter.id != pacer.counter_id("probe"):
            self._probe_counter = SlotCounter(id=pacer.counter_id("probe"), next_at=0)
        if self._probe_counter.next_at < now:
            counter = self._store.get(SlotCounter, self._probe_counter.id) or self._probe_counter
            # Each probe that gets no answer is one more `unknown`.
            interval_s = CALL_LIMIT_S if pacer.health.kind == "no-answer" else _PROBE_EVERY_S
            interval_s = max(interval_s, units / ceiling)
            at, self._probe_counter = self._reserve(
                counter, lambda _: interval_s, units, earliest=now, latest=now
            )
            if at is not None:
                return Slot(at, pacer.gate.epoch, ceiling, units, run=None)
        self._runtime.sleep(max(0.04, self._settings.senders / _MAX_CONSISTENT_READS))
        return None

    def _take_slot(self, units: int, now: float, latest: float) -> Slot | NoSlot:
        pacer, ceiling = self._pacer, self._settings.rate
        # A counter that few senders share stands idle while they wait in another.
        shards = min(shards_for(ceiling), math.ceil(self._settings.senders / 20))
        at, counter = self._reserve(
            self._counter(int(self._runtime.random() * shards), now),
            lambda counter: units * shards / pacer.rate.at(counter.busy_s, ceiling),
            units,
            earliest=max(now, pacer.gate.until),
            latest=latest,
        )
        if at is None:
            return NoSlot(counter.next_at, "busy")
        self._last_reserved = {counter.id: (now, counter)} if at > now else {}
        return Slot(at, pacer.gate.epoch, ceiling, units, counter.run_before(at, shards, units))

    def _counter(self, shard: int, now: float) -> SlotCounter:
        """If we had to wait last time, the wait is likely the same, which saves a read."""
        if not (last := self._last_reserved.pop(self._pacer.counter_id(shard), None)):
            return read_counter(self._store, self._pacer, shard)
        reserved_at, counter = last
        since_s = now - reserved_at
        return replace(counter, next_at=counter.next_at + since_s, busy_s=counter.busy_s + since_s)

    def _reserve(
        self,
        counter: SlotCounter,
        spacing_s: Callable[[SlotCounter], float],
        units: int,
        *,
        earliest: float,
        latest: float,
    ) -> tuple[float | None, SlotCounter]:
        """The time of the slot that is now ours, or None if none is free by `latest`."""
        for _ in range(_MAX_TRIES):
            interval_s = spacing_s(counter)
            try:
                if counter.etag is None or counter.next_at < earliest:
                    counter = replace(
                        counter, purge_at=keep_until(SlotCounter, self._config, earliest)
                    )
                    return earliest, self._store.put(counter.restarted(earliest, interval_s, units))
                if counter.next_at > latest:
                    break
                slot = {"next_at": interval_s, "busy_s": interval_s, "slots": units}
                bound = Bound("next_at", earliest, latest)
                counter = self._store.add(SlotCounter, counter.id, slot, bound=bound)
                return counter.next_at - interval_s, counter
            except Conflict as conflict:
                counter = conflict.current
            except Deleted:
                counter = replace(counter, etag=None)
        return None, counter

    def _refresh(self) -> None:
        asked_at, consistent = self._runtime.now(), self._settings.rate <= _MAX_CONSISTENT_READS
        first = read_pacer(self._store, self._channel, consistent=consistent)
        self._is_paused = first.paused  # the first provider's pacer holds the channel's pause
        id = pacer_id(self._channel, is_backup=self.is_backup)
        self._pacer = (
            read_pacer(self._store, id, consistent=consistent) if self.is_backup else first
        )
        # This is set last, so that a read that failed does not pass for a fresh one.
        self._refreshed_at = asked_at

    def _recent_pacer(self) -> Pacer:
        if self._is_older_than(1.0):
            self._refresh()
        return self._pacer

    def _is_older_than(self, limit_s: float) -> bool:
        return self._runtime.now() - self._refreshed_at > limit_s
