"""How fast a provider may be called. `learning` has the arithmetic."""

from dataclasses import dataclass, replace
from typing import Self

from duebell.domain.providers.allowance import Allowance
from duebell.domain.providers.gate import Gate
from duebell.domain.providers.learning import (
    INITIAL_CURVE,
    MIN_RATE,
    Curve,
    Refusal,
    Run,
    learn,
    slowed,
)
from duebell.domain.record import DAY_S


@dataclass(frozen=True, kw_only=True)
class Rate:
    curve: Curve = INITIAL_CURVE
    # The rate is learned when the gate opens, since only then is the whole wait known.
    refused_run: Run | None = None
    last_wait_s: float = 0  # This is how long the gate was closed for the previous 429.
    run_began_at: float = 0  # The last accepted probe began a run of calls at this time.
    is_slowed: bool = False  # A receipt has cut the rate, and none has said `delivered` since.
    allowance: Allowance | None = None  # What the provider states lowers the ceiling.

    def at(self, busy_s: float, ceiling: float) -> float:
        return self.curve.rate_at(busy_s, self._lowered(ceiling))

    def risks_lockout(self, busy_s: float, ceiling: float) -> bool:
        """Whether a lockout is what holds the rate down, so that a moment's excess is costly."""
        return self.curve.follows_lockout and self.curve.rate_at(busy_s, ceiling) < ceiling

    def told(self, new: Allowance | None, now: float) -> Self:
        """Some providers state their limit only with a 429, so it is kept for a day."""
        old = self.allowance
        if old and now < old.at + DAY_S and not (new and old.gives_way_to(new)):
            return self
        return self if new is old else replace(self, allowance=new)

    def after(self, run: Run | None) -> Self:
        """The gate has ended this run, and the next one counts busy time from zero."""
        return replace(self, curve=self.curve.after(run.busy_s)) if run else self

    def learned(self, gate: Gate, probe_s: float, ceiling: float) -> Self:
        if not self.refused_run:
            return self
        refusal = Refusal(
            self.refused_run, gate.waited_s, self.last_wait_s, probe_s, gate.overshoot_s
        )
        curve = learn(self.curve, refusal, self._lowered(ceiling))
        return replace(self, curve=curve, refused_run=None, last_wait_s=gate.waited_s)

    def slowed(self, refused_rate: float) -> Self:
        return replace(self, curve=slowed(self.curve, refused_rate), is_slowed=True)

    def _lowered(self, ceiling: float) -> float:
        return min(ceiling, max(MIN_RATE, self.allowance.rate)) if self.allowance else ceiling
