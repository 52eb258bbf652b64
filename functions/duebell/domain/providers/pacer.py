"""The state that all of a provider's senders share, and how a result moves its gate and rate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.providers.allowance import Allowance
from duebell.domain.providers.gate import Gate
from duebell.domain.providers.health import LOST_REPLIES_TO_STOP, Health
from duebell.domain.providers.provider import Outcome, SendResult
from duebell.domain.providers.rate import Rate
from duebell.domain.providers.slots import Checkpoint, Slot, SlotCounter
from duebell.domain.record import Record

_MAX_ACCOUNT_WAIT_S = 30.0
_MAX_SILENT_WAIT_S = 5.0
_MAX_LOST_WAIT_S = 300.0  # Each probe that gets no answer is one more `unknown`.
_NEWS_TRAVELS_S = 0.1  # to the other senders
# Closed for this long, a provider gives way to its backup. A first wait may be a mere quota.
_DOWN_S, _DOWN_ON_FIRST_CLOSING_S = 20, 60


@dataclass(frozen=True, kw_only=True)
class Pacer(Record):
    """A provider's state. Senders read it before every call, and write it only when it changes."""

    KIND = "pacer"

    paused: bool = False  # The first provider's pacer holds the pause for the whole channel.
    gate: Gate = field(default_factory=Gate)
    rate: Rate = field(default_factory=Rate)
    health: Health = field(default_factory=Health)

    @property
    def is_down(self) -> bool:
        gate = self.gate
        limit_s = _DOWN_S if gate.closings_in_row > 1 else _DOWN_ON_FIRST_CLOSING_S
        has_lasted = self.health.failing_s + gate.wait_s >= limit_s
        return gate.probing and (self.health.stops_everything or has_lasted)

    def is_long_closed(self, now: float) -> bool:
        """Whether it keeps closing for long, so that senders would only hand messages back."""
        repeatedly = self.gate.closings_in_row >= 3 and self.gate.wait_s > 15
        return repeatedly and now < self.gate.until + LOOK_AHEAD_S

    def counter_id(self, name: int | str) -> str:
        return f"{self.id}/{self.gate.epoch}/{name}"

    def first_counter(self, shard: int) -> SlotCounter:
        """A counter that nobody has used. Its run began with the probe that opened the gate."""
        return SlotCounter(
            id=self.counter_id(shard),
            next_at=self.gate.until,
            rested_s=self.gate.waited_s,
            marks=(Checkpoint(self.rate.run_began_at, 0, 0),),
        )


def pacer_id(channel: str, *, is_backup: bool) -> str:
    return f"{channel}/backup" if is_backup else channel


def active_of(pacers: Sequence[Pacer]) -> int:
    """The index of the provider that takes the reminders. `Failover` has the exceptions."""
    if len(pacers) == 1 or not pacers[0].is_down:
        return 0
    return int(not pacers[1].is_down or pacers[1].gate.until < pacers[0].gate.until)


def apply_result(pacer: Pacer, slot: Slot, result: SendResult, now: float) -> Pacer:
    """The pacer after the result of a call made in `slot`; the same object if nothing changes."""
    gate, health = pacer.gate, pacer.health
    # A call made before the gate last closed matters only for its Retry-After.
    if slot.epoch != gate.epoch:
        wait_s = result.retry_after_s if result.is_temporary_refusal else None
        extended = gate.extended(now + wait_s) if wait_s else gate
        return pacer if extended is gate else replace(pacer, gate=extended)
    match result.outcome:
        case Outcome.UNKNOWN:
            return _unanswered(pacer, slot, now)
        case Outcome.ACCOUNT_PROBLEM:
            closed = close_gate(pacer, now, gate.backoff_s(1, _MAX_ACCOUNT_WAIT_S), slot)
            return replace(closed, health=replace(health, problem=result.code))
        case Outcome.THROTTLED | Outcome.UNAVAILABLE:
            wait_s = result.retry_after_s or gate.backoff_s(0.2, _MAX_SILENT_WAIT_S)
            closed = close_gate(pacer, now, wait_s, slot)
            ends_run = result.outcome is Outcome.THROTTLED and slot.run and slot.run.calls
            rate = replace(pacer.rate, refused_run=slot.run) if ends_run else closed.rate
            gate = replace(closed.gate, is_wait_stated=bool(result.retry_after_s))
            return replace(closed, gate=gate, rate=rate)
        case _ if gate.probing:
            return _open(pacer, slot, now)
        case _ if health.lost_in_row:
            return replace(pacer, health=replace(health, lost_in_row=0))
    return pacer


def apply_allowance(pacer: Pacer, slot: Slot, allowance: Allowance | None, now: float) -> Pacer:
    """The pacer after a reply has stated a limit, or none; the same object if nothing changes."""
    if (rate := pacer.rate.told(allowance, now)) is pacer.rate:
        return pacer
    busy_s, calls = (slot.run.busy_s, slot.run.calls) if slot.run else (0, 0)
    before, after = (each.at(busy_s, slot.ceiling) for each in (pacer.rate, rate))
    if not allowance or after >= before:
        return replace(pacer, rate=rate)
    # The limit explains any 429, so there is nothing to learn from that.
    slower = replace(pacer, rate=replace(rate, refused_run=None))
    if pacer.gate.probing:
        return slower
    # Closing voids the slots that were taken at the old rate, and makes up for the calls so far.
    calls_ahead = calls + 1 + before * (now - slot.at + _NEWS_TRAVELS_S)
    return close_gate(slower, now, min(allowance.window_s, calls_ahead / after), slot)


def close_gate(pacer: Pacer, now: float, wait_s: float, slot: Slot | None = None) -> Pacer:
    free_at, run = (slot.next_free_at(now), slot.run) if slot else (now, None)
    # Only a receipt can end a problem that a receipt reported.
    health = pacer.health if pacer.health.trial else replace(pacer.health, problem="")
    gate = pacer.gate.closed(now, wait_s, at_least_until=free_at)
    return replace(pacer, gate=gate, rate=pacer.rate.after(run), health=health)


def _unanswered(pacer: Pacer, slot: Slot, now: float) -> Pacer:
    """A provider that answers nothing must not turn a whole burst into `unknown`s."""
    lost_in_row = pacer.health.lost_in_row + 1
    pacer = replace(pacer, health=replace(pacer.health, lost_in_row=lost_in_row, checked=""))
    if lost_in_row < LOST_REPLIES_TO_STOP:
        return pacer
    return close_gate(pacer, now, pacer.gate.backoff_s(1, _MAX_LOST_WAIT_S), slot)


def _open(pacer: Pacer, probe: Slot, now: float) -> Pacer:
    rate = pacer.rate.learned(pacer.gate, max(0.0, now - probe.at), probe.ceiling)
    interval_s = probe.units / rate.at(0, probe.ceiling)
    second_call_at = max(probe.next_free_at(now), probe.at + interval_s)
    # While the probe was out, nothing else was: that counts as rest, and not as part of the run.
    run_began_at = second_call_at - interval_s
    return replace(
        pacer,
        gate=pacer.gate.opened(second_call_at, rested_s=run_began_at - probe.at),
        rate=replace(rate, run_began_at=run_began_at),
        health=replace(pacer.health, lost_in_row=0, problem=""),
    )
