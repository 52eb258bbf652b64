"""The state that all of a channel's senders share, and what each reply does to it."""

from dataclasses import dataclass, replace

from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.record import Record
from duebell.domain.reply import Outcome, Reply

PROBE_EVERY_S = 2.0  # while nobody has heard back from the last probe
LONGEST_ACCOUNT_WAIT_S = 30.0
LONGEST_SILENT_WAIT_S = 5.0
LOST_REPLIES_TO_CLOSE = 5
LONGEST_LOST_WAIT_S = 60.0
# Refusals come in volleys. Closing a little longer than asked covers the rest of the volley, so
# that one write serves for all.
VOLLEY_S = 0.03


@dataclass(frozen=True, kw_only=True)
class Pacer(Record):
    """Read before every call, and written only when something goes wrong or right again."""

    KIND = "pacer"

    paused: bool = False
    gate_until: float = 0
    epoch: int = 0  # counts the gate's closings; a slot is good only in its own epoch
    probing: bool = False  # one request goes first; the rest follow once it is taken
    closings_in_row: int = 0
    lost_in_row: int = 0
    refused_at: float = 0
    problem: str = ""  # the code of the account problem that stops the channel

    def in_trouble(self, now: float) -> bool:
        """Shut for long spells, again and again: a full queue would only be handed back."""
        long_spells = self.closings_in_row >= 3 and self.gate_until - self.refused_at > 15
        return long_spells and now < self.gate_until + LOOK_AHEAD_S


@dataclass(frozen=True, kw_only=True)
class Line(Record):
    """The next free slot (GCRA). Each epoch has new lines, which is what voids old slots."""

    KIND = "line"

    next_at: float


@dataclass(frozen=True)
class Slot:
    at: float
    epoch: int
    probe: bool
    rate: float

    def next_free_at(self, now: float) -> float:
        """Where a new line can start and keep the rate. Later slots may have been used by now."""
        return (self.at if now < self.at + 1 / self.rate else now) + 1 / self.rate

    def is_good(self, pacer: Pacer, now: float) -> bool:
        return self.epoch == pacer.epoch and now >= pacer.gate_until and not pacer.paused


def hear(pacer: Pacer, slot: Slot, reply: Reply, now: float) -> Pacer:
    """The pacer after the reply to a call made in `slot`; the same object if nothing changes."""
    match reply.outcome:
        case Outcome.ACCEPTED | Outcome.REJECTED:
            return _answered(pacer, slot, now)
        case Outcome.UNKNOWN:
            return _unanswered(pacer, slot, now)
        case Outcome.ACCOUNT_PROBLEM:
            wait_s = _doubled(1, pacer.closings_in_row, LONGEST_ACCOUNT_WAIT_S)
            return _close(pacer, slot, now, wait_s, problem=reply.code)
        case Outcome.THROTTLED | Outcome.UNAVAILABLE:
            if reply.retry_after_s:
                return _close(pacer, slot, now, reply.retry_after_s)
            if slot.epoch != pacer.epoch:
                return pacer
            wait_s = _doubled(0.2, pacer.closings_in_row, LONGEST_SILENT_WAIT_S)
            return _close(pacer, slot, now, wait_s)


def _answered(pacer: Pacer, slot: Slot, now: float) -> Pacer:
    if slot.epoch != pacer.epoch:
        return pacer
    if pacer.probing:
        opens_at = max(pacer.gate_until, slot.next_free_at(now))
        return replace(
            pacer, probing=False, closings_in_row=0, lost_in_row=0, problem="", gate_until=opens_at
        )
    return replace(pacer, lost_in_row=0) if pacer.lost_in_row else pacer


def _unanswered(pacer: Pacer, slot: Slot, now: float) -> Pacer:
    """A provider that answers nothing must not turn a whole burst into `unknown`s."""
    if slot.epoch != pacer.epoch:
        return pacer
    pacer = replace(pacer, lost_in_row=pacer.lost_in_row + 1)
    if pacer.lost_in_row < LOST_REPLIES_TO_CLOSE:
        return pacer
    return _close(pacer, slot, now, _doubled(1, pacer.closings_in_row, LONGEST_LOST_WAIT_S))


def _close(pacer: Pacer, slot: Slot, now: float, wait_s: float, problem: str = "") -> Pacer:
    until = max(now + wait_s, slot.next_free_at(now))
    if slot.epoch != pacer.epoch:  # sent before the gate last closed: old news, but for its wait
        return pacer if until <= pacer.gate_until else replace(pacer, gate_until=until + VOLLEY_S)
    return replace(
        pacer,
        gate_until=max(pacer.gate_until, until + VOLLEY_S),
        epoch=pacer.epoch + 1,
        probing=True,
        closings_in_row=pacer.closings_in_row + 1,
        refused_at=now,
        problem=problem,
    )


def _doubled(first_s: float, times: int, longest_s: float) -> float:
    return min(first_s * 2.0 ** min(times, 16), longest_s)
