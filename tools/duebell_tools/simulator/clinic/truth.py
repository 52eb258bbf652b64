"""What is really so at the clinic, and when duebell could have known it."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Generic, Literal, TypeVar
from zoneinfo import ZoneInfo

ZONES = {"east": ZoneInfo("America/New_York"), "west": ZoneInfo("America/Denver")}  # by site
CANARY = "canary"  # in everything that stands for a patient's details

_DOUBT_S = 600  # an import that is being retried can take this long

V = TypeVar("V")


@dataclass(frozen=True)
class TimeAndSite:
    """What a patient has to know about a visit."""

    start_at: int
    site: str

    @property
    def wall(self) -> datetime:
        return datetime.fromtimestamp(self.start_at, ZONES[self.site])

    @property
    def site_and_day(self) -> tuple[str, date]:
        return self.site, self.wall.date()


@dataclass(frozen=True)
class Visit:
    id: str
    patient: int
    slot: TimeAndSite
    status: Literal["booked", "cancelled", "deleted"] = "booked"
    updated_at: float = field(default=0, compare=False)
    attendance: str = field(default="", compare=False)  # "arrived" or "no-show", afterwards

    @property
    def reference(self) -> str:
        """By which a message says which visit it means, and whose."""
        return f"{self.id}/{self.patient}"


@dataclass
class Patient:
    reference: str
    phone: str
    email: str
    consents_to_texts: bool = True
    is_dead: bool = False

    @property
    def details(self) -> dict[str, str]:
        consent, dead = "Yes" if self.consents_to_texts else "No", "Y" * self.is_dead
        return {"phone": self.phone, "email": self.email, "sms_consent": consent, "deceased": dead}


@dataclass
class Statement(Generic[V]):
    """Something that the clinic told duebell."""

    value: V | None  # None: it gave duebell cause for doubt, such as an unreadable row
    true_at: float
    sent_at: float
    confirmed_at: float = math.inf  # until then, it may or may not have been taken


class Statements(Generic[V]):
    """All that the clinic has said on one subject. They may arrive in any order."""

    def __init__(self) -> None:
        self.all: list[Statement[V]] = []

    def say(self, value: V, true_at: float, now: float) -> Statement[V]:
        self.all.append(Statement(value, true_at, now))
        return self.all[-1]

    def cast_doubt(self, now: float) -> None:
        """Until something newer is confirmed, duebell need not act on what it was told."""
        self.all.append(Statement(None, now + _DOUBT_S, now))

    def possible(self, since: float, until: float) -> list[V | None]:
        """What duebell may believe at some time in this span. None stands for not knowing."""
        settled = max((s.true_at for s in self.all if s.confirmed_at < since), default=None)
        known = [s.value for s in self.all if s.true_at >= (settled or 0) and s.sent_at <= until]
        return known if settled else [None, *known]

    def certain(self, since: float, until: float) -> V | None:
        """What duebell must believe throughout this span, if there is one such thing."""
        first, *others = self.possible(since, until)
        return first if all(each == first for each in others) else None


@dataclass
class Knowledge:
    visits: dict[str, Statements[Visit]] = field(default_factory=lambda: defaultdict(Statements))
    phones: dict[int, Statements[str]] = field(default_factory=lambda: defaultdict(Statements))
    # What stops messages for good, by subject: ("visit", id), ("patient", n), ("texts", n),
    # ("phone", number), ("wrong", number) or ("closed", (site, day)).
    stops: dict[tuple[str, object], Statements[bool]] = field(
        default_factory=lambda: defaultdict(Statements)
    )

    def must_stop(self, subject: tuple[str, object], at: float) -> bool:
        return any(each.confirmed_at < at for each in self.stops[subject].all)

    def may_stop(self, subject: tuple[str, object], at: float) -> bool:
        return any(each.sent_at <= at for each in self.stops[subject].all)
