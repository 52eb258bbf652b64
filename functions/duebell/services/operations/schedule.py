"""Operations on the clinic's schedule as a whole."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Self

from pydantic import Field

from duebell.domain.lanes import END_OF_TIME
from duebell.domain.recipient import Recipient
from duebell.domain.record import utc
from duebell.domain.reminder import Reminder
from duebell.domain.source import CALENDAR, Appointment, Series, Source
from duebell.ports import World, change
from duebell.services import planner
from duebell.services.fields import Moment
from duebell.services.indexes import read_keys, read_records
from duebell.services.intake import Taken, take_in
from duebell.services.intake.rehearsal import rehearsal_of
from duebell.services.intake.sources import cancelled
from duebell.services.operations.base import After, Operation, Refusal
from duebell.services.operations.views import ReminderView

MOST_RECORDS = 500
_CALENDAR_PAGE = 10_000
_REPLAN_PAGE = 500


@dataclass(frozen=True)
class SourceView:
    id: str
    kind: str
    state: str
    recipient: str
    start: str | None
    timezone: str
    updated_at: str
    location: str
    rrule: str
    reminders: list[ReminderView]  # those that it wants now

    @classmethod
    def of(cls, world: World, s: Source) -> Self:
        found = world.store.get_many(Reminder, (each.id for each in s.wanted))
        return cls(
            id=s.id,
            kind=s.KIND,
            state=s.status,
            recipient=s.recipient,
            start=utc(s.start_at) if s.start_at else None,
            timezone=s.timezone,
            updated_at=utc(s.updated_at),
            location=s.location if isinstance(s, Appointment) else "",
            rrule=s.rrule if isinstance(s, Series) else "",
            reminders=[ReminderView.of(found[each.id]) for each in s.wanted if each.id in found],
        )


@dataclass(frozen=True)
class CalendarPage:
    appointments: list[tuple[str, str]]  # id and location
    after: str | None


@dataclass(frozen=True)
class ReplanPage:
    replanned: int
    unchanged: int
    after: str | None


class Import(Operation):
    NAME = "import"

    records: Annotated[list[object], Field(max_length=MOST_RECORDS)]
    as_of: Moment | None = None
    catch_up: bool = True
    dry_run: bool = False

    def run(self, world: World) -> Taken:
        if self.as_of and self.as_of > world.runtime.now() + 3600:
            raise Refusal("as_of: is in the future, so every later import would count as older")
        world = rehearsal_of(world) if self.dry_run else world
        return take_in(world, self.records, as_of=self.as_of, catch_up=self.catch_up)


class Calendar(Operation):
    """The appointments that are still to come, within a span."""

    NAME = "calendar"
    ACTS = AUDITED = False

    first: Moment
    last: Moment
    after: After = None

    def run(self, world: World) -> CalendarPage:
        keys, after = coming_keys(world, self.first, self.last, self.after, _CALENDAR_PAGE)
        parts = (key.partition("/")[2].rpartition("/") for key in keys)
        return CalendarPage([(id, location) for location, _, id in parts], after)


class Replan(Operation):
    """Brings booked appointments into line with the plans as they are now deployed."""

    NAME = "replan"

    after: After = None

    def run(self, world: World) -> ReplanPage:
        keys, after = coming_keys(world, 0, END_OF_TIME, self.after, _REPLAN_PAGE)
        visits = list(read_records(world.store, Appointment, keys))
        people = world.store.get_many(Recipient, (visit.owner for visit in visits))
        now, due_soon = world.runtime.now(), set[str]()

        def replan(visit: Appointment) -> Appointment:
            zone = people[visit.owner].timezone if visit.owner in people else ""
            if visit.status != "booked" or visit.plan not in world.config.plans:
                return visit
            new = planner.replanned(world.config, visit, zone, now)
            return (
                visit
                if (set(new.wanted), new.aliases) == (set(visit.wanted), visit.aliases)
                else new
            )

        def changed(visit: Appointment) -> bool:
            if (new := change(world.store, visit, replan)) is not visit:
                due_soon.update(planner.reconcile(world, new))
            return new is not visit

        count = sum(world.runtime.gather(changed, visits))
        for channel in sorted(due_soon):
            world.wake.scheduler(channel)
        return ReplanPage(count, len(visits) - count, after)


def cancel_source(world: World, source: Source) -> SourceView:
    now = world.runtime.now()

    def cancel(current: Source) -> Source:
        return replace(
            cancelled(current, now), updated_at=max(now, current.updated_at), vanished_at=0
        )

    planner.reconcile(world, source := change(world.store, source, cancel))
    return SourceView.of(world, source)


def coming_keys(
    world: World, first: float, last: float, after: str | None, most: int
) -> tuple[list[str], str | None]:
    start = f"{after} " if after else f"{int(max(first, world.runtime.now())):010d}"
    stop = f"{int(last):010d}~"
    keys = read_keys(world.store, "calendar", CALENDAR, start, stop) if start < stop else iter(())
    page = list(islice(keys, most))
    return page, page[-1] if len(page) == most else None
