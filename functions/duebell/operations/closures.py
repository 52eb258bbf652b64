"""Closing a site, or one clinician's diary, for a day."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import chain

from duebell.content.templates import template_error
from duebell.content.variables import Subject, variables_for
from duebell.desk.days import visits_around
from duebell.desk.standings import VisitStanding, read_standings
from duebell.domain.record import day_of
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.changes import set_override
from duebell.domain.schedule.closures import Closure
from duebell.domain.schedule.source import Appointment, Listing, Override, Source
from duebell.formats.records.fields import Day, LocationKey, Name, Reference
from duebell.intake.dry_run import dry_run_of, stop_reading
from duebell.intake.planning.reconcile import change_source
from duebell.operation import BadRequest, Operation, Refusal
from duebell.operations.closure_summary import Closed, summary_of
from duebell.ports import Dependencies, update
from duebell.queries import read_closures, read_recipient
from duebell.reporting.visits import erased_visits, follow_closure
from duebell.waking import wake_scheduler


@dataclass(frozen=True)
class ClosureLine:
    day: str
    clinician: str


@dataclass(frozen=True)
class Reopened:
    reinstated: int


class Close(Operation[Closed], name="close", role="act", staff="manager"):
    """Cancels a day's coming visits, and tells each address once. Safe to repeat."""

    location: LocationKey = ""
    day: Day
    clinician: Name = ""
    template: Reference
    ignore_quiet_hours: bool = False
    dry_run: bool = False

    def run(self, deps: Dependencies) -> Closed:
        deps, now = dry_run_of(deps) if self.dry_run else deps, deps.runtime.now()
        override = Override(now, False, self.template, self.clinician, self.ignore_quiet_hours)
        closure = _closure(deps, self.location, self.day, override)
        whole_day = _covered(deps, closure._replace(override=Override(now)))
        covered = list(filter(closure.covers, whole_day))
        if self.clinician and not (covered or erased_visits(deps, closure)):
            raise Refusal(
                "no coming visit there on that day has this clinician; check the spelling"
            )
        visits = [each for each in covered if _may_be_closed(each)]
        before = [each for each in read_standings(deps, visits) if not each.is_given_away]
        self._check_template(deps, before)
        stop_reading(deps, Reminder, Listing)  # A preview would make two more calls a visit.
        yesterday = day_of(now, deps.config.zone) - timedelta(1)
        update(deps.store, read_closures(deps.store), lambda c: c.with_closure(closure, yesterday))

        def close(source: Source) -> Source:
            is_there = isinstance(source, Appointment) and closure.covers(source)
            return set_override(source, override) if is_there else source

        # Those who share an address are closed together, before their one message is due.
        before.sort(key=lambda each: each.history.person.main_address or ("", ""))
        changed = deps.runtime.gather(lambda each: change_source(deps, each.visit, close), before)
        wake_scheduler(deps, chain(*(each.due_soon for each in changed)))
        follow_closure(deps, closure, is_closed=True)
        closed = [each.source for each in changed if isinstance(each.source, Appointment)]
        cancelled = sum(not each.override for each in visits)
        return summary_of(deps, closure, whole_day, closed, cancelled)

    def _check_template(self, deps: Dependencies, found: list[VisitStanding]) -> None:
        """Refuses, before anything is changed, a template that some visit cannot fill."""
        config = deps.config
        for each in found:
            plan = config.plan_named(each.visit.plan)
            if not (channels := config.correction_channels(plan, self.template)):
                raise Refusal(
                    f"the deployed duebell.toml has no text under [templates.{self.template}]"
                )
            if not (visit := each.visit).plan or visit.status != "booked":
                continue  # It is only held, and lacks its data.
            subject = Subject(visit, visit.start_at, each.history.person)
            variables = variables_for(config, [subject], "")
            for channel in channels:
                if fault := template_error(config, self.template, channel, variables):
                    raise Refusal(f"{visit.id}: template: {fault}")


class ListClosures(Operation[list[ClosureLine]], name="closures", role="desk", staff="manager"):
    location: LocationKey = ""

    def run(self, deps: Dependencies) -> list[ClosureLine]:
        today = day_of(deps.runtime.now(), deps.config.zone_of(self.location))
        own = (x for x in read_closures(deps.store).closures if x.location == self.location)
        coming = sorted((x.day, x.override.clinician) for x in own if x.day >= today)
        return [ClosureLine(day.isoformat(), clinician) for day, clinician in coming]


class Reopen(Operation[Reopened], name="reopen", role="act", staff="manager"):
    """Undoes a closure. Whoever was told of it is told that the visit is on."""

    location: LocationKey = ""
    day: Day
    clinician: Name = ""

    def run(self, deps: Dependencies) -> Reopened:
        now = deps.runtime.now()
        closure = _closure(deps, self.location, self.day, Override(now, clinician=self.clinician))
        yesterday = day_of(now, deps.config.zone) - timedelta(1)
        closures = read_closures(deps.store)
        if any(each.includes(closure) and not closure.includes(each) for each in closures.closures):
            raise Refusal("the whole site is closed on that day; reopen it without a clinician")
        update(deps.store, closures, lambda c: c.without(closure, yesterday))

        def reopen(visit: Appointment) -> set[str]:
            zone = read_recipient(deps.store, visit.recipient_key).timezone
            return change_source(deps, visit, partial(set_override, override=None), zone).due_soon

        visits = [v for v in _covered(deps, closure) if v.is_closed]
        wake_scheduler(deps, chain(*deps.runtime.gather(reopen, visits)))
        follow_closure(deps, closure, is_closed=False)
        return Reopened(sum(visit.status == "booked" for visit in visits))


def _may_be_closed(visit: Appointment) -> bool:
    """One that is closed already may be told in another way, such as in quiet hours."""
    is_only_closed = visit.is_closed and visit.status == "booked"
    return is_only_closed or not (visit.is_called_off or visit.has_left_export)


def _closure(deps: Dependencies, location: str, day: str, override: Override) -> Closure:
    config, closure = deps.config, Closure(location, date.fromisoformat(day), override)
    if config.locations and not location:
        raise BadRequest(f"location: is required, and must be one of {', '.join(config.locations)}")
    if closure.day < day_of(deps.runtime.now(), config.zone_of(location)):
        raise BadRequest("day: has passed")
    return closure


def _covered(deps: Dependencies, closure: Closure) -> list[Appointment]:
    visits, after = visits_around(deps, closure.day, None, closure.location)
    while after:
        more, after = visits_around(deps, closure.day, after, closure.location)
        visits += more
    return [each for each in visits if each.start_at > deps.runtime.now() and closure.covers(each)]
