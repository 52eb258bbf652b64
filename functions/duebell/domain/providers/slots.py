"""The turns that a provider's senders take, and the counters that hand them out."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from duebell.domain.providers.gate import Gate
from duebell.domain.providers.learning import Run, Stretch
from duebell.domain.record import Record

_IDLE_S = 2.0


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

    @property
    def is_probe(self) -> bool:
        return self.run is None

    def next_free_at(self, now: float) -> float:
        """Where a new counter can start within the ceiling. Later slots may have been used."""
        interval_s = self.units / self.ceiling
        return (self.at if now < self.at + interval_s else now) + interval_s

    def is_good(self, gate: Gate, now: float) -> bool:
        return self.epoch == gate.epoch and now >= gate.until
