"""Days on which staff have closed a site, or one clinician's diary."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple, Self

from duebell.domain.record import Record, day_of
from duebell.domain.schedule.source import Appointment, Override


class Closure(NamedTuple):
    location: str
    day: date
    override: Override  # for each visit that it covers

    def covers(self, visit: Appointment) -> bool:
        is_there = (visit.location, day_of(visit.start_at, visit.zone)) == (self.location, self.day)
        return is_there and self.override.covers_clinician(visit.clinician)

    def includes(self, other: "Closure") -> bool:
        is_there = (other.location, other.day) == (self.location, self.day)
        return is_there and self.override.covers_clinician(other.override.clinician)


@dataclass(frozen=True, kw_only=True)
class Closures(Record):
    """Kept for the visits that were booked before a closure, but are imported after it."""

    KIND = "closures"

    id: str = "all"
    closures: tuple[Closure, ...] = ()

    def covering(self, visit: Appointment) -> Closure | None:
        return next((each for each in self.closures if each.covers(visit)), None)

    def without(self, closure: Closure, yesterday: date) -> Self:
        kept = (
            each for each in self.closures if each.day >= yesterday and not closure.includes(each)
        )
        return replace(self, closures=tuple(kept))

    def with_closure(self, closure: Closure, yesterday: date) -> Self:
        return replace(self, closures=(*self.without(closure, yesterday).closures, closure))
