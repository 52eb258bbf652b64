"""Some record systems move a visit by cancelling it and booking another.

A patient who hears of the cancellation is told of the new visit too, in the same message if it has
come by then. Both things are said, so nothing rests on the guess that one replaces the other.
"""

from collections.abc import Iterable
from functools import partial

from duebell.config.model import Config
from duebell.content.quotes import facts_of
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import DAY
from duebell.domain.schedule.rebookings import rebooking_of
from duebell.domain.schedule.source import Appointment
from duebell.intake.planning.reconcile import is_reconciled, reconcile
from duebell.intake.planning.replanner import Replanner
from duebell.ports import Dependencies, update
from duebell.queries import visits_of


def announce_to(
    deps: Dependencies, person: Recipient, just_stored: Iterable[Appointment] = ()
) -> set[str]:
    """Returns the channels on which something is due. The index may yet lack `just_stored`."""
    theirs = [*{each.id: each for each in (*just_stored, *visits_of(deps, person))}.values()]
    announced = partial(_announced, Replanner(deps.config, deps.runtime.now()))
    due_soon: set[str] = set()
    for new in filter(None, (rebooking_of(old, theirs) for old in theirs)):
        after = update(deps.store, new, announced)
        # Whoever announced it may have died before writing the reminder.
        due_soon |= set() if is_reconciled(after) else reconcile(deps, after)
    return due_soon


def _announced(replanner: Replanner, visit: Appointment) -> Appointment:
    template = _template_for(replanner.config, visit) if visit.state == "booked" else None
    return replanner.announced(visit, template)


def _template_for(config: Config, visit: Appointment) -> str | None:
    """The first that gives the day. A step that goes later than these may say "tomorrow"."""
    plan = config.plan_named(visit.plan)
    early = (step.template for step in plan.steps_before if step.catch_up and step.lead[0] > 1)
    names = filter(None, (plan.on_booked, plan.on_moved, *early))
    return next((name for name in names if DAY in facts_of(config, name)), None)
