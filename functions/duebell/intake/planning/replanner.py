"""Works out what follows from a change to a visit: new steps, a correction, or a follow-up.

A correction is only proposed here. Whether the patient needs it depends on what they were told,
which `reconcile` reads before it writes one, and a sender reads again before it sends one.
"""

from dataclasses import dataclass

from duebell.config.model import Config
from duebell.content.quotes import facts_of
from duebell.domain.copying import replace
from duebell.domain.record import DAY_S
from duebell.domain.reminders.reminder import Purpose
from duebell.domain.schedule.source import Appointment, PlannedReminder, Series, Source
from duebell.domain.schedule.write_backs import dated
from duebell.intake.planning import planner

_EARLIEST_S = DAY_S + 3600  # a step can go this much ahead of its time, in a message for several
_RECENT_S = 3 * DAY_S  # For this long a booking is news, which covers a weekend.
_CLOCKS_S = 600  # by then, another function may think that a visit has begun
_GATHER_S = 10  # for the rest of a closure or an import, which may change what is to be said


@dataclass(frozen=True)
class Replanner:
    config: Config
    now: float
    patients_zone: str = ""
    catch_up: bool = True
    arrived_at: float = 0  # This is of the import, and is the same for all its records.
    is_loading: bool = True  # The import brings an existing schedule, and not new bookings.

    def after_change(self, old: Source, new: Source) -> Source:
        """`new`, with the reminders that it should have now."""
        if old.etag and old.override == new.override and old.says_the_same_as(new):
            return new
        if isinstance(old, Appointment) and isinstance(new, Appointment):
            new = dated(old, self._to_be_recounted(old, new), self.now)
            new = new if old.etag else self._first_seen(new)
            if new.state == "booked":
                return self._while_booked(old, new)
            is_told_as_before = (
                old.is_called_off and new.is_called_off and not self._has_closure_changed(old, new)
            )
            corrections = old.corrections if is_told_as_before else self._cancellation(new)
            return planner.with_plan(new, (*corrections, *self._follow_ups(new)), self.now)
        if isinstance(new, Series) and new.state == "booked":
            return planner.restarted(new, self.now)
        return planner.with_plan(new, (), self.now)

    def again(self, visit: Appointment, *, readdressed: bool) -> Appointment:
        """After a change to its plan, or to how its patient is reached."""
        if visit.start_at <= self.now or visit.plan not in self.config.plans:
            return visit
        if visit.state != "booked":
            is_retold = readdressed and (visit.corrections or visit.is_closed)
            return (
                planner.with_plan(visit, self._cancellation(visit), self.now)
                if is_retold
                else visit
            )
        steps = planner.with_edited_steps(self.config, visit, self.patients_zone, self.now)
        if readdressed and self._may_have_been_tried(visit):
            return self._planned(visit, steps, self._corrections(visit, steps))
        is_same = (set(steps.steps), steps.aliases) == (set(visit.steps), visit.aliases)
        return visit if is_same else self._planned(visit, steps, visit.corrections)

    def announced(self, visit: Appointment, template: str | None) -> Appointment:
        """With a message that tells of the visit now, unless it has one."""
        found = () if visit.correction("booked") else self._announcement(visit, template)
        return planner.with_plan(visit, (*found, *visit.planned), self.now) if found else visit

    def _to_be_recounted(self, old: Appointment, new: Appointment) -> Appointment:
        """A no-show stays one if it is then rebooked under the same id, for a coming time."""
        is_on_again = (old.status, new.status) == ("no-show", "booked") and new.start_at > self.now
        is_rebooked = is_on_again and planner.has_moved(old, new)
        if is_rebooked or not old.is_counted(self.now + _CLOCKS_S):
            return new
        return replace(new, to_recount=tuple(sorted({*old.to_recount, old.start_at})))

    def _while_booked(self, old: Appointment, new: Appointment) -> Appointment:
        config, zone = self.config, self.patients_zone
        if old.state != "booked" or planner.has_moved(old, new):
            steps = planner.with_fresh_steps(config, new, zone, self.now, catch_up=self.catch_up)
            is_news = new.is_new_booking and new.first_seen_at > self.now - _RECENT_S
            on_booked = config.plan_named(new.plan).on_booked
            news = self._announcement(new, on_booked if is_news and not old.plan else None)
            corrections = self._corrections(new, steps)
            if old.recipient != new.recipient:  # Their visit takes no cancelled one's place.
                own = (x for x in corrections if x.purpose != "booked" or x.template == on_booked)
                corrections = tuple(own)
            return self._planned(new, steps, (*news, *corrections))
        if old.plan != new.plan:
            steps = planner.with_steps_of_new_plan(config, new, zone, self.now)
            return self._planned(new, steps, self._all_corrections(new, steps))
        steps, plan = new, config.plan_named(new.plan)
        if old.timezone != new.timezone:
            steps = planner.with_edited_steps(config, new, zone, self.now)
        facts = {fact for name in plan.templates for fact in facts_of(config, name)}
        is_same = (old.quote.only(facts), old.routing) == (new.quote.only(facts), new.routing)
        return self._planned(
            new, steps, old.corrections if is_same else self._corrections(new, steps)
        )

    def _first_seen(self, visit: Appointment) -> Appointment:
        """An export's window moves each night, and then shows visits that were booked long ago."""
        if not (self.catch_up and visit.updated_at > self.now - _RECENT_S):
            return visit
        return replace(visit, first_seen_at=self.arrived_at, is_new_booking=not self.is_loading)

    def _announcement(
        self, visit: Appointment, template: str | None
    ) -> tuple[PlannedReminder, ...]:
        send_at, expires_at = self.now + _GATHER_S, min(visit.start_at, self.now + _RECENT_S)
        found = self._correction(visit, "booked", template)
        return tuple(replace(each, send_at=send_at, expires_at=expires_at) for each in found)

    def _follow_ups(self, visit: Appointment) -> list[PlannedReminder]:
        """Nobody has missed a visit that the clinic had called off, or is unsure of."""
        is_wanted = self.catch_up and visit.is_outcome_read and not (visit.override or visit.doubt)
        return planner.follow_ups_of(self.config, visit, self.now + _GATHER_S) if is_wanted else []

    def _planned(
        self, visit: Appointment, steps: Appointment, corrections: tuple[PlannedReminder, ...]
    ) -> Appointment:
        """In the order of writing: a step gives way to `on_moved`, and a repeat to a step."""
        first = (each for each in corrections if each.purpose != "repeat")
        last = (each for each in corrections if each.purpose == "repeat")
        visit = replace(visit, aliases=steps.aliases, missed_steps=steps.missed_steps)
        return planner.with_plan(visit, (*first, *steps.steps, *last), self.now)

    def _corrections(self, visit: Appointment, steps: Appointment) -> tuple[PlannedReminder, ...]:
        return self._all_corrections(visit, steps) if self._may_have_been_tried(visit) else ()

    def _all_corrections(
        self, visit: Appointment, steps: Appointment
    ) -> tuple[PlannedReminder, ...]:
        """`on_moved`, and failing that a repeat of the latest step that has had its turn."""
        if visit.start_at <= self.now:
            return ()
        plan, booked = self.config.plan_named(visit.plan), visit.correction("booked")
        moved = self._correction(visit, "moved", plan.on_moved)
        # A visit may change before its patient has heard of it at all.
        if booked and booked.expires_at > self.now and booked.template in plan.templates:
            again = self._announcement(visit, booked.template)
            moved += tuple(
                replace(x, expires_at=min(x.expires_at, booked.expires_at)) for x in again
            )
        repeatable = sorted((s for s in steps.steps if s.catch_up), key=lambda step: step.send_at)
        passed = [step for step in repeatable if step.is_late or step.send_at <= self.now]
        # If the visit was under another plan at the time, it has no step for that turn.
        fresh = planner.with_fresh_steps(
            self.config, visit, self.patients_zone, self.now, catch_up=True
        )
        had = {step.template for step in passed}
        passed += [step for step in fresh.steps if step.is_late and step.template not in had]
        # If none has passed, the first may have gone early with a sibling's.
        if not (self.catch_up and (step := next(iter(passed[-1:] or repeatable), None))):
            return moved
        repeat = replace(
            step,
            id=visit.reminder_id("repeat", visit.revision),
            purpose="repeat",
            send_at=max(self.now, step.send_at) if step.is_late else self.now,
            expires_at=visit.start_at,
            merges_at=None,
            unless_confirmed=False,
        )
        return (*moved, repeat)

    def _cancellation(self, visit: Appointment) -> tuple[PlannedReminder, ...]:
        order, found = visit.override, tuple[PlannedReminder, ...]()
        if order and order.template:
            found = self._correction(visit, "closed", order.template)
        elif visit.is_called_off and self._may_have_been_tried(visit):
            found = self._correction(
                visit, "cancelled", self.config.plan_named(visit.plan).on_cancelled
            )
        any_hour = bool(order and order.ignores_quiet_hours)
        return tuple(
            replace(each, send_at=self.now + _GATHER_S, ignores_quiet_hours=any_hour)
            for each in found
        )

    def _correction(
        self, visit: Appointment, purpose: Purpose, template: str | None
    ) -> tuple[PlannedReminder, ...]:
        plan = self.config.plan_named(visit.plan)
        channels = self.config.correction_channels(plan, template) if template else ()
        if not (template and channels) or visit.start_at <= self.now + _GATHER_S:
            return ()
        correction = PlannedReminder(
            id=visit.reminder_id(purpose, visit.revision),
            step=purpose,
            purpose=purpose,
            channels=channels,
            template=template,
            send_at=self.now,
            expires_at=visit.start_at,
        )
        return (correction,)

    def _has_closure_changed(self, old: Appointment, new: Appointment) -> bool:
        return (old.is_closed or new.is_closed) and new.override != old.override

    def _may_have_been_tried(self, visit: Appointment) -> bool:
        has_been_due = any(each.send_at <= self.now + _EARLIEST_S for each in visit.planned)
        return has_been_due or bool(visit.earlier or visit.calls)
