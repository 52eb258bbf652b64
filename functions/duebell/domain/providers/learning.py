"""Finds the rate that a provider really allows, from the runs of calls that end in a 429.

A refused run bounds the limit from both sides. If the provider keeps a token bucket, the run spent
a second's savings as well as the refill: that gives the lower bound. If it counts per window, the
last second's calls were just one window: that gives the upper. The next rate lies between the two.

That rate is held, and then climbs until it is refused again. The hold ends when the time that may
have been lost by going too slowly equals the time that another refusal would cost.

The constants were tuned over generated quotas: `python -m benchmarks.quotas`.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

MIN_RATE = 0.01

_WINDOW_S, _SHORTEST_WINDOW_S = 1.0, 0.25  # the usual window or bucket, and a strict one
_MARGIN, _COSTLY_MARGIN = 0.015, 0.02  # calls do not arrive evenly, and are counted a few out
# How far to go from the lower bound to the upper, if a window or else a bucket is the likelier.
_STEP_IN_WINDOW, _STEP_IN_BUCKET = 0.75, 0.6
# A window has no tolerance, so it must keep room for calls that start a little late.
_WINDOW_SHARE_AFTER_LOCKOUT = 0.84
_STEADY_SHARE = 0.85  # of a run's top speed
_STEP_DECAY = 0.6  # after each further rate that did not last
_COSTLY_S = 6.0  # a refusal that costs this much quarters the step in a bucket
_REFUSAL_OVERHEAD_S = 0.4  # what a refusal is taken to cost besides its wait
# The share of the limit that may be going unused: always, more if a stricter estimate may be too
# low, and more if another sender may have been sharing the limit.
_UNUSED, _UNUSED_IF_STRICT, _UNUSED_IF_NEIGHBOUR = 0.01, 0.2, 0.85
_CLIMB_S = 6.0  # after a hold of three seconds
_LONG_S = 3.0  # for a wait, or for a run
_MIN_LOCKOUT_S, _MAX_LOCKOUT_S = 9.5, 60.0  # a shorter one is cheap to have twice; a longer is rare
_MAX_HOLD_S, _MAX_UNPROVEN_HOLD_S = 600.0, 30.0
_IDLE_S = 120.0
_RECEIPT_CUT, _RECEIPT_RISE, _RECEIPT_HOLD_S = 0.6, 1.2, 120.0


@dataclass(frozen=True, kw_only=True)
class Curve:
    """The rate over *busy* time, so that an idle night is not taken for a night without 429s."""

    rate: float
    hold_s: float
    climb_s: float = _CLIMB_S  # from the end of the hold until the rate has doubled
    misses: int = 0  # rates in a row that did not last their hold
    best: float = 0  # This is the highest rate that has lately lasted.
    follows_lockout: bool = False  # The refusal that set this rate cost a long wait.

    def rate_at(self, busy_s: float, ceiling: float) -> float:
        climbed = max(0.0, busy_s - self.hold_s) / _longer_if_slow(self.climb_s, self.rate)
        return min(ceiling, self.rate * (1 + climbed**3))

    def after(self, busy_s: float) -> "Curve":
        """Returns what is left of this curve after that much busy time."""
        return replace(self, hold_s=self.hold_s - busy_s)


# Until a provider refuses, the ceiling is the rate.
INITIAL_CURVE = Curve(rate=1e6, hold_s=1e12)


class Stretch(NamedTuple):
    calls: int
    seconds: float

    @property
    def speed(self) -> float:
        return self.calls / max(self.seconds, 1e-3)


@dataclass(frozen=True, kw_only=True)
class Run:
    """The unbroken stretch of calls before a refused one."""

    calls: int
    seconds: float
    rested_s: float  # the pause before it
    busy_s: float  # where on the curve it ended
    paced_s: float  # for how long, up to its end, the curve set the speed and nothing else
    recent: tuple[Stretch, ...] = ()  # later parts of it: it is slower while senders start up

    @property
    def was_paced(self) -> bool:
        return self.paced_s >= 0.8 * min(self.seconds, _WINDOW_S)

    @property
    def top_speed(self) -> float:
        return max(each.speed for each in self._stretches)

    @property
    def steady_s(self) -> float:
        """For how long, up to its end, the run kept near its top speed."""
        least = _STEADY_SHARE * self.top_speed
        return max(each.seconds for each in self._stretches if each.speed >= least)

    @property
    def _stretches(self) -> list[Stretch]:
        long_enough = (each for each in self.recent if each.seconds >= _SHORTEST_WINDOW_S)
        return [Stretch(self.calls, self.seconds), *long_enough]

    def calls_in_last(self, seconds: float) -> float:
        """An estimate from the stretches on either side of that length, or 0 without two such."""
        for longer, shorter in pairwise([Stretch(self.calls, self.seconds), *self.recent]):
            if shorter.seconds < seconds < longer.seconds:
                share = (seconds - shorter.seconds) / (longer.seconds - shorter.seconds)
                return shorter.calls + share * (longer.calls - shorter.calls)
        return 0

    def was_pressing(self, rate: float) -> bool:
        """Whether the run pressed on the limit. A slow run may only show that few were due."""
        has_many = self.calls > rate * min(self.seconds, _WINDOW_S) / 3
        return self.was_paced or (has_many and self.top_speed > rate / 3)


class Refusal(NamedTuple):
    run: Run
    wait_s: float
    last_wait_s: float  # This is the wait of the previous refusal, or 0 if there was none.
    probe_s: float  # how long the call took that ended the wait, while the rest held back
    overshoot_s: float = 0  # This much of the wait may have been only our own backoff.


def learn(curve: Curve, refusal: Refusal, ceiling: float) -> Curve:
    run, refused_rate = refusal.run, curve.rate_at(refusal.run.busy_s, ceiling)
    has_lasted = run.seconds > 2 * _longer_if_slow(_LONG_S, refused_rate)
    best = max(0.97 * curve.best, has_lasted * run.calls / (run.seconds + _WINDOW_S))
    if _is_outage(curve, refusal, ceiling):
        return replace(curve.after(run.busy_s), best=best)

    lower, upper, strict = _bounds(curve, run, ceiling)
    # A second's wait loses nothing, since it refills the bucket.
    lost_s = max(0.0, refusal.wait_s - _longer_if_slow(_WINDOW_S, lower))
    # A bucket can hide a rate that is too high, until the climb has begun.
    was_safe = run.busy_s > curve.hold_s and refused_rate >= min(ceiling, 1.03 * curve.rate)
    lower *= 1 - _MARGIN - _COSTLY_MARGIN * min(1.0, lost_s / _COSTLY_S)
    lower = min(max(lower, was_safe * curve.rate), (1 - _MARGIN) * refused_rate)
    upper = max(lower, (1 - _MARGIN) * min(upper, refused_rate))
    # A window would have refused a steady rate within its length. The time in which senders were
    # still starting up does not count.
    may_be_window = was_safe or run.steady_s < 1.3 * _WINDOW_S
    step = _STEP_IN_WINDOW if may_be_window else _STEP_IN_BUCKET / (1 + lost_s / _COSTLY_S) ** 2
    misses = 0 if was_safe else curve.misses + 1
    step *= _STEP_DECAY ** max(0, misses - 1)
    rate = max(MIN_RATE, lower + step * (upper - lower))
    # This refusal is no outage, so even a wait that was partly our own would be lost again.
    was_lockout = refusal.wait_s > _MIN_LOCKOUT_S
    if may_be_window and was_lockout:
        rate = max(MIN_RATE, lower, _WINDOW_SHARE_AFTER_LOCKOUT * upper)

    # Far below what used to work, a neighbour is likelier than a new quota, and may soon be gone.
    below_best = 1 - rate / max(rate, best)
    unused = _UNUSED + _UNUSED_IF_NEIGHBOUR * below_best**2
    unused += _UNUSED_IF_STRICT * (1 - rate / max(rate, upper, min(strict, refused_rate)))
    hold_s = (lost_s + refusal.probe_s + _REFUSAL_OVERHEAD_S) / unused
    hold_s = min(hold_s, _MAX_HOLD_S if run.was_pressing(refused_rate) else _MAX_UNPROVEN_HOLD_S)
    # The surer the rate, the slower the climb, and so the more exactly it finds the limit.
    climb_s = _CLIMB_S * (min(hold_s, 100) / 3) ** (1 / 3) / (1 + below_best)
    return Curve(
        rate=rate,
        hold_s=hold_s,
        climb_s=climb_s,
        misses=misses,
        best=best,
        follows_lockout=was_lockout,
    )


def slowed(curve: Curve, refused_rate: float) -> Curve:
    """A receipt says "too fast". It comes late, and so shows nothing of where the limit is."""
    rate = max(MIN_RATE, min(_RECEIPT_CUT * refused_rate, _RECEIPT_RISE * curve.rate))
    return Curve(rate=rate, hold_s=_RECEIPT_HOLD_S)


def _is_outage(curve: Curve, refusal: Refusal, ceiling: float) -> bool:
    """Whether a refusal says nothing about the quota. If that is wrong, another will follow."""
    run, wait_s, last_wait_s, _, overshoot_s = refusal
    rate = curve.rate_at(run.busy_s, ceiling)
    long_s = _longer_if_slow(_LONG_S, rate)
    is_steady = curve.rate_at(run.busy_s - 2 * long_s, ceiling) == rate
    if is_steady and (not last_wait_s or run.rested_s > last_wait_s + _IDLE_S):
        is_as_long = _MIN_LOCKOUT_S < wait_s - overshoot_s <= _MAX_LOCKOUT_S
        is_like_a_lockout = is_as_long and run.was_pressing(rate)
        came_soon = run.seconds > 0.2 * _WINDOW_S and run.calls < 2 * long_s * run.top_speed
        return not (is_like_a_lockout and came_soon)
    is_rare = wait_s > 3 * last_wait_s or (is_steady and run.seconds > 10 * wait_s)
    return wait_s >= long_s and is_rare


def _bounds(curve: Curve, run: Run, ceiling: float) -> tuple[float, float, float]:
    """Estimates the limit as a bucket, as a window, and as a bucket that holds next to nothing."""
    refused_rate = curve.rate_at(run.busy_s, ceiling)
    calls = run.calls + 0.2  # there was room for part of the refused one
    saved_s = min(_WINDOW_S, max(run.rested_s, 1 / refused_rate))
    lower = calls / (run.seconds + saved_s)
    upper = calls / max(run.seconds, min(_WINDOW_S, run.seconds + saved_s))
    strict = calls / (run.seconds + _SHORTEST_WINDOW_S)
    upper = max([upper, *(each.calls / max(each.seconds, _WINDOW_S) for each in run.recent)])
    upper = max(upper, run.calls_in_last(_WINDOW_S) / _WINDOW_S)
    stretches: list[tuple[float, float]] = list(run.recent)
    if run.busy_s > curve.hold_s and run.was_paced:
        # On a climb the bucket was full until late, so a late stretch of the run proves most.
        step_s, sent = _longer_if_slow(1, refused_rate) / 4, 0.0
        for steps in range(1, min(200, int(run.paced_s / step_s))):
            sent += step_s * curve.rate_at(run.busy_s - (steps - 0.5) * step_s, ceiling)
            stretches.append((sent, steps * step_s))
        upper = strict = curve.rate_at(run.busy_s - _longer_if_slow(1, refused_rate / 2), ceiling)
    lower = max([lower, *(sent / (seconds + _WINDOW_S) for sent, seconds in stretches)])
    return lower, upper, strict


def _longer_if_slow(seconds: float, rate: float) -> float:
    """Stretches a span of time for a rate below one call a second, to hold as many calls."""
    return seconds / min(1.0, rate)
