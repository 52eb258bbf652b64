"""Finds the rate that a provider really allows, from the runs of calls that end in a 429.

A refused run bounds the limit from both sides. If the provider keeps a token bucket, the run spent
a second's savings as well as the refill: that gives the lower bound. If it counts per window, the
last second's calls were just one window: that gives the upper. The next rate lies between the two,
is held, and then climbs until it is refused again. The more a refusal costs, and the longer a limit
has stood, the lower the rate and the longer the hold.

The constants were tuned over generated quotas: `python -m benchmarks.quotas`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

MIN_RATE = 0.01

_WINDOW_S = 1.0  # the usual window, and the usual savings of a bucket
_MARGIN = 0.98
_COSTLY_MARGIN = 0.035
_DEEPEST_CUT = 0.1
_STEP_UP = 0.86  # how far to go from the lower bound to the upper
_STEP_UP_DECAY = 0.6  # and how much less after each further rate that did not last
_SAME_LIMIT = 0.35  # two lower bounds this close show one limit
_PASSED = 1.03  # a bucket can hide a rate that is too high, until the climb begins
_HOLD_S = 5.0
_HOLD_PER_COST = 20.0
_MAX_HOLD_S = 120.0
_CLIMB_S = 6.0
_BLIND_CUT, _BLIND_RISE = 0.6, 1.2
_CHEAP_S = 9.5  # a wait that is worth having twice, to be sure
_LONG_S = 3.0  # for a wait, or for a clean run


@dataclass(frozen=True, kw_only=True)
class Curve:
    """The rate over *busy* time, so that an idle night is not taken for a night without 429s."""

    rate: float
    hold_s: float
    lower_bound: float = 0
    proven: float = 0  # a rate that lasted a whole hold, to fall back on if this one does not
    misses: int = 0  # rates in a row that did not
    stood_s: float = 0  # how long this limit had stood when the curve began
    best: float = 0  # the most that has lasted, lately

    def rate_at(self, busy_s: float, ceiling: float) -> float:
        doubles_in_s = max(_CLIMB_S, _CLIMB_S / self.rate)
        return min(ceiling, self.rate * (1 + (max(0.0, busy_s - self.hold_s) / doubles_in_s) ** 3))

    def after(self, busy_s: float) -> "Curve":
        """The rest of this curve."""
        return replace(self, hold_s=self.hold_s - busy_s, stood_s=self.stood_s + busy_s)


# Until a provider refuses, the ceiling is the rate.
INITIAL_CURVE = Curve(rate=1e6, hold_s=1e12)


class Stretch(NamedTuple):
    calls: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Run:
    """The unbroken stretch of calls before a refused one."""

    calls: int
    seconds: float
    rested_s: float  # the pause before it
    busy_s: float  # where on the curve it ended
    paced_s: float  # for how long, up to its end, the curve set the speed and nothing else
    recent: tuple[Stretch, ...] = ()  # later parts of it: it is slower while senders start up


def is_outage(curve: Curve, run: Run, wait_s: float, last_wait_s: float, ceiling: float) -> bool:
    """Whether a refusal at a steady rate is best taken to say nothing about the quota."""
    rate = curve.rate_at(run.busy_s, ceiling)
    long_s = max(_LONG_S, _LONG_S / rate)
    if curve.rate_at(run.busy_s - 2 * long_s, ceiling) != rate:
        return False
    # Early in a burst, an outage looks just like a tiny quota. Only a quota refuses again.
    is_first = not last_wait_s or run.rested_s > last_wait_s + _MAX_HOLD_S
    if is_first and (wait_s < _CHEAP_S or run.seconds < _WINDOW_S):
        return True
    is_rare = last_wait_s < long_s or run.seconds > 10 * wait_s
    return wait_s >= long_s and run.seconds >= long_s and is_rare


def learn(curve: Curve, run: Run, wait_s: float, ceiling: float) -> Curve:
    refused_rate = curve.rate_at(run.busy_s, ceiling)
    lasted = run.busy_s > curve.hold_s and refused_rate >= min(ceiling, _PASSED * curve.rate)
    lower, upper = _bounds(curve, run, ceiling)
    # The time that the refusal lost: a second's wait only refills the bucket.
    cost_s = max(0.0, wait_s - max(_WINDOW_S, 1 / max(lower, MIN_RATE)))
    # The count of calls is a few out, which is worth allowing for where a second 429 is dear.
    lower *= _MARGIN - _COSTLY_MARGIN * min(1.0, cost_s / 5)
    lower = max(lower, min(curve.rate, ceiling) if lasted else curve.proven)
    lower = max(MIN_RATE, min(lower, 0.995 * refused_rate))
    upper = max(lower, min(upper, refused_rate) * _MARGIN)

    if lasted or run.seconds < 1.3 * _WINDOW_S:
        step_up = _STEP_UP / (1 + cost_s / 30)
    else:  # a window would have refused a steady rate sooner, so the lower bound is the likelier
        step_up = 0.6 / (1 + cost_s / 3) ** 2
    misses = 0 if lasted else curve.misses + 1
    rate = lower + step_up * _STEP_UP_DECAY ** max(0, misses - 1) * (upper - lower)

    same_limit = abs(lower - curve.lower_bound) < _SAME_LIMIT * lower
    stood_s = curve.stood_s + run.busy_s if same_limit else 0
    best = max(0.98 * curve.best, lower if run.seconds > _HOLD_S else 0)
    # Far below what used to work, a neighbour is likelier than a new quota: look up more often.
    patience_s = stood_s / 3 if rate < 0.7 * best else 2 * stood_s
    hold_s = max(_HOLD_S, _HOLD_S / rate) + _HOLD_PER_COST * cost_s
    hold_s = max(hold_s, min(patience_s, _MAX_HOLD_S * (1 + cost_s)))
    proven = lower if lasted else 0
    return Curve(
        rate=rate,
        hold_s=hold_s,
        lower_bound=lower,
        proven=proven,
        misses=misses,
        stood_s=stood_s,
        best=best,
    )


def slowed(curve: Curve, refused_rate: float) -> Curve:
    """A receipt says "too fast". It comes late, and so shows nothing of where the limit is."""
    rate = max(MIN_RATE, min(_BLIND_CUT * refused_rate, _BLIND_RISE * curve.rate))
    return Curve(rate=rate, hold_s=_MAX_HOLD_S)


def _bounds(curve: Curve, run: Run, ceiling: float) -> tuple[float, float]:
    saved_s = max(0.1, min(_WINDOW_S, run.rested_s))
    lower = run.calls / (run.seconds + saved_s)
    upper = run.calls / max(run.seconds, min(_WINDOW_S, run.seconds + saved_s))
    for calls, seconds in run.recent:
        lower = max(lower, calls / (seconds + _WINDOW_S))
        upper = max(upper, calls / max(seconds, _WINDOW_S))
    if run.paced_s < 0.8 * min(run.seconds, _WINDOW_S):
        return lower, upper
    refused_rate = curve.rate_at(run.busy_s, ceiling)
    if run.busy_s > curve.hold_s:
        # On a climb the bucket was full until late: take the stretch of the run that proves most.
        step_s, sent = max(0.25, 0.25 / refused_rate), 0.0
        for steps in range(1, min(200, int(run.paced_s / step_s))):
            sent += step_s * curve.rate_at(run.busy_s - (steps - 0.5) * step_s, ceiling)
            lower = max(lower, sent / (steps * step_s + _WINDOW_S))
        upper = curve.rate_at(run.busy_s - max(0.7 * _WINDOW_S, 1.4 / refused_rate), ceiling)
    return max(lower, _DEEPEST_CUT * refused_rate), upper
