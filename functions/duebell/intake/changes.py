"""Works out what follows from a change to a visit: new steps, and perhaps a correction.

A correction is only proposed here. Whether the patient needs it depends on what they were told,
which `reconcile` reads before it writes one, and a sender reads again before it sends one.
"""

import json
import zlib
from dataclasses import dataclass, replace
from functools import reduce
from operator import xor

from duebell.config.model import Config
from duebell.content.templates import variables_in
from duebell.domain.record import DAY_S
from duebell.domain.source import Appointment, PlannedReminder, Purpose, Series, Source
from duebell.intake import planner

_EARLIEST_S = DAY_S + 3600  # a step can go this much ahead of its time, in a message for several
_GATHER_S = 10  # for a closure to reach everybody at one address, so that they get one message


@dataclass(frozen=True)
class Replanner:
    config: Config
    now: float
    patients_zone: str = ""
    catch_up: bool = True

    def after_change(self, old: Source, new: Source) -> Source:
        """`new`, with the reminders that it should have now."""
        marks = ((each.state, each.status, each.override, each.hold) for each in (old, new))
        if old.etag and len(set(marks)) == 1 and old.says_the_same_as(new):
            return new
        if isinstance(new, Series):
            is_on = new.state == "booked"
            return (
                planner.restarted(new, self.now) if is_on else planner.with_plan(new, (), self.now)
            )
        assert isinstance(old, Appointment)
        assert isinstance(new, Appointment)
        new = replace(new, edits=new.edits ^ self._quoted_edits(old, new))
        if new.state != "booked":
            return planner.with_plan(new, self._word_of_cancelling(old, new), self.now)
        is_afresh = old.state != "booked" or planner.has_moved(old, new)
        if is_afresh:
            steps = planner.with_fresh_steps(
                self.config, new, self.patients_zone, self.now, catch_up=self.catch_up
            )
        elif (old.plan, old.timezone) != (new.plan, new.timezone):
            steps = planner.with_edited_steps(self.config, new, self.patients_zone, self.now)
        else:
            steps = new
        is_same = not is_afresh and old.quote == new.quote
        return self._planned(
            new, steps, old.corrections if is_same else self._corrections(new, steps)
        )

    def again(self, visit: Appointment, *, readdressed: bool) -> Appointment:
        """After a change to its plan, or to how its patient is reached."""
        if (
            visit.state != "booked"
            or visit.start_at <= self.now
            or visit.plan not in self.config.plans
        ):
            return visit
        steps = planner.with_edited_steps(self.config, visit, self.patients_zone, self.now)
        if readdressed and self._may_have_been_tried(visit):
            return self._planned(visit, steps, self._corrections(visit, steps))
        is_same = (set(steps.steps), steps.aliases) == (set(visit.steps), visit.aliases)
        return visit if is_same else self._planned(visit, steps, visit.corrections)

    def _planned(
        self, visit: Appointment, steps: Appointment, corrections: tuple[PlannedReminder, ...]
    ) -> Appointment:
        """In the order of writing: a step gives way to `on_moved`, and a repeat to a step."""
        first = (each for each in corrections if each.purpose != "repeat")
        last = (each for each in corrections if each.purpose == "repeat")
        visit = replace(visit, aliases=steps.aliases, missed_steps=steps.missed_steps)
        return planner.with_plan(visit, (*first, *steps.steps, *last), self.now)

    def _corrections(self, visit: Appointment, steps: Appointment) -> tuple[PlannedReminder, ...]:
        """`on_moved`, and failing that a repeat of the latest step whose time has passed."""
        if not self._may_have_been_tried(visit) or visit.start_at <= self.now:
            return ()
        moved = self._news(visit, "moved", self.config.plan_named(visit.plan).on_moved)
        passed = [s for s in steps.steps if s.catch_up and (s.is_late or s.send_at <= self.now)]
        if not (passed and self.catch_up):
            return moved
        latest = max(passed, key=lambda step: step.send_at)
        repeat = replace(
            latest,
            id=visit.reminder_id("repeat", visit.revision),
            purpose="repeat",
            send_at=max(self.now, latest.send_at),
            expires_at=visit.start_at,
            merges_at=None,
        )
        return (*moved, repeat)

    def _word_of_cancelling(
        self, old: Appointment, new: Appointment
    ) -> tuple[PlannedReminder, ...]:
        if not new.is_called_off:
            return ()
        if (order := new.override) and order.template and order != old.override:
            send_at, any_hour = self.now + _GATHER_S, order.ignores_quiet_hours
            news = self._news(new, "closed", order.template)
            return tuple(
                replace(each, send_at=send_at, ignores_quiet_hours=any_hour) for each in news
            )
        if old.is_called_off:
            return old.corrections
        on_cancelled = self.config.plan_named(new.plan).on_cancelled
        return self._news(new, "cancelled", on_cancelled) if self._may_have_been_tried(old) else ()

    def _news(
        self, visit: Appointment, purpose: Purpose, template: str | None
    ) -> tuple[PlannedReminder, ...]:
        plan = self.config.plan_named(visit.plan)
        channels = self.config.channels_for_news(plan, template) if template else ()
        if not (template and channels) or visit.start_at <= self.now:
            return ()
        news = PlannedReminder(
            id=visit.reminder_id(purpose, visit.revision),
            step=purpose,
            purpose=purpose,
            channels=channels,
            template=template,
            send_at=self.now,
            expires_at=visit.start_at,
        )
        return (news,)

    def _may_have_been_tried(self, visit: Appointment) -> bool:
        soon = self.now + _EARLIEST_S
        return bool(visit.earlier) or any(each.send_at <= soon for each in visit.planned)

    def _quoted_edits(self, old: Appointment, new: Appointment) -> int:
        """A checksum of the edits to what templates quote, which undoing an edit undoes.

        A detail that only appears, or only vanishes, makes no earlier message untrue.
        """
        before, after = (
            {"type": each.type, "clinician": each.clinician} | json.loads(each.data)
            for each in (old, new)
        )
        edited = {n for n in before if before[n] and after.get(n) not in (None, "", before[n])}
        templates = self.config.plan_named(new.plan).templates if edited else ()
        quoted = {name for template in templates for name in variables_in(self.config, template)}
        values = (repr((name, each[name])) for name in edited & quoted for each in (before, after))
        return reduce(xor, (zlib.crc32(value.encode()) for value in values), 0)
