"""A reminder that certainly has not gone takes its next channel, or ends."""

from duebell.domain.copying import replace
from duebell.domain.reminders import retry_times
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.reminders.transitions.states import (
    PROVIDER_DOWN,
    is_held,
    move_to,
    started_afresh,
)


def move_on(reminder: Reminder, now: float) -> Reminder:
    """Move to the next channel once the provider has been down for long enough."""
    is_time = retry_times.moves_on_at(reminder) <= now < reminder.expires_at
    waits = reminder.state in (State.SCHEDULED, State.QUEUED) and not is_held(reminder)
    if not (waits and is_time and may_move_on(reminder)):
        return reminder
    return try_next_channel(reminder, now, PROVIDER_DOWN)


def may_move_on(reminder: Reminder) -> bool:
    return bool(reminder.fallbacks) and not reminder.maybe_sent


def try_next_channel(reminder: Reminder, now: float, reason: str) -> Reminder:
    """The current channel goes last in line, since the patient may have no other."""
    in_turn = replace(reminder, fallbacks=(*reminder.fallbacks, reminder.channel))
    return fall_back(State.FAILED, in_turn, now, reason)


def end(state: State, reminder: Reminder, now: float, reason: str) -> Reminder:
    """End as "not sent", unless an earlier call makes that a thing nobody knows."""
    if reminder.maybe_sent:
        return move_to(State.UNKNOWN, reminder, now, reason, due_at=now)
    if state in (State.FAILED, State.SUPPRESSED):
        return fall_back(state, reminder, now, reason)
    return move_to(state, reminder, now, reason)


def fall_back(state: State, reminder: Reminder, now: float, reason: str) -> Reminder:
    """The message certainly did not arrive, so try the next channel, or end in `state`."""
    if not reminder.fallbacks or now >= reminder.expires_at:
        return move_to(state, reminder, now, reason)
    channel, *fallbacks = reminder.fallbacks
    afresh, reason = started_afresh(reminder, now), f"{reminder.channel}:{reason}"
    return move_to(
        State.SCHEDULED, afresh, now, reason, channel=channel, fallbacks=tuple(fallbacks)
    )
