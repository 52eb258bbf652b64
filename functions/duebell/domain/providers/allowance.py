"""The limit that a provider states in its `RateLimit` or `X-RateLimit-*` headers."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_MAX_WINDOW_S = 60  # A quota for an hour or a day says nothing of how fast a burst may go.
_MARGIN_S = 0.03  # Calls do not arrive evenly, so a window holds a little more than its share.
_REPEAT_S = 60
_GUESS_LASTS_S = 240  # A window that was guessed gives way to a shorter one, unless seen again.
_USUAL_WINDOWS_S = (1, 5, 10, 15, 30, 60)
_FIRST_EPOCH_S = 10**9  # A reset that is larger than this is a time, and not a wait.
_NUMBER = r"(\d{1,13}(?:\.\d+)?)(?!\d)"


class Allowance(NamedTuple):
    """So many calls in so many seconds."""

    calls: float
    window_s: float
    at: float  # The provider said so at this time.
    # Without a stated window, `window_s` is the time until the reset, which may be less.
    is_window_stated: bool = True

    @property
    def rate(self) -> float:
        is_short = self.window_s <= _MAX_WINDOW_S
        return self.calls / (self.window_s + _MARGIN_S) if is_short else math.inf

    def gives_way_to(self, new: "Allowance") -> bool:
        """Every reply repeats it, and only news is worth a write."""
        if new.calls == self.calls and new.is_window_stated != self.is_window_stated:
            return new.is_window_stated
        if new.calls == self.calls and not new.is_window_stated and new.window_s != self.window_s:
            has_lapsed = new.at > self.at + _GUESS_LASTS_S + self.window_s
            return new.window_s > self.window_s or has_lapsed
        return new.rate < self.rate or new.at > self.at + _REPEAT_S


def parse_allowance(
    headers: Mapping[str, str], sent_at: float, now: float, *, was_taken: bool = True
) -> Allowance | None:
    """`headers` are in lower case, and `sent_at` is their time on the provider's own clock."""
    if policies := list(_policies(headers, now)):
        return min(policies, key=lambda each: each.rate)
    calls, reset = _field(headers, "limit", "q"), _field(headers, "reset", "t")
    if not (calls and reset and was_taken):  # A refusal's reset may be the end of a lockout.
        return None
    if reset > _FIRST_EPOCH_S:
        reset = (reset / 1000 if reset > 1000 * _FIRST_EPOCH_S else reset) - sent_at
        # A reset is rounded up and a date is rounded down, which can add a second.
        reset -= round(reset) - 1 in _USUAL_WINDOWS_S
    return Allowance(calls, max(1, round(reset)), now, is_window_stated=False)


def _policies(headers: Mapping[str, str], now: float) -> Iterator[Allowance]:
    """Such as `100;w=10`, or `"burst";q=100;w=10` in later drafts of the standard."""
    names = ("ratelimit-policy", "ratelimit-limit", "x-ratelimit-limit")
    for policy in ",".join(headers.get(name, "") for name in names).split(","):
        calls = _number(r";\s*q=", policy) or _number(r"^\s*", policy)
        window_s = _number(r";\s*w(?:indow)?=", policy)
        counts_calls = not re.search(r';\s*qu="(?!requests")', policy)
        if calls and window_s and counts_calls:
            yield Allowance(calls, window_s, now)


def _field(headers: Mapping[str, str], name: str, letter: str) -> float:
    """A header of its own, or a part of `RateLimit` or its policy."""
    own = headers.get(f"ratelimit-{name}") or headers.get(f"x-ratelimit-{name}", "")
    shared = f"{headers.get('ratelimit', '')},{headers.get('ratelimit-policy', '')}"
    return _number(r"^\s*", own) or _number(rf"\b(?:{name}|{letter})=", shared)


def _number(before: str, text: str) -> float:
    found = re.search(before + _NUMBER, text)
    return float(found[1]) if found else 0
