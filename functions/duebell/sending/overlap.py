"""Keeps a visit's messages from repeating each other, or arriving in the wrong order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from duebell.addressing import history_of
from duebell.content.quotes import quote_of
from duebell.content.variables import Subject
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import day_of
from duebell.domain.reminders.notices import DAY, TIME, Notice, Quote
from duebell.domain.reminders.plans import MERGE_S
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.reminders.transitions import CONFIRMED, MERGED, REBOOKED
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import Appointment, PlannedReminder
from duebell.ports import Dependencies
from duebell.queries import visits_of
from duebell.sending.blocked import SHORT_WAIT_S, Stop, Wait

_COURSE_S = 600
_NEEDLESS = Stop(State.CANCELLED, MERGED)


@dataclass(frozen=True)
class Overlap:
    """One reminder, among the others of its visit."""

    deps: Dependencies
    reminder: Reminder
    planned: PlannedReminder
    visit: Appointment
    person: Recipient
    now: float

    def check(self) -> Stop | Wait | None:
        if self.planned.purpose == "follow-up":
            return self._check_follow_up()
        if self._next_step_is_near():
            return _NEEDLESS
        may_skip = self.planned.unless_confirmed and self.visit.response
        if not (may_skip or self.visit.earlier or self.visit.corrections):  # nothing has changed
            return None
        ids = [id for id in self.visit.reminder_ids if id != self.reminder.id]
        others = self.deps.store.get_many(Reminder, ids).values()
        history = history_of(self.deps, self.visit, self.person, others)
        under_way = [x for x in others if x.is_being_sent(self.now)]
        if any(history.untrue_facts(notice) for x in under_way for notice in x.notices[-1:]):
            return self._wait  # Otherwise the other message could arrive last.
        if history.is_spared(self.planned):
            return Stop(State.CANCELLED, CONFIRMED)
        if self.planned.purpose == "step":
            return self._check_step(history)
        if not self._is_owed(history, self.planned) or self._is_covered_by_another_visit():
            return self._wait if under_way else _NEEDLESS
        gives_way = self.planned.purpose == "repeat" and self._correction_is_due(history)
        return self._wait if gives_way else None

    @property
    def _wait(self) -> Wait:
        return Wait(self.now + SHORT_WAIT_S, "correction")

    def _next_step_is_near(self) -> bool:
        """Whether the next step can replace this one: same channel, and it gives the time too."""
        own = self.planned
        if own.merges_at is None:
            return False
        later = [each for each in self.visit.steps if each != own and each.send_at >= own.send_at]
        if not (following := min(later, key=lambda each: each.send_at, default=None)):
            return False
        # A step that is already due keeps its times, even if a change has brought the next nearer.
        is_overtaken = self.now > max(own.send_at + MERGE_S, following.send_at - MERGE_S)
        if self.now < own.merges_at and not is_overtaken:
            return False
        lost_facts = self._says(own).stated - self._says(following).stated
        can_go = self.reminder.channel in following.channels and self.now < following.expires_at
        may_be_skipped = following.unless_confirmed and self.visit.response
        return can_go and not (lost_facts & {DAY, TIME} or may_be_skipped)

    def _check_step(self, history: VisitHistory) -> Stop | Wait | None:
        """A correction within the hour takes its place, unless it has a purpose of its own."""
        step = self.planned
        if self.reminder.claim and self._was_repeated(history):
            return _NEEDLESS
        if step.is_late and history.would_only_repeat(self._says(step)):  # The visit has moved.
            return _NEEDLESS
        if not step.catch_up or step.send_at >= self.visit.start_at - MERGE_S:
            return None
        if self._correction_is_due(history):
            return self._wait
        just_told = [
            notice.quote or Quote(0)
            for notice in _heard_notices(history, self.visit.corrections)
            if notice.channel == self.reminder.channel and self.now - notice.at < MERGE_S
        ]
        says = self._says(step)
        unsaid = (says.stated & {DAY, TIME}).difference(*(each.stated for each in just_told))
        is_news = history.would_correct(says) or (unsaid and self.visit.correction("booked"))
        return _NEEDLESS if just_told and not is_news else None

    def _was_repeated(self, history: VisitHistory) -> bool:
        """The visit changed while this reminder's call was unsettled, and a copy went instead."""
        template = self.planned.template
        copies = (each for each in self.visit.corrections if each.template == template)
        has_gone = any(each.at >= self.planned.send_at for each in _heard_notices(history, copies))
        return has_gone and not history.would_correct(self._says(self.planned))

    def _correction_is_due(self, history: VisitHistory) -> bool:
        """Whether a correction is due on the same channel, and not held back by quiet hours."""
        for planned in self.visit.corrections:
            other = history.reminders.get(planned.id)
            if other and other.is_on_its_way and other.channel == self.reminder.channel:
                is_due = other.due_at <= self.now + 2 * SHORT_WAIT_S
                if is_due and self._is_owed(history, planned):
                    return True
        return False

    def _is_owed(self, history: VisitHistory, correction: PlannedReminder) -> bool:
        return history.is_owed(correction, self._says(correction), self.now)

    def _says(self, planned: PlannedReminder) -> Quote:
        subject = Subject(self.visit, self.visit.start_at, self.person)
        return quote_of(
            self.deps.config, planned.template, self.reminder.channel, subject, self.now
        )

    def _check_follow_up(self) -> Stop | None:
        theirs = list(visits_of(self.deps, self.person))
        if self.visit.status == "no-show" and any(map(self._is_rebooking, theirs)):
            return Stop(State.CANCELLED, REBOOKED)
        return _NEEDLESS if any(map(self._follows_up_instead, theirs)) else None

    def _is_rebooking(self, other: Appointment) -> bool:
        """Any later visit counts, since nothing says which one takes a missed visit's place."""
        return (
            other.start_at > self.visit.start_at
            and other.status in ("booked", "arrived")
            and not (other.is_called_off or other.has_left_export)
        )

    def _follows_up_instead(self, other: Appointment) -> bool:
        """Of a patient's visits on one day that send the same follow-up, only the last does."""
        own = self.visit
        return (
            (other.start_at, other.id) > (own.start_at, own.id)
            and day_of(other.start_at, own.zone) == day_of(own.start_at, own.zone)
            and (other.plan, other.location, other.routing) == (own.plan, own.location, own.routing)
            and any(
                (each.purpose, each.template) == ("follow-up", self.planned.template)
                for each in other.planned
            )
        )

    def _is_covered_by_another_visit(self) -> bool:
        if self.planned.purpose not in ("cancelled", "booked"):
            return False
        others = [each for each in visits_of(self.deps, self.person) if each.id != self.visit.id]
        if self.planned.purpose == "booked":
            return any(map(self._opens_its_course, others))
        # Some record systems change a visit by cancelling it and booking it anew.
        return any(each.state == "booked" and each.has_slot_of(self.visit) for each in others)

    def _opens_its_course(self, other: Appointment) -> bool:
        """Of the visits that are booked together under one plan, only the first is announced."""
        news, own = other.correction("booked"), self.visit
        is_together = news and abs(other.first_seen_at - own.first_seen_at) < _COURSE_S
        is_first = (other.start_at, other.id) < (own.start_at, own.id)
        return bool(is_together and is_first and other.plan == own.plan)


def _heard_notices(history: VisitHistory, planned: Iterable[PlannedReminder]) -> Iterator[Notice]:
    """The notices of these reminders that reached the patient, or may have."""
    for each in planned:
        if reminder := history.reminders.get(each.id):
            yield from (notice for notice in reminder.notices if notice in history.heard)
