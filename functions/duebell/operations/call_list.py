"""The front desk's call list."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from duebell.desk.days import belongs_on, day_for, visits_around
from duebell.desk.standings import VisitStanding, read_standings
from duebell.desk.wording import Wording, wall_time
from duebell.domain.record import day_of
from duebell.formats.records.fields import Day, LocationKey
from duebell.operation import After, Operation
from duebell.ports import Dependencies
from duebell.queries import paused_channels


@dataclass(frozen=True)
class CallLine:
    location: str
    start: str  # on that location's clock; empty if it could not be read
    appointment: str
    recipient: str
    phone: str
    why: str
    reason: str
    name: str
    day: str  # whose list this is, at that location
    when: str  # `start`, as people say it
    seen: str  # for `called`
    can_confirm: bool
    language: str  # empty if it is the clinic's own
    tries: int  # calls in a row that have not reached them

    @classmethod
    def of(cls, found: VisitStanding, day: date, wording: Wording) -> Self:
        visit, person = found.visit, found.history.person
        return cls(
            location=wording.site(visit.location),
            start=wall_time(visit.start_at, visit.zone) if visit.start_at else "",
            appointment=visit.id,
            recipient=visit.recipient,
            phone=found.phone,
            why=wording.why(found),
            reason=found.standing.reason or "",
            name=person.name,
            day=day.isoformat(),
            when=wording.when(visit.start_at, visit.zone) if visit.start_at else "",
            seen=found.seen,
            can_confirm=found.can_confirm,
            language=wording.language(person.language),
            tries=found.history.tries,
        )


@dataclass(frozen=True)
class CallPage:
    date: str  # at the location that was asked for, else in the config's zone
    appointments: list[CallLine]
    after: str | None


class NotReached(Operation[CallPage], name="not-reached", role="desk"):
    """A day's visits whose patient may not know the truth. By default, each site's tomorrow."""

    day: Day | None = None
    location: LocationKey = ""
    after: After = None

    def run(self, deps: Dependencies) -> CallPage:
        config, now = deps.config, deps.runtime.now()
        asked = date.fromisoformat(self.day) if self.day else None
        wording = Wording(config, paused_channels(deps.store, config.channels))
        visits, after = visits_around(deps, asked, self.after, self.location)
        lines = []
        for found in read_standings(deps, visits):
            day = day_for(found.visit, asked, now)
            if found.standing.reason and belongs_on(
                found, day, self.location, now, found.visit.zone
            ):
                lines.append(CallLine.of(found, day, wording))
        tomorrow = day_of(now, config.zone_of(self.location)) + timedelta(1)
        return CallPage((asked or tomorrow).isoformat(), lines, after)
