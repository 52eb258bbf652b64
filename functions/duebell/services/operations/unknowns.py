"""Operations on the reminders that may or may not have been sent."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from duebell.domain import transitions
from duebell.domain.lanes import END_OF_TIME, Lane
from duebell.domain.record import utc
from duebell.domain.reminder import Reminder, State
from duebell.ports import Conflict, Gone, World
from duebell.services.backlog import Backlog
from duebell.services.fields import ConfiguredChannel, Moment, Reference
from duebell.services.operations.base import NotFound, Operation, Refusal
from duebell.services.operations.views import ReminderView

Verdict = Annotated[Literal["sent", "resend"], Field(alias="as")]

_MOST_LISTED = 50
_MOST_RESOLVED = 5000


@dataclass(frozen=True)
class UnknownsView:
    as_of: str  # pass it to resolve-all, which then leaves later ones alone
    reminders: list[ReminderView]  # the oldest


@dataclass(frozen=True)
class ResolvedView:
    resolved: int
    more: bool


class Unknowns(Operation):
    NAME = "unknowns"
    ACTS = AUDITED = False

    channel: ConfiguredChannel

    def run(self, world: World) -> UnknownsView:
        now = world.runtime.now()
        reminders = _unknown(world, self.channel, END_OF_TIME, _MOST_LISTED)
        return UnknownsView(utc(now), [ReminderView.of(reminder) for reminder in reminders])


class Resolve(Operation):
    NAME = "resolve"

    id: Reference
    verdict: Verdict

    def run(self, world: World) -> ReminderView:
        if (reminder := world.store.get(Reminder, self.id)) is None:
            raise NotFound(f"there is no reminder {self.id}")
        if reminder.state is not State.UNKNOWN:
            raise Refusal(f"{self.id} is {reminder.state}; only an unknown can be resolved")
        if (resolved := _resolve(world, reminder, self.verdict)) is None:
            raise Refusal(f"{self.id} has just changed; look at it again")
        if resolved.state is State.SCHEDULED:
            world.wake.scheduler(resolved.channel)
        return ReminderView.of(resolved)


class ResolveAll(Operation):
    """Safe to repeat: one that has become unknown again since `before` is left alone."""

    NAME = "resolve-all"

    channel: ConfiguredChannel
    verdict: Verdict
    before: Moment

    def run(self, world: World) -> ResolvedView:
        reminders = _unknown(world, self.channel, self.before, _MOST_RESOLVED)
        resolved = world.runtime.gather(lambda r: _resolve(world, r, self.verdict), reminders)
        if self.verdict == "resend":
            world.wake.scheduler(self.channel)
        return ResolvedView(sum(map(bool, resolved)), more=len(reminders) == _MOST_RESOLVED)


def _unknown(world: World, channel: str, before: float, most: int) -> list[Reminder]:
    entries = islice(Backlog(world.store, channel, Lane.UNKNOWN, before), most)
    found = world.store.get_many(Reminder, (entry.id for entry in entries)).values()
    unknown = (r for r in found if r.state is State.UNKNOWN and r.due_at <= before)
    return sorted(unknown, key=lambda reminder: (reminder.due_at, reminder.id))


def _resolve(world: World, reminder: Reminder, verdict: str) -> Reminder | None:
    """No second try after a lost race: the operator judged the reminder as it was."""
    with suppress(Conflict, Gone):
        now = world.runtime.now()
        return world.store.put(transitions.resolve(reminder, now, resend=verdict == "resend"))
    return None
