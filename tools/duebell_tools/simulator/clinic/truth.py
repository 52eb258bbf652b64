"""What is really so at the clinic, and when duebell could have known it."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import product
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from duebell_tools.simulator.clinic.statements import Dating, Statement, Statements

ZONES = {"east": ZoneInfo("America/New_York"), "west": ZoneInfo("America/Denver")}  # by site
CANARY = "canary"  # in everything that stands for a patient's details
FIELDS = frozenset(("patient", "time", "site", "status"))  # of a visit


@dataclass(frozen=True)
class TimeAndSite:
    """What a patient has to know about a visit."""

    start_at: int
    site: str

    @classmethod
    def at(cls, wall: datetime, site: str) -> Self:
        return cls(int(wall.replace(tzinfo=ZONES[site]).timestamp()), site)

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
    updated_at: float = 0

    @property
    def details(self) -> dict[str, str]:
        consent, dead = "Yes" if self.consents_to_texts else "No", "Y" * self.is_dead
        return {"phone": self.phone, "email": self.email, "sms_consent": consent, "deceased": dead}


class VisitStatements(Statements[Visit]):
    """Partial messages can leave duebell with each field from another version of the visit."""

    def __init__(self) -> None:
        super().__init__()
        self.lacked_by: list[Statement[Visit]] = []  # the files that had no row for it

    def possible(self, since: float, until: float, *, by_truth: bool = False) -> list[Visit | None]:
        whole = self.standing(since, until, by_truth=by_truth)
        if not any(each and each.omits for each in whole):
            return [each.value if each else None for each in whole]
        found = {f: self.standing(since, until, f, by_truth=by_truth) for f in FIELDS}
        known = {f: [s.value for s in each if s and s.value] for f, each in found.items()}
        statuses = [each.status for each in known["status"]]
        if any(each is None for each in found["status"]):
            statuses.append("booked")  # A visit is on unless something has said otherwise.
        if "deleted" in statuses and any(each and "status" in each.omits for each in whole):
            statuses.append(
                "booked"
            )  # A message about it may be newer than the file that lacks it.
        mixes: list[Visit | None] = [
            Visit(id, patient, TimeAndSite.at(wall, site), status)
            for (id, patient), wall, site, status in product(
                dict.fromkeys((each.id, each.patient) for each in known["patient"]),
                dict.fromkeys(each.slot.wall.replace(tzinfo=None) for each in known["time"]),
                dict.fromkeys(each.slot.site for each in known["site"]),
                dict.fromkeys(statuses),
            )
        ]
        is_whole = all(len(known[f]) == len(found[f]) for f in FIELDS)
        return mixes if is_whole else [None, *mixes]

    def may_be_disputed(self, since: float, until: float, field: str = "") -> bool:
        """A file may also say otherwise by having no row for it."""
        lacked_at = [each.dating.latest for each in self.lacked_by if each.sent_at <= until]
        status = self.standing(since, until, "status")
        if any(each and each.dating.latest < at for each in status for at in lacked_at):
            return True
        # A row that cannot be read replaces nothing, so its file may be older than a readable one.
        unread = [each for each in self.standing(since, until) if each and not each.value]
        read = [each for each in self.all if each.value and each.sent_at <= until]
        if any(bad.dating.surrounds(good.dating) for bad in unread for good in read):
            return True
        return any(Statements.may_be_disputed(self, since, until, each) for each in FIELDS)


@dataclass
class Knowledge:
    visits: dict[str, VisitStatements] = field(default_factory=lambda: defaultdict(VisitStatements))
    phones: dict[int, Statements[str]] = field(default_factory=lambda: defaultdict(Statements))
    # What stops messages for good, by subject: ("visit", id), ("patient", n), ("texts", n),
    # ("phone", number), ("calls", number), ("wrong", number) or ("closed", (site, day)).
    stops: dict[tuple[str, object], Statements[bool]] = field(
        default_factory=lambda: defaultdict(Statements)
    )

    def say_details(
        self, number: int, patient: Patient, now: float, dating: Dating
    ) -> list[Statement[Any]]:
        reasons = {"patient": patient.is_dead, "texts": not patient.consents_to_texts}
        stops = [self.stops[subject, number] for subject, holds in reasons.items() if holds]
        phone = self.phones[number].say(patient.phone, now, dating)
        return [phone, *(each.say(True, now) for each in stops)]

    def must_stop(self, subject: tuple[str, object], at: float) -> bool:
        return any(each.confirmed_at < at for each in self.stops[subject].all)

    def may_stop(self, subject: tuple[str, object], at: float) -> bool:
        return any(each.sent_at <= at for each in self.stops[subject].all)
