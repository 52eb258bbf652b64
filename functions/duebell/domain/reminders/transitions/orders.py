"""What an import, a reply or an operator asks of a reminder."""

from typing import Any

from duebell.domain.channels import Channel
from duebell.domain.copying import replace
from duebell.domain.providers.lookups import RESTORED
from duebell.domain.reminders.reminder import REPLANNED, REVIVED, Reminder, State
from duebell.domain.reminders.transitions.fallbacks import end
from duebell.domain.reminders.transitions.states import (
    BY_OPERATOR,
    CONFIRMED,
    MERGED,
    REOPENED,
    REPLY_HANDLED,
    WAITING,
    is_held,
    may_go_again,
    move_to,
    started_afresh,
    with_ambiguous_refusal,
    with_notice_outcome,
)


def cancel(reminder: Reminder, now: float, reason: str = BY_OPERATOR) -> Reminder:
    if reminder.withdrawn in (reason, BY_OPERATOR):
        return reminder
    unwanted = replace(reminder, withdrawn=reason, fallbacks=())
    if reminder.state in WAITING:
        return end(State.CANCELLED, unwanted, now, reason)
    if reminder.state is State.SENDING:
        return move_to(reminder.state, unwanted, now, "cancel-asked")
    # A reminder that has had a call keeps its state. It is marked as withdrawn, so that no receipt,
    # lookup or resend can start another call.
    is_open = reminder.state is State.UNKNOWN or reminder.claim
    return unwanted if is_open or reminder.fallbacks or reminder.withdrawn else reminder


def withdraw(reminder: Reminder, now: float, *, revision: int, reason: str) -> Reminder:
    """Cancel a reminder that its appointment or series no longer wants."""
    if revision <= reminder.revision:
        return reminder
    return replace(cancel(reminder, now, reason), revision=revision)


def end_unwanted(reminder: Reminder, now: float, *, token: str, revision: int) -> Reminder:
    """A sender finds that its source no longer wants it.

    It may have obeyed that revision already, after a call, and a refusal have queued it again.
    """
    if reminder.awaits(token) and reminder.revision == revision:
        return cancel(reminder, now, "withdrawn")
    return withdraw(reminder, now, revision=revision, reason="withdrawn")


def replan(reminder: Reminder, now: float, planned: Reminder) -> Reminder:
    """Revive or move the reminder to match `planned`, if it is certainly unsent."""
    if planned.revision <= reminder.revision or reminder.withdrawn == BY_OPERATOR:
        return reminder
    whose: dict[str, Any] = {"recipient": planned.recipient, "recipient_key": planned.recipient_key}
    obeyed = replace(reminder, revision=planned.revision, withdrawn="", **whose)
    unreachable = reminder.state is State.FAILED and not reminder.claim
    revived = (reminder.state is State.CANCELLED and reminder.reason != MERGED) or unreachable
    untried = reminder.state in (State.SCHEDULED, State.QUEUED) and not reminder.claim
    retimed = planned.send_at > now and _plan_of(reminder) != _plan_of(planned)
    # One that found no address on its first channel tries that again, in case there is one now.
    moved = untried and (retimed or reminder.channel != planned.channel)
    if not (revived or moved) or now >= planned.expires_at:
        # The revision is still noted, in case an older withdrawal is on its way.
        is_wanted_again = reminder.withdrawn and reminder.state is not State.CANCELLED
        return obeyed if reminder.work_list or revived or is_wanted_again else reminder
    fresh = replace(planned, etag=reminder.etag, history=reminder.history, notices=reminder.notices)
    return move_to(State.SCHEDULED, fresh, now, REVIVED if revived else REPLANNED)


def end_hold(reminder: Reminder, now: float) -> Reminder:
    """Be due at once, because the reply that it waited for has been handled."""
    if not is_held(reminder) or now >= reminder.expires_at:
        return reminder
    return move_to(State.SCHEDULED, reminder, now, REPLY_HANDLED, due_at=max(now, reminder.send_at))


def unskip(reminder: Reminder, now: float) -> Reminder:
    """Go after all, since the confirmation for which it was skipped no longer stands."""
    was_skipped = reminder.state is State.CANCELLED and reminder.reason == CONFIRMED
    if not (was_skipped and may_go_again(reminder, now)):
        return reminder
    return move_to(State.SCHEDULED, reminder, now, REOPENED, due_at=max(now, reminder.send_at))


def resend(
    reminder: Reminder, now: float, *, channel: Channel, is_ambiguous: bool = False
) -> Reminder:
    """Schedules again a reminder that this channel refused for good.

    `is_ambiguous` says that the refusal could have been about either the message or the account.
    """
    refusal = next((each for each in reminder.refusals[::-1] if each.channel == channel), None)
    if not (refusal and may_go_again(reminder, now)):
        return reminder
    fallbacks = tuple(c for c in (reminder.channel, *reminder.fallbacks) if c != channel)
    afresh = replace(started_afresh(reminder, now), channel=channel, fallbacks=fallbacks)
    if is_ambiguous:
        afresh = with_ambiguous_refusal(afresh, reminder.history[-1].at, refusal.code)
    else:  # An operator orders it, and may have had a carrier's cap raised.
        afresh = replace(afresh, carrier_cap=None)
    return move_to(State.SCHEDULED, afresh, now, "resend")


def redrive(reminder: Reminder, now: float, *, token: str) -> Reminder:
    """Give fresh attempts to a reminder that never left, if it is still wanted."""
    if not is_owed(reminder, token):
        return reminder
    if now >= reminder.expires_at:
        return end(State.EXPIRED, reminder, now, "deadline")
    fresh = replace(reminder, attempts=0, needs_backup=None, refused_since=None)
    return move_to(State.SCHEDULED, fresh, now, "redriven", redrives=reminder.redrives + 1)


def is_owed(reminder: Reminder, token: str) -> bool:
    """Whether a DLQ message with this token stands for a send that is still owed."""
    return reminder.state is State.DEAD or reminder.awaits(token)


def resolve(reminder: Reminder, now: float, *, resend: bool) -> Reminder:
    """An operator settles an `unknown`."""
    if reminder.state is not State.UNKNOWN:
        return reminder
    if not resend:
        return move_to(
            State.SENT,
            with_notice_outcome(reminder, reminder.claim, "sent", "operator"),
            now,
            "operator",
        )
    unsent = replace(reminder, maybe_sent=False, attempts=0, calling=False)
    if reminder.withdrawn:
        return move_to(State.CANCELLED, unsent, now, reminder.withdrawn)
    if now >= reminder.expires_at:
        return move_to(State.EXPIRED, unsent, now, "too-late-to-resend")
    return move_to(State.SCHEDULED, unsent, now, "resend", due_at=max(now, reminder.send_at))


def mark_restored(reminder: Reminder, now: float) -> Reminder:
    """A reminder from a backup may have been sent already, if its time has come since."""
    if not reminder.work_list or reminder.send_at > now:
        return reminder
    return move_to(State.UNKNOWN, reminder, now, RESTORED, due_at=now, maybe_sent=True)


def _plan_of(r: Reminder) -> tuple[object, ...]:
    return r.send_at, r.expires_at, r.template, r.channel, r.fallbacks
