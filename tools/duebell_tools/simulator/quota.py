"""How a provider rations calls."""

import math
from collections import deque
from dataclasses import dataclass
from enum import StrEnum

from duebell.domain.providers.allowance import Allowance


class Shape(StrEnum):
    BUCKET = "bucket"
    FIXED = "fixed"
    SLIDING = "sliding"


@dataclass(frozen=True, kw_only=True)
class Quota:
    """Times count from the first call."""

    rate: float
    shape: Shape = Shape.BUCKET
    window_s: float = 1  # a window's length, or how many seconds of quota a bucket holds
    retry_after: bool = True  # whether a 429 says how long to wait
    as_date: bool = False  # in whole seconds of its clock, so up to two too long
    is_stated: bool = False  # Every reply has RateLimit headers.
    penalty_s: float = 0  # going over locks the account for this long
    latency_s: float = 0.1
    changes: tuple[tuple[float, float], ...] = ()  # from when, the new rate
    outages: tuple[tuple[float, float], ...] = ()  # from when, until when: all calls get a 429

    def rate_at(self, elapsed_s: float) -> float:
        return [self.rate, *(rate for start, rate in self.changes if start <= elapsed_s)][-1]

    def allowed_at(self, elapsed_s: float) -> float:
        out = any(start <= elapsed_s < until for start, until in self.outages)
        return 0 if out else self.rate_at(elapsed_s)


class Limiter:
    def __init__(self, quota: Quota) -> None:
        self._quota = quota
        self._window_s = max(quota.window_s, 1 / quota.rate)  # room for one call at least
        self._taken: deque[float] = deque()
        self._tokens, self._filled_at = math.inf, 0.0
        self._locked_until = 0.0

    def take(self, elapsed_s: float) -> float:
        """0 if the call is allowed; else the seconds until one would be."""
        closed_s = self._closed_s(elapsed_s)
        if closed_s:
            return closed_s
        if not (wait_s := self._quota_wait_s(elapsed_s)):
            self._tokens -= 1
            self._taken.append(elapsed_s)
        elif self._quota.penalty_s:
            wait_s = max(wait_s, self._quota.penalty_s)
            self._locked_until = elapsed_s + wait_s
        return wait_s

    def allowance(self, now: float) -> Allowance | None:
        """The account's own quota. A provider does not know what a neighbour will take of it."""
        calls = self._quota.rate * self._window_s
        calls = calls if self._quota.shape is Shape.BUCKET else round(calls)
        return Allowance(calls, self._window_s, now) if self._quota.is_stated else None

    def wait_s(self, elapsed_s: float) -> float:
        return self._closed_s(elapsed_s) or self._quota_wait_s(elapsed_s)

    def _closed_s(self, elapsed_s: float) -> float:
        ends = [until for start, until in self._quota.outages if start <= elapsed_s < until]
        return max(elapsed_s, self._locked_until, *ends) - elapsed_s

    def _quota_wait_s(self, elapsed_s: float) -> float:
        rate, window_s = self._quota.rate_at(elapsed_s), self._window_s
        allowance = max(1.0, rate * window_s)
        self._tokens = min(allowance, self._tokens + (elapsed_s - self._filled_at) * rate)
        self._filled_at = elapsed_s
        opened = (
            elapsed_s // window_s * window_s
            if self._quota.shape is Shape.FIXED
            else elapsed_s - window_s
        )
        while self._taken and self._taken[0] < opened:
            self._taken.popleft()
        if self._quota.shape is Shape.BUCKET:
            return 0 if self._tokens >= 1 else (1 - self._tokens) / rate + 1e-6
        if len(self._taken) < round(allowance):
            return 0
        oldest = opened if self._quota.shape is Shape.FIXED else self._taken[0]
        return oldest + window_s - elapsed_s + 1e-6


def shortest_drain_s(quota: Quota, jobs: int, ceiling: float) -> float:
    """From first call to last, for a sender that knows the quota and keeps to its ceiling."""
    limiter, elapsed_s = Limiter(quota), -1 / ceiling
    for _ in range(jobs):
        elapsed_s += 1 / ceiling
        while wait_s := limiter.wait_s(elapsed_s):
            elapsed_s += min(wait_s, 1.0)  # the rate may change meanwhile
        limiter.take(elapsed_s)
    return elapsed_s
