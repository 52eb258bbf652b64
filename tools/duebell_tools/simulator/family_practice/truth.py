"""The practice's people and visits, and what its record system has said of them."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

EAST, WEST = ZoneInfo("America/New_York"), ZoneInfo("America/Denver")
SITES = {"North": EAST, "South": EAST, "West": WEST, "Annex": EAST}
CONFIDENTIAL_SITE = "Annex"
KINDS = {"Checkup": "in-person", "Video": "video", "BH Intake": "counselling"}  # by type

Facts = dict[str, str]  # any of a visit's day, time, site and kind


class Contact(NamedTuple):
    phone: str = ""
    email: str = ""


@dataclass(frozen=True)
class Person:
    id: str
    born: date
    contact: Contact
    language: str = "en"
    zone: ZoneInfo | None = None  # if they are not where their visit is

    @property
    def adult_from(self) -> date:
        return self.born.replace(year=self.born.year + 18)


@dataclass(frozen=True)
class Visit:
    id: str
    patient: Person  # as this visit's latest record gave them
    guardian: Person | None
    wall: datetime  # on the site's clock
    site: str
    type: str
    status: str = "Booked"
    video_url: str = ""
    was_confidential: bool = False  # Then it stays so, whatever it becomes.

    @property
    def start(self) -> datetime:
        return self.wall.replace(tzinfo=SITES[self.site])

    @property
    def kind(self) -> str:
        return "counselling" if self.site == CONFIDENTIAL_SITE else KINDS[self.type]

    @property
    def facts(self) -> Facts:
        day, time = str(self.wall.day), f"{self.wall:%H:%M}"
        return {"day": day, "time": time, "site": self.site, "kind": self.kind}

    @property
    def is_confidential(self) -> bool:
        return self.was_confidential or self.kind == "counselling"

    @property
    def is_a_minors(self) -> bool:
        return self.wall.date() < self.patient.adult_from

    @property
    def lacks_video_url(self) -> bool:
        return self.kind == "video" and not self.video_url

    def is_coming(self, now: float) -> bool:
        return self.status != "Cancelled" and self.start.timestamp() > now

    def untrue(self, facts: Facts) -> Facts:
        """A time may name its zone. Summer time is on the same clock, so EST and EDT are both E."""
        zone = f"{self.start:%Z}"[0]
        truths = {*self.facts.items(), ("time", f"{self.start:%H:%M} {zone}")}
        return {fact: value for fact, value in facts.items() if (fact, value) not in truths}


@dataclass(frozen=True)
class Records:
    """All that the record system had said, once one more file or API call was taken in."""

    began_at: float = 0
    ended_at: float = 0
    visits: dict[str, Visit] = field(default_factory=dict)
    contacts: dict[str, Contact] = field(default_factory=dict)  # each patient's own, as it is now
    guardians: frozenset[tuple[str, Person]] = frozenset()  # all who were ever named, by patient

    def about(self, id: str) -> tuple[Visit, Contact] | None:
        visit = self.visits.get(id)
        return (visit, self.contacts[visit.patient.id]) if visit else None
