"""Operations on the reminders that may or may not have been sent."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from duebell.domain.record import epoch, utc
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder, State, WorkList
from duebell.formats.records.fields import ConfiguredChannel, IsoTime, Reference
from duebell.operation import Operation, Refusal
from duebell.operations.reminders import ReminderView, find_reminder
from duebell.ports import Deleted, Dependencies, update
from duebell.scheduling.backlog import Backlog
from duebell.scheduling.health import count_unknown
from duebell.scheduling.recovery import is_being_looked_up
from duebell.waking import wake_scheduler

Verdict = Literal["sent", "resend"]

_MAX_LISTED = 50
_MAX_RESOLVED = 5000


@dataclass(frozen=True)
class UnknownsView:
    as_of: str  # pass it to resolve-all, which then leaves later ones alone
    reminders: list[ReminderView]  # the oldest
    being_looked_up: list[str]  # the ids of those that need nobody yet
    to_settle: int  # This counts all that need a person, listed or not.


@dataclass(frozen=True)
class ResolvedView:
    resolved: int
    more: bool
    states: dict[State, int]  # in which those now stand
    changed: int  # others, which something else settled at the same moment


class Unknowns(Operation[UnknownsView], name="unknowns", role="read"):
    channel: ConfiguredChannel

    def run(self, deps: Dependencies) -> UnknownsView:
        now = int(deps.runtime.now())  # A time is handed back in whole seconds.
        reminders = _unknown(deps, self.channel, now, _MAX_LISTED)
        asked = [each.id for each in reminders if is_being_looked_up(deps.config, each, now)]
        total, all_asked = count_unknown(deps, self.channel, now)
        return UnknownsView(utc(now), [*map(ReminderView.of, reminders)], asked, total - all_asked)


class Resolve(Operation[ReminderView], name="resolve", role="act"):
    id: Reference
    as_: Verdict

    def run(self, deps: Dependencies) -> ReminderView:
        reminder = find_reminder(deps, self.id)
        if reminder.state is not State.UNKNOWN:
            raise Refusal(f"{self.id} is {reminder.state}; only an unknown can be resolved")
        if (resolved := _resolve(deps, reminder, self.as_)) is None:
            raise Refusal(f"{self.id} has just changed; look at it again")
        if resolved.state is State.SCHEDULED:
            wake_scheduler(deps, [resolved.channel])
        return ReminderView.of(resolved)


class ResolveAll(Operation[ResolvedView], name="resolve-all", role="act"):
    """It settles only those that needed a person at `before`."""

    channel: ConfiguredChannel
    as_: Verdict
    before: IsoTime
    seen: int | None = None  # The index lags, so an older one may have appeared since.

    def run(self, deps: Dependencies) -> ResolvedView:
        at = min(epoch(self.before), deps.runtime.now())
        found = _unknown(deps, self.channel, at, _MAX_RESOLVED)
        reminders = [each for each in found if not is_being_looked_up(deps.config, each, at)]
        if self.seen is not None and len(reminders) > self.seen:
            raise Refusal("there are more than the list showed; look at it again")
        resolved = deps.runtime.gather(lambda r: _resolve(deps, r, self.as_), reminders)
        if self.as_ == "resend":
            wake_scheduler(deps, [self.channel])
        states = Counter(each.state for each in resolved if each)
        more, changed = len(found) == _MAX_RESOLVED, len(reminders) - states.total()
        return ResolvedView(states.total(), more, dict(states), changed)


def _unknown(deps: Dependencies, channel: str, before: float, limit: int) -> list[Reminder]:
    entries = islice(Backlog(deps.store, channel, WorkList.UNKNOWN, before), limit)
    found = deps.store.get_many(Reminder, (entry.id for entry in entries)).values()
    unknown = (r for r in found if r.state is State.UNKNOWN and r.due_at < before)
    return sorted(unknown, key=lambda reminder: (reminder.due_at, reminder.id))


def _resolve(deps: Dependencies, reminder: Reminder, verdict: str) -> Reminder | None:
    """None if it has changed: the operator judged the reminder as it was."""
    resolved: Reminder | None = None

    def resolve(current: Reminder) -> Reminder:
        nonlocal resolved
        is_as_seen = current.history == reminder.history
        resend = verdict == "resend"
        resolved = transitions.resolve(current, now, resend=resend) if is_as_seen else None
        return resolved or current

    now = deps.runtime.now()
    with suppress(Deleted):
        update(deps.store, reminder, resolve)
        return resolved
    return None
