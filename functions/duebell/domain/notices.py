"""What a patient was told, and where: a reminder keeps a notice of each call that may have gone."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from duebell.domain.addresses import Channel

NoticeOutcome = Literal["unknown", "sent", "delivered", "undelivered", "failed"]


class Quote(NamedTuple):
    """What a message says of a visit. An empty zone or location was not known."""

    start_at: float
    timezone: str = ""
    location: str = ""
    edits: int = 0  # changes with any other detail that templates quote, such as a room
    is_cancelled: bool = False

    def agrees_with(self, truth: "Quote") -> bool:
        if self.is_cancelled or truth.is_cancelled:
            return self.is_cancelled == truth.is_cancelled
        zone = self.timezone or truth.timezone
        same_time = _wall(self.start_at, zone) == _wall(truth.start_at, truth.timezone)
        same_site = self.location == truth.location or not (self.location and truth.location)
        return same_time and same_site and self.edits == truth.edits


class Notice(NamedTuple):
    """It is written with the claim, so not even a crash can hide a message from the front desk."""

    claim: str
    at: float
    channel: Channel
    provider: str
    needs_receipt: bool = True  # else the provider's acceptance is all that there will ever be
    to: str = ""  # masked
    address_key: str = ""
    quote: Quote | None = None
    segments: int = 0
    companions: tuple[str, ...] = ()  # the other reminders in the same message
    outcome: NoticeOutcome = "unknown"
    code: str = ""

    @property
    def may_have_arrived(self) -> bool:
        return self.outcome in ("unknown", "sent", "delivered")

    @property
    def is_rehearsal(self) -> bool:
        return self.provider == "sandbox"

    @property
    def has_arrived(self) -> bool:
        return self.outcome == "delivered" or (self.outcome == "sent" and not self.needs_receipt)

    def agrees_with(self, truth: Quote) -> bool:
        return self.quote is not None and self.quote.agrees_with(truth)


def with_outcome(
    notices: Iterable[Notice], claim: str, outcome: NoticeOutcome, code: str
) -> tuple[Notice, ...]:
    """Outcomes only advance: unknown, then sent, then undelivered or delivered."""
    earlier = {"sent": ("unknown",), "delivered": ("unknown", "sent", "undelivered", "failed")}
    advances = earlier.get(outcome, ("unknown", "sent"))
    return tuple(
        each._replace(outcome=outcome, code=code)
        if each.claim == claim and each.outcome in advances
        else each
        for each in notices
    )


def _wall(at: float, zone: str) -> datetime:
    return datetime.fromtimestamp(at, ZoneInfo(zone or "UTC")).replace(tzinfo=None)
