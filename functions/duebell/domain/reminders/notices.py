"""What a patient was told, and where: a reminder keeps a notice of each call that may have gone."""

from collections.abc import Container, Iterable
from datetime import datetime
from typing import Final, Literal, NamedTuple
from zoneinfo import ZoneInfo

from duebell.domain.channels import Channel
from duebell.domain.patients.addresses import masked

NoticeOutcome = Literal["unknown", "sent", "delivered", "undelivered", "failed"]


# A fact is one thing that a message says. Any other is a template variable, such as a room.
ON_OR_OFF = "on or off"  # Every message says or implies whether the visit is on.
DAY, TIME, SITE = TIME_AND_SITE = ("start_day", "start_time", "location")
KIND = "kind of visit"  # A visit's plan says what kind it is, such as by video or in person.
SLOT_FACTS = frozenset((ON_OR_OFF, *TIME_AND_SITE))

# These stand in for the provider of a notice that is no message.
DESK: Final = "desk"
RECORD_SYSTEM: Final = "record"


class Quote(NamedTuple):
    """A visit as it stood when a message went, and how much of that the message said.

    An empty zone, location or plan was not known.
    """

    start_at: float
    timezone: str = ""
    location: str = ""
    # These are the facts that the message prints, each with a checksum of its value.
    facts: tuple[tuple[str, int], ...] = ()
    is_cancelled: bool = False
    plan: str = ""
    template: str = ""
    checksum: int = 0  # This is of the message's words, if duebell wrote them.

    @property
    def stated(self) -> set[str]:
        return {ON_OR_OFF, *dict(self.facts)}

    def only(self, facts: Container[str]) -> "Quote":
        return self._replace(facts=tuple(each for each in self.facts if each[0] in facts))

    def has_words_of(self, other: "Quote") -> bool:
        return bool(self.checksum) and self.checksum == other.checksum

    def untrue_facts(self, truth: "Quote") -> set[str]:
        """A new time or site counts whether or not the message printed the old one."""
        if self.is_cancelled or truth.is_cancelled:
            return set() if self.is_cancelled == truth.is_cancelled else {ON_OR_OFF}
        was = _local(self.start_at, self.timezone or truth.timezone)
        now = _local(truth.start_at, truth.timezone)
        is_elsewhere = bool(self.location and truth.location and self.location != truth.location)
        known = dict(truth.facts)
        has_changed = {name: known.get(name, value) != value for name, value in self.facts}
        has_changed |= {
            DAY: was.date() != now.date(),
            # Patients go by the wall clock, unless the new site has another clock.
            TIME: was.time() != now.time() or (is_elsewhere and was.utcoffset() != now.utcoffset()),
            SITE: is_elsewhere,
        }
        return {name for name, is_so in has_changed.items() if is_so}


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
    # This is of a text's words. It finds the text in a provider's list, and proves a new rendering.
    checksum: int = 0

    @property
    def may_have_arrived(self) -> bool:
        return self.outcome in ("unknown", "sent", "delivered")

    @property
    def is_rehearsal(self) -> bool:
        return self.provider == "sandbox"

    @property
    def is_by_staff(self) -> bool:
        return self.provider in (DESK, RECORD_SYSTEM)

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


def _local(at: float, zone: str) -> datetime:
    return datetime.fromtimestamp(at, ZoneInfo(zone or "UTC"))
