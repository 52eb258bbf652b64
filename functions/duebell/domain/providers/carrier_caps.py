"""A carrier's daily cap on one sender's texts. T-Mobile's is the only one known."""

from datetime import datetime, time, timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from duebell.domain.record import day_of

CARRIER_CAP = "carrier-cap"  # This is why a reminder waits for the carrier's next day.

_ZONE = ZoneInfo("America/Los_Angeles")
_MARGIN_S = 60  # A text that came a moment too soon would have to wait another day.


class CarrierCap(NamedTuple):
    channel: str
    code: str
    until: float

    @classmethod
    def reached(cls, channel: str, code: str, called_at: float) -> Self:
        return cls(channel, code, cap_ends_at(called_at))


def cap_ends_at(called_at: float) -> float:
    tomorrow = day_of(called_at, _ZONE) + timedelta(days=1)
    return datetime.combine(tomorrow, time(), _ZONE).timestamp() + _MARGIN_S
