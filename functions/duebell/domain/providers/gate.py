"""Whether anybody may call a provider now."""

from dataclasses import dataclass, replace
from typing import Self

# Refusals come several at once. Closing a little longer than asked covers the rest of them, so
# that one write serves for all.
_MARGIN_S = 0.03


@dataclass(frozen=True, kw_only=True)
class Gate:
    until: float = 0  # No call starts before this time.
    epoch: int = 0  # This counts the closings. A slot is good only in its own epoch.
    probing: bool = False  # One call goes first, and the rest follow once it is taken.
    closings_in_row: int = 0
    refused_at: float = 0
    waited_s: float = 0  # This is how long the gate has been closed, or was closed the last time.
    is_wait_stated: bool = False  # The provider asked for the latest wait.

    @property
    def wait_s(self) -> float:
        """How long the latest refusal has closed it for."""
        return self.until - self.refused_at

    @property
    def overshoot_s(self) -> float:
        """If the latest wait was only our own backoff, it may have outlasted the trouble."""
        return 0 if self.is_wait_stated else self.wait_s

    def closed(self, now: float, wait_s: float, at_least_until: float = 0) -> Self:
        return replace(
            self,
            until=max(self.until, now + wait_s + _MARGIN_S, at_least_until),
            epoch=self.epoch + 1,
            probing=True,
            closings_in_row=self.closings_in_row + 1,
            refused_at=now,
            is_wait_stated=False,
            waited_s=wait_s + (self.waited_s if self.probing else 0),
        )

    def extended(self, until: float) -> Self:
        return replace(self, until=until + _MARGIN_S) if until > self.until else self

    def opened(self, at: float, rested_s: float) -> Self:
        until, waited_s = max(self.until, at), self.waited_s + rested_s
        return replace(self, until=until, probing=False, closings_in_row=0, waited_s=waited_s)

    def backoff_s(self, first_s: float, longest_s: float) -> float:
        """How long to close for, if the provider does not say."""
        return min(first_s * 2.0 ** min(self.closings_in_row, 16), longest_s)
