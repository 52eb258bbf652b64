"""Operations on the clinic's schedule as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated

from pydantic import Field

from duebell import table
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.recipient import Recipient
from duebell.domain.record import END_OF_TIME, epoch
from duebell.domain.source import Appointment
from duebell.intake.dry_run import dry_run_of
from duebell.intake.fields import IsoTime
from duebell.intake.reconcile import replan_visit, wake_scheduler
from duebell.intake.upserts import ImportResult, Rejection, import_records
from duebell.operations.base import After, Operation, Refusal
from duebell.ports import Dependencies
from duebell.queries import first_page, keys_by_time, read_records

_CALENDAR_PAGE = 10_000
_REPLAN_PAGE = 500


@dataclass(frozen=True)
class CalendarPage:
    appointments: list[tuple[str, str]]  # id and location
    after: str | None


@dataclass(frozen=True)
class ReplanPage:
    replanned: int
    unchanged: int
    after: str | None


class Import(Operation[ImportResult], name="import", role="act"):
    records: Annotated[list[object], Field(max_length=MAX_RECORDS)]
    unreadable: Sequence[Rejection] = ()  # what a file's reader had to leave out of them
    as_of: IsoTime | None = None
    catch_up: bool = True
    dry_run: bool = False

    def run(self, deps: Dependencies) -> ImportResult:
        as_of = epoch(self.as_of) if self.as_of else None
        if as_of and as_of > deps.runtime.now() + 3600:
            raise Refusal("as_of: is in the future, so every later import would count as older")
        deps = dry_run_of(deps) if self.dry_run else deps
        return import_records(
            deps, self.records, unreadable=self.unreadable, as_of=as_of, catch_up=self.catch_up
        )


class Calendar(Operation[CalendarPage], name="calendar", role="desk"):
    """The appointments that are still to come, within a span."""

    first: IsoTime
    last: IsoTime
    after: After = None

    def run(self, deps: Dependencies) -> CalendarPage:
        keys, after = coming_keys(
            deps, epoch(self.first), epoch(self.last), self.after, _CALENDAR_PAGE
        )
        return CalendarPage([(table.id_in(key), table.location_in(key)) for key in keys], after)


class Replan(Operation[ReplanPage], name="replan", role="act"):
    """Brings booked appointments into line with the plans as they are now deployed."""

    after: After = None

    def run(self, deps: Dependencies) -> ReplanPage:
        keys, after = coming_keys(deps, 0, END_OF_TIME, self.after, _REPLAN_PAGE)
        visits = list(read_records(deps.store, Appointment, keys))
        people = deps.store.get_many(Recipient, (visit.recipient_key for visit in visits))

        def plan_again(visit: Appointment) -> set[str] | None:
            person = people.get(visit.recipient_key)
            return replan_visit(deps, visit, person.timezone if person else "", retry=False)

        changed = [due for due in deps.runtime.gather(plan_again, visits) if due is not None]
        wake_scheduler(deps, chain(*changed))
        return ReplanPage(len(changed), len(visits) - len(changed), after)


def coming_keys(
    deps: Dependencies, first_at: float, last_at: float, after: str | None, size: int
) -> tuple[list[str], str | None]:
    first_at = max(first_at, deps.runtime.now())
    keys = keys_by_time(deps.store, "calendar", table.CALENDAR, first_at, last_at, after)
    return first_page(keys, size)
