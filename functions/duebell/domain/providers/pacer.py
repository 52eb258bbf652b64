"""The state that all of a channel's senders share, and what each call's result does to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.providers.learning import INITIAL_CURVE, Curve, Refusal, Run, Stretch, learn
from duebell.domain.providers.provider import Outcome, SendResult
from duebell.domain.record import Record

PROBE_EVERY_S = 2.0  # while nobody has heard back from the last probe
MAX_ACCOUNT_WAIT_S = 30.0
MAX_SILENT_WAIT_S = 5.0
LOST_REPLIES_TO_CLOSE = 5
MAX_LOST_WAIT_S = 60.0
# Refusals come several at once. Closing a little longer than asked covers the rest of them, so
# that one write serves for all.
GATE_MARGIN_S = 0.03
_IDLE_S = 2.0
# Closed for this long, a provider gives way to its backup. A first wait may be a mere quota.
_DOWN_S, _DOWN_ON_FIRST_CLOSING_S = 20, 60

TroubleKind = Literal["throttled", "unreachable", "no-answer", "account", "rejecting"]


@dataclass(frozen=True, kw_only=True)
class Rejections:
    """The messages that a provider has rejected since its last success."""

    since: float
    last_at: float = 0
    count: int = 0
    code: str = ""  # the latest
    # The ids with that code, by address checksum.
    reminders: dict[str, str] = field(default_factory=dict)
    by_receipt: bool = False


@dataclass(frozen=True, kw_only=True)
class Pacer(Record):
    """A provider's state. Senders read it before every call, and write it only when it changes."""

    KIND = "pacer"

    paused: bool = False  # The first provider's pacer holds the pause for the whole channel.
    gate_until: float = 0
    epoch: int = 0  # counts the gate's closings; a slot is good only in its own epoch
    probing: bool = False  # one request goes first; the rest follow once it is taken
    probe_at: float = 0  # The last accepted probe began a run of calls at this time.
    closings_in_row: int = 0
    lost_in_row: int = 0
    refused_at: float = 0
    problem: str = ""  # the code of the account problem that stops the provider

    # The module `trouble` interprets the following.
    trouble: TroubleKind | None = None
    code: str = ""
    trouble_since: float = 0
    trouble_at: float = 0  # The trouble last showed at this time.
    failing_s: float = 0  # Calls have shown the trouble for this long, with the gate closed.
    rejections: Rejections | None = None
    # These reminders were rejected before it was clear that the provider rejects everything.
    to_resend: tuple[str, ...] = ()
    mended_at: float = 0  # when a send last ended an account problem
    awaits_receipt: bool = False  # an accepted call does not end this trouble
    trial_at: float = 0  # This is the time of the first probe that no receipt has refused.
    receipt_lag_s: float = 0  # The latest receipt that refused a call took this long to come.
    is_slowed: bool = False  # A receipt has cut the rate, and none has said `delivered` since.
    expired: int = 0  # This many reminders have expired since the last success.
    expired_at: float = 0

    curve: Curve = INITIAL_CURVE
    # The rate is learned when the gate opens, since only then is the whole wait known.
    refused_run: Run | None = None
    waited_s: float = 0  # This is how long the gate has been closed, or was closed the last time.
    last_wait_s: float = 0  # This is how long the gate was closed for the previous 429.

    def counter_id(self, name: int | str) -> str:
        return f"{self.id}/{self.epoch}/{name}"

    @property
    def is_down(self) -> bool:
        if self.problem or self.awaits_receipt or self.lost_in_row >= LOST_REPLIES_TO_CLOSE:
            return self.probing
        closed_s = self.failing_s + self.gate_until - self.refused_at
        return self.probing and closed_s >= (
            _DOWN_S if self.closings_in_row > 1 else _DOWN_ON_FIRST_CLOSING_S
        )

    def is_long_closed(self, now: float) -> bool:
        """Whether it keeps closing for long, so that senders would only hand messages back."""
        repeatedly = self.closings_in_row >= 3 and self.gate_until - self.refused_at > 15
        return repeatedly and now < self.gate_until + LOOK_AHEAD_S


def pacer_id(channel: str, *, is_backup: bool) -> str:
    return f"{channel}/backup" if is_backup else channel


def active_of(pacers: Sequence[Pacer]) -> int:
    """The index of the provider that takes the reminders. `Failover` has the exceptions."""
    if len(pacers) == 1 or not pacers[0].is_down:
        return 0
    return int(not pacers[1].is_down or pacers[1].gate_until < pacers[0].gate_until)


class Checkpoint(NamedTuple):
    at: float
    slots: int
    busy_s: float


@dataclass(frozen=True, kw_only=True)
class SlotCounter(Record):
    """The next free slot (GCRA). Each epoch has new counters, which is what voids old slots."""

    KIND = "line"

    next_at: float
    busy_s: float = 0  # the slots that somebody had to wait for, added up
    # The current run: the units sent since the counter was last idle.
    slots: int = 1
    rested_s: float = 0  # The counter was idle for this long before the current run.
    # The run's start, and the last few times that a sender found nobody waiting.
    marks: tuple[Checkpoint, ...] = ()

    def restarted(self, at: float, interval_s: float, units: int) -> Self:
        """Returns the counter after a sender that found nobody waiting took a slot at `at`."""
        counter = replace(self, next_at=at + interval_s, slots=self.slots + units)
        if (idle_s := at - self.next_at) >= _IDLE_S or not self.marks:
            return replace(
                counter, slots=units, rested_s=idle_s, marks=(Checkpoint(at, 0, self.busy_s),)
            )
        start, *recent = self.marks
        if len(recent) > 1 and at - recent[-2].at < 1:
            recent.pop()
        return replace(
            counter, marks=(start, *recent[-3:], Checkpoint(at, self.slots, self.busy_s))
        )

    def run_before(self, at: float, shards: int, units: int) -> Run:
        """What led up to this counter's latest slot, over all of a channel's counters."""
        whole, *recent = (
            Stretch((self.slots - units - mark.slots) * shards, max(0.0, at - mark.at))
            for mark in self.marks
        )
        return Run(
            calls=whole.calls,
            seconds=whole.seconds,
            recent=tuple(recent),
            rested_s=self.rested_s,
            busy_s=max(0.0, self.busy_s - (self.next_at - at)),
            paced_s=self.busy_s - self.marks[max(0, len(self.marks) - 2)].busy_s,
        )


@dataclass(frozen=True)
class Slot:
    at: float
    epoch: int
    ceiling: float
    units: int  # such as SMS segments
    run: Run | None  # None for a probe

    def next_free_at(self, now: float) -> float:
        """Where a new counter can start within the ceiling. Later slots may have been used."""
        interval_s = self.units / self.ceiling
        return (self.at if now < self.at + interval_s else now) + interval_s

    def is_good(self, pacer: Pacer, now: float) -> bool:
        return self.epoch == pacer.epoch and now >= pacer.gate_until


def first_counter(id: str, pacer: Pacer) -> SlotCounter:
    """A counter that nobody has used. Its run began with the probe that opened the gate."""
    return SlotCounter(
        id=id,
        next_at=pacer.gate_until,
        rested_s=pacer.waited_s,
        marks=(Checkpoint(pacer.probe_at, 0, 0),),
    )


def apply_result(pacer: Pacer, slot: Slot, result: SendResult, now: float) -> Pacer:
    """The pacer after the result of a call made in `slot`; the same object if nothing changes."""
    # A call made before the gate last closed matters only for its Retry-After.
    if slot.epoch != pacer.epoch:
        until = now + (result.retry_after_s or 0)
        extends = result.is_temporary_refusal and result.retry_after_s and until > pacer.gate_until
        return replace(pacer, gate_until=until + GATE_MARGIN_S) if extends else pacer
    match result.outcome:
        case Outcome.UNKNOWN:
            return _unanswered(pacer, slot, now)
        case Outcome.ACCOUNT_PROBLEM:
            wait_s = _backoff_s(1, pacer.closings_in_row, MAX_ACCOUNT_WAIT_S)
            return replace(close_gate(pacer, now, wait_s, slot), problem=result.code)
        case Outcome.THROTTLED | Outcome.UNAVAILABLE:
            silent_wait_s = _backoff_s(0.2, pacer.closings_in_row, MAX_SILENT_WAIT_S)
            closed = close_gate(pacer, now, result.retry_after_s or silent_wait_s, slot)
            teaches = result.outcome is Outcome.THROTTLED and slot.run and slot.run.calls
            return replace(closed, refused_run=slot.run, curve=pacer.curve) if teaches else closed
        case _ if pacer.probing:
            return _open(pacer, slot, now)
        case _:
            return replace(pacer, lost_in_row=0) if pacer.lost_in_row else pacer


def _unanswered(pacer: Pacer, slot: Slot, now: float) -> Pacer:
    """A provider that answers nothing must not turn a whole burst into `unknown`s."""
    pacer = replace(pacer, lost_in_row=pacer.lost_in_row + 1)
    if pacer.lost_in_row < LOST_REPLIES_TO_CLOSE:
        return pacer
    return close_gate(pacer, now, _backoff_s(1, pacer.closings_in_row, MAX_LOST_WAIT_S), slot)


def close_gate(pacer: Pacer, now: float, wait_s: float, slot: Slot | None = None) -> Pacer:
    free_at, run = (slot.next_free_at(now), slot.run) if slot else (now, None)
    return replace(
        pacer,
        gate_until=max(pacer.gate_until, now + wait_s + GATE_MARGIN_S, free_at),
        epoch=pacer.epoch + 1,
        probing=True,
        closings_in_row=pacer.closings_in_row + 1,
        refused_at=now,
        problem=pacer.problem if pacer.awaits_receipt else "",
        waited_s=wait_s + (pacer.waited_s if pacer.probing else 0),
        # New counters count busy time from zero.
        curve=pacer.curve.after(run.busy_s) if run else pacer.curve,
    )


def _open(pacer: Pacer, probe: Slot, now: float) -> Pacer:
    curve, last_wait_s = pacer.curve, pacer.last_wait_s
    if run := pacer.refused_run:
        refusal = Refusal(run, pacer.waited_s, last_wait_s, probe_s=max(0.0, now - probe.at))
        curve, last_wait_s = learn(curve, refusal, probe.ceiling), pacer.waited_s
    interval_s = probe.units / curve.rate_at(0, probe.ceiling)
    second_call_at = max(probe.next_free_at(now), probe.at + interval_s)
    # While the probe was out, nothing else was: that counts as rest, and not as part of the run.
    run_began_at = second_call_at - interval_s
    return replace(
        pacer,
        gate_until=max(pacer.gate_until, second_call_at),
        probing=False,
        probe_at=run_began_at,
        waited_s=pacer.waited_s + run_began_at - probe.at,
        closings_in_row=0,
        lost_in_row=0,
        problem="",
        curve=curve,
        refused_run=None,
        last_wait_s=last_wait_s,
    )


def _backoff_s(first_s: float, times: int, longest_s: float) -> float:
    return min(first_s * 2.0 ** min(times, 16), longest_s)
