"""What a provider call came to."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    THROTTLED = "throttled"  # not taken: too fast
    UNAVAILABLE = "unavailable"  # not taken: down for now
    ACCOUNT_PROBLEM = "account-problem"  # not taken, nor will any be until somebody mends it
    REJECTED = "rejected"  # not taken, and this one never will be
    BAD_ADDRESS = "bad-address"  # not taken, nor will any be for this address
    OPTED_OUT = "opted-out"  # not taken: the person told the provider to stop
    UNKNOWN = "unknown"  # may have been taken


@dataclass(frozen=True)
class Reply:
    outcome: Outcome
    code: str  # such as "http-429"; never the provider's text, which tends to quote the address
    retry_after_s: float | None = None

    @property
    def is_passing_refusal(self) -> bool:
        return self.outcome in (Outcome.THROTTLED, Outcome.UNAVAILABLE)
