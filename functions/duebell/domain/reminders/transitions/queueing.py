"""From the table to the queue, and on to a sender's claim."""

from duebell.domain.channels import Channel
from duebell.domain.copying import replace
from duebell.domain.limits import LEASE_S, MESSAGE_LOST_AFTER_S
from duebell.domain.patients.consent import UNREAD_REPLY
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.reminders.transitions.fallbacks import end
from duebell.domain.reminders.transitions.retries import again
from duebell.domain.reminders.transitions.states import (
    WAITING,
    is_held,
    is_open_under,
    move_to,
    without_call,
)

_MAX_NOTICES = 6


def admit(reminder: Reminder, now: float, *, token: str, arrives_at: float) -> Reminder:
    """Mark the reminder as queued, for the first time or because its queue message seems lost."""
    if not needs_message(reminder, now):
        return reminder
    reason = ""
    if reminder.state is State.QUEUED:
        # The first message may only be slow. Keeping its token lets it keep its place in the queue.
        reason, token = "message-lost", reminder.token
    held_until = max(now, arrives_at) + MESSAGE_LOST_AFTER_S
    return move_to(State.QUEUED, reminder, now, reason, token=token, held_until=held_until)


def needs_message(reminder: Reminder, now: float) -> bool:
    lost = reminder.state is State.QUEUED and now >= reminder.held_until
    has_time = max(now, reminder.due_at) < reminder.expires_at
    return (lost or reminder.state is State.SCHEDULED) and has_time


def postpone(reminder: Reminder, now: float, *, token: str, reason: str, due_at: float) -> Reminder:
    """Wait in the table, where waiting is free. It spends no attempt."""
    if not reminder.awaits(token):
        return reminder
    if reason == UNREAD_REPLY:  # The reply may be handled at any moment before the deadline.
        due_at = min(due_at, reminder.expires_at)
    elif due_at >= reminder.expires_at:
        return end(State.EXPIRED, reminder, now, reason)
    since = reminder.refused_since if due_at == reminder.due_at else None  # else it is not late
    return move_to(State.SCHEDULED, reminder, now, reason, due_at=due_at, refused_since=since)


def end_unsent(
    reminder: Reminder, now: float, *, token: str, state: State, reason: str
) -> Reminder:
    """End it unsent, for something that the sender found out before any call."""
    return end(state, reminder, now, reason) if reminder.awaits(token) else reminder


def change_channels(
    reminder: Reminder, now: float, *, token: str, channels: tuple[Channel, ...]
) -> Reminder:
    """Leave a channel that is no longer wanted, for those of `channels` that it has not tried."""
    if not reminder.awaits(token):
        return reminder
    tried = {notice.channel for notice in reminder.notices}
    untried = tuple(channel for channel in channels if channel not in tried)
    return end(State.SUPPRESSED, replace(reminder, fallbacks=untried), now, "channel-changed")


def claim(
    reminder: Reminder,
    now: float,
    *,
    token: str,
    claim: str,
    idempotent: bool,
    notice: Notice | None = None,
) -> Reminder:
    """Take the sole right to call the provider, once."""
    if not reminder.awaits(token) or not reminder.due_at <= now < reminder.expires_at:
        return reminder
    # The channel stopped being idempotent while this retry waited.
    if reminder.maybe_sent and not idempotent:
        return move_to(State.UNKNOWN, reminder, now, "not-idempotent", due_at=now)
    return _claimed(reminder, now, claim, notice)


def join(reminder: Reminder, now: float, *, notice: Notice) -> Reminder:
    """Be claimed for another reminder's message, even if that goes earlier than this one would."""
    if not may_join(reminder, now) or notice.channel not in (reminder.channel, *reminder.fallbacks):
        return reminder
    channels = (reminder.channel, *reminder.fallbacks)
    fallbacks = channels[channels.index(notice.channel) + 1 :]
    joined = replace(reminder, channel=notice.channel, fallbacks=fallbacks, token="")
    return _claimed(joined, now, notice.claim, notice)


def may_join(reminder: Reminder, now: float) -> bool:
    waits = reminder.state in (State.SCHEDULED, State.QUEUED)
    return waits and now < reminder.expires_at and not reminder.maybe_sent


def release(reminder: Reminder, now: float, *, claim: str, reason: str) -> Reminder:
    """Give up a claim under which nothing was sent. It spends no attempt."""
    if not is_open_under(claim, reminder):
        return reminder
    return again(without_call(reminder), now, reason, due_at=reminder.due_at)


def apply_timeouts(reminder: Reminder, now: float, *, idempotent: bool) -> Reminder:
    """Apply what time alone does: a lease ends, a deadline passes."""
    if reminder.state is State.SENDING and now >= reminder.held_until:
        if idempotent and reminder.token and not reminder.withdrawn and now < reminder.expires_at:
            return move_to(State.SCHEDULED, reminder, now, "lease-ended", maybe_sent=True)
        # The claim stays: a sender that was only frozen can still say what happened.
        return move_to(State.UNKNOWN, reminder, now, "lease-ended", due_at=now)
    if is_held(reminder) and now >= reminder.expires_at:
        # Nothing is broken, and the reply may be an opt-out, so no other channel is tried.
        return end(State.SUPPRESSED, replace(reminder, fallbacks=()), now, UNREAD_REPLY)
    if reminder.state in WAITING and now >= reminder.expires_at:
        return end(State.EXPIRED, reminder, now, "deadline")
    return reminder


def drop_data(reminder: Reminder) -> Reminder:
    """Drop the template's data, once it is too late to send the reminder again."""
    return replace(reminder, data="{}", next_check_at=None) if reminder.next_check_at else reminder


def _claimed(reminder: Reminder, now: float, claim: str, notice: Notice | None) -> Reminder:
    notices = (*reminder.notices, notice)[-_MAX_NOTICES:] if notice else reminder.notices
    # The sender takes the template from the visit, which may have a newer one than the reminder.
    template = (notice and notice.quote and notice.quote.template) or reminder.template
    claimed = replace(reminder, claim=claim, calling=True, notices=notices, template=template)
    return move_to(State.SENDING, claimed, now, held_until=now + LEASE_S)
