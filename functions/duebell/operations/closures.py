"""Closing a site, or one clinician's diary, for a day."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import chain

from duebell.config.confidential import is_confidential
from duebell.config.model import Config
from duebell.content.messages import render_for
from duebell.content.templates import SAMPLE_LINKS, template_error
from duebell.content.variables import Subject, variables_for
from duebell.desk.days import visits_around
from duebell.desk.standings import VisitStanding, read_standings
from duebell.desk.visibility import sees_visit
from duebell.desk.wording import Wording
from duebell.domain.channels import Channel
from duebell.domain.record import day_of
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.changes import set_override
from duebell.domain.schedule.closures import Closure
from duebell.domain.schedule.source import Appointment, Listing, Override, Source, clinician_words
from duebell.domain.schedule.standing import NextMessage
from duebell.formats.records.fields import Day, LocationKey, Name, Reference
from duebell.intake.dry_run import dry_run_of, stop_reading
from duebell.intake.planning.reconcile import change_source
from duebell.operation import BadRequest, Operation, Refusal
from duebell.operations.call_list import CallLine
from duebell.ports import Dependencies, update
from duebell.queries import paused_channels, read_closures, read_recipient
from duebell.reporting.visits import erased_visits, follow_closure
from duebell.waking import wake_scheduler

_AT_ONCE_S = 120


@dataclass(frozen=True)
class ToldLine:
    appointment: str
    recipient: str
    name: str
    when: str  # the visit's time, as people say it
    channel: str
    sent: str  # when the message goes, likewise
    waits: bool  # for quiet hours to end, or for anything else
    text: str  # If an address has several visits, it gets these in one message.


@dataclass(frozen=True)
class Closed:
    cancelled: int  # not counting those that were closed already
    messages: int  # still to go, one for each address
    unreachable: int
    calls: list[CallLine]  # those visits
    sample: str  # one of the messages
    other_clinicians: list[str]  # whose visits stay, in case one is the same under another spelling
    told: list[ToldLine]
    clinicians: list[str]  # all who have a coming visit there on that day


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
        stop_reading(deps, Reminder, Listing)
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
        return self._summary(deps, closure, whole_day, closed, sum(not v.override for v in visits))

    def _summary(
        self,
        deps: Dependencies,
        closure: Closure,
        whole_day: list[Appointment],
        closed: list[Appointment],
        cancelled: int,
    ) -> Closed:
        after = [each for each in read_standings(deps, closed) if not each.is_given_away]
        after.sort(key=lambda each: (each.visit.start_at, each.visit.id))
        wording = Wording(deps.config, paused_channels(deps.store, deps.config.channels))
        shown, now = [each for each in after if sees_visit(deps, each.visit)], closure.override.at
        unreachable = (each for each in shown if each.standing.reason and not each.standing.next)
        calls = [CallLine.of(each, closure.day, wording) for each in unreachable]
        texts = (self._text(deps.config, x, c) for x in shown for c in self._channels(deps, x)[:1])
        staying = (
            each for each in whole_day if each.state == "booked" and not closure.covers(each)
        )
        spellings = {tuple(clinician_words(each.clinician)): each.clinician for each in whole_day}
        return Closed(
            cancelled=cancelled,
            messages=len({_message_to(deps, each) for each in after} - {None}),
            unreachable=len(calls),
            calls=calls,
            sample=next(filter(None, texts), ""),
            other_clinicians=sorted({each.clinician for each in staying}),
            told=[self._told(wording, x, x.standing.next, now) for x in shown if x.standing.next],
            clinicians=sorted(name for words, name in spellings.items() if words),
        )

    def _check_template(self, deps: Dependencies, found: list[VisitStanding]) -> None:
        """Refuses, before anything is changed, a template that some visit cannot fill."""
        config = deps.config
        for each in found:
            if not (channels := self._channels(deps, each)):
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

    def _channels(self, deps: Dependencies, found: VisitStanding) -> tuple[Channel, ...]:
        config = deps.config
        return config.correction_channels(config.plan_named(found.visit.plan), self.template)

    def _told(
        self, wording: Wording, found: VisitStanding, message: NextMessage, now: float
    ) -> ToldLine:
        visit = found.visit
        is_paused = message.channel in wording.paused
        return ToldLine(
            appointment=visit.id,
            recipient=visit.recipient,
            name=found.history.person.name,
            when=wording.when(visit.start_at, visit.zone),
            channel=message.channel,
            sent="when sending is resumed" if is_paused else wording.when(message.at, visit.zone),
            waits=is_paused or message.at > now + _AT_ONCE_S,
            text=self._text(wording.config, found, message.channel),
        )

    def _text(self, config: Config, found: VisitStanding, channel: Channel) -> str:
        visit, person = found.visit, found.history.person
        subjects = [Subject(visit, visit.start_at, person)]
        content = render_for(config, self.template, channel, person, subjects, SAMPLE_LINKS)
        return content.text if content and visit.plan else ""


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


def _message_to(deps: Dependencies, found: VisitStanding) -> object:
    """It is equal for visits that share a closure's message, and None if none will go."""
    if not (message := found.standing.next):
        return None
    if is_confidential(deps.config, found.visit):
        return found.visit.id
    person = found.history.person
    return message.channel, person.address_on(message.channel) or person.id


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
