"""Some record systems move a visit by cancelling it and booking another.

A patient who hears of the cancellation is told of the new visit too, in the same message if it has
come by then. Both things are said, so nothing rests on the guess that one replaces the other.
Either may arrive first: an import looks when it books a visit, and a sender before it tells of a
cancellation.
"""

from collections.abc import Iterable
from functools import partial

from duebell.config.model import Config
from duebell.content.quotes import facts_of
from duebell.domain.record import DAY_S
from duebell.domain.reminders.notices import DAY
from duebell.domain.schedule.source import Appointment
from duebell.intake.planning.reconcile import reconcile
from duebell.intake.planning.replanner import Replanner
from duebell.ports import Dependencies, update

_TOGETHER_S = DAY_S + 3600  # The two may come in the exports of two nights.


def is_rebooking(new: Appointment, old: Appointment) -> bool:
    """The same slot under another id is no news, and its cancellation is never sent."""
    news = old.correction("cancelled")
    if not (news and new.state == "booked") or new.has_slot_of(old):
        return False
    return new.booked_at > max(old.booked_at, news.send_at - _TOGETHER_S) and (
        new.booked_at < news.send_at + _TOGETHER_S
    )


def announce_rebookings(
    deps: Dependencies, booked: Iterable[Appointment], cancelled: Iterable[Appointment]
) -> tuple[list[Appointment], set[str]]:
    """Returns the rebookings as they now stand, and the channels on which something is due."""
    replanner, cancelled = Replanner(deps.config, deps.runtime.now()), list(cancelled)
    found, due_soon = [], set[str]()
    for visit in booked:
        if any(is_rebooking(visit, each) for each in cancelled):
            after = update(deps.store, visit, partial(_announced, replanner))
            due_soon |= reconcile(deps, after) if after is not visit else set()
            found.append(after)
    return found, due_soon


def _announced(replanner: Replanner, visit: Appointment) -> Appointment:
    template = _template_for(replanner.config, visit) if visit.state == "booked" else None
    return replanner.announced(visit, template)


def _template_for(config: Config, visit: Appointment) -> str | None:
    """The first that gives the day. A step that goes later than these may say "tomorrow"."""
    plan = config.plan_named(visit.plan)
    early = (step.template for step in plan.steps_before if step.catch_up and step.lead[0] > 1)
    names = filter(None, (plan.on_booked, plan.on_moved, *early))
    return next((name for name in names if DAY in facts_of(config, name)), None)
