"""What a patient was told, and where: a reminder keeps a notice of each call that may have gone."""

from collections.abc import Container, Iterable
from datetime import datetime
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from duebell.domain.patients.addresses import Channel, masked

NoticeOutcome = Literal["unknown", "sent", "delivered", "undelivered", "failed"]


# A fact is one thing that a message says, such as the time, the site or a room.
VISIT_FACT = "the visit"  # Every message implies that the visit is on as planned.
TIME_AND_SITE = ("start", "location")
DESK = "desk"  # the provider of a notice that stands for a phone call


class Quote(NamedTuple):
    """What a message says of a visit. An empty zone or location was not known."""

    start_at: float
    timezone: str = ""
    location: str = ""
    # These are the facts that the message prints, each with a checksum of its value.
    facts: tuple[tuple[str, int], ...] = ()
    is_cancelled: bool = False

    @property
    def stated(self) -> set[str]:
        return {VISIT_FACT, *dict(self.facts)}

    def only(self, facts: Container[str]) -> "Quote":
        return self._replace(facts=tuple(each for each in self.facts if each[0] in facts))

    def untrue_facts(self, truth: "Quote") -> set[str]:
        if self.is_cancelled or truth.is_cancelled:
            return set() if self.is_cancelled == truth.is_cancelled else {VISIT_FACT}
        known, wrong = dict(truth.facts), set()
        if _wall(self.start_at, self.timezone or truth.timezone) != _wall(
            truth.start_at, truth.timezone
        ):
            wrong |= {VISIT_FACT, "start"}
        if self.location and truth.location and self.location != truth.location:
            wrong |= {VISIT_FACT, "location"}
        wrong |= {name for name, checksum in self.facts if known.get(name, checksum) != checksum}
        return wrong & self.stated


class Notice(NamedTuple):
    """A notice is written with the claim, so not even a crash can hide a message from the desk."""

    claim: str
    at: float
    channel: Channel
    provider: str
    needs_receipt: bool = True  # Some providers send no receipts, so their acceptance has to do.
    to: str = ""  # masked
    address_key: str = ""
    quote: Quote | None = None
    segments: int = 0
    companions: tuple[str, ...] = ()  # the other reminders in the same message
    outcome: NoticeOutcome = "unknown"
    code: str = ""
    is_backup: bool = False  # the channel's second provider
    # Some providers' lists tell messages apart only by their text, of which this is a checksum.
    checksum: int = 0

    @property
    def may_have_arrived(self) -> bool:
        return self.outcome in ("unknown", "sent", "delivered")

    @property
    def is_rehearsal(self) -> bool:
        return self.provider == "sandbox"

    @property
    def is_call(self) -> bool:
        return self.provider == DESK

    @property
    def has_arrived(self) -> bool:
        return self.outcome == "delivered" or (self.outcome == "sent" and not self.needs_receipt)

    def was_sent_to(self, address: str, address_key: str) -> bool:
        """The keys are compared if the notice has one, and otherwise the masked addresses."""
        if self.address_key:
            return self.address_key == address_key
        return self.to == masked(self.channel, address)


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
