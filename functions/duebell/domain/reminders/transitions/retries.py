"""Whether a reminder is tried again, and with which provider. `retry_times` says when."""

from typing import NamedTuple

from duebell.domain.copying import replace
from duebell.domain.limits import MESSAGE_LOST_AFTER_S
from duebell.domain.providers.carrier_caps import CarrierCap
from duebell.domain.providers.provider import Outcome, SendResult
from duebell.domain.reminders import retry_times
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.reminders.transitions.fallbacks import (
    end,
    may_move_on,
    move_on,
    try_next_channel,
)
from duebell.domain.reminders.transitions.states import move_to, with_ambiguous_refusal


class RetryRules(NamedTuple):
    retry_at: float
    max_attempts: int
    idempotent: bool
    is_backup: bool = False  # The call went to the channel's second provider.
    other_is_up: bool = False  # The channel has another provider that can take the reminder.

    def are_used_up(self, reminder: Reminder) -> bool:
        return reminder.attempts >= (1 if reminder.drill else self.max_attempts)


def after_lost_reply(reminder: Reminder, now: float, code: str, rules: RetryRules) -> Reminder:
    """It may have gone, so it is tried again only where the provider would know a repeat."""
    spent = replace(reminder, attempts=reminder.attempts + 1, maybe_sent=True)
    if rules.idempotent and reminder.token and not rules.are_used_up(spent):
        return retry(spent, now, code, due_at=rules.retry_at)
    return move_to(State.UNKNOWN, spent, now, code, due_at=now)


def after_refusal(
    reminder: Reminder, now: float, result: SendResult, rules: RetryRules
) -> Reminder:
    """The provider takes nothing for now."""
    code, may_switch = result.code, rules.other_is_up and not reminder.maybe_sent
    if not reminder.token:  # In a shared message, only the leading reminder spends an attempt.
        return again(reminder, now, code, due_at=reminder.due_at)
    if result.outcome is Outcome.ACCOUNT_PROBLEM:
        if result.may_be_address:
            reminder = with_ambiguous_refusal(reminder, now, code)
        due_at = now if may_switch else retry_times.after_account_problem(reminder, now)
        return retry(reminder, now, code, due_at=due_at)
    if rules.is_backup and not (reminder.needs_backup or reminder.maybe_sent):
        # Its attempts are for the first provider. A bad backup must not be worse than none.
        due_at = max(rules.retry_at, retry_times.after_refusal_by_backup(reminder, now))
        return retry(reminder, now, code, due_at=due_at)
    spent = replace(reminder, attempts=reminder.attempts + 1)
    if reminder.withdrawn or not rules.are_used_up(spent):
        return retry(spent, now, code, due_at=rules.retry_at)
    if may_switch and not (rules.is_backup or reminder.needs_backup):
        return retry(replace(spent, attempts=0, needs_backup=True), now, code, due_at=now)
    return out_of_attempts(spent, now, code)


def after_refusal_by_receipt(reminder: Reminder, now: float, code: str) -> Reminder:
    unsent = with_ambiguous_refusal(reminder, now, code)
    again = retry(unsent, now, code, due_at=retry_times.after_refusal_by_receipt(unsent, now))
    # The provider may be well for everybody else, and then the scheduler moves nothing on.
    return move_on(again, now) if reminder.ambiguous_refusal else again


def after_carrier_cap(reminder: Reminder, now: float, code: str) -> Reminder:
    """It takes its next channel. Back on this one, a sender decides whether it can wait."""
    called_at = reminder.notices[-1].at if reminder.notices else now
    cap = CarrierCap.reached(reminder.channel, code, called_at)
    capped = replace(reminder, carrier_cap=cap, calling=False, refused_since=None)
    if may_move_on(capped) and now < capped.expires_at:
        return try_next_channel(capped, now, code)
    return again(capped, now, code, due_at=now)


def retry(reminder: Reminder, now: float, reason: str, *, due_at: float) -> Reminder:
    refused = replace(reminder, refused_since=reminder.refused_since or round(reminder.due_at, 3))
    if may_move_on(refused):
        due_at = min(due_at, retry_times.latest_to_move_on(refused, now))
    return again(refused, now, reason, due_at=due_at)


def out_of_attempts(reminder: Reminder, now: float, reason: str) -> Reminder:
    if may_move_on(reminder) and now < reminder.expires_at:
        return try_next_channel(reminder, now, reason)
    return move_to(State.DEAD, reminder, now, reason, due_at=now)


def again(reminder: Reminder, now: float, reason: str, *, due_at: float) -> Reminder:
    """Line up another call, under the message that the sender still holds."""
    if reminder.withdrawn:
        return end(State.CANCELLED, reminder, now, reminder.withdrawn)
    if max(now, due_at) >= reminder.expires_at:
        return end(State.EXPIRED, reminder, now, reason)
    if not reminder.token:  # The reminder has no queue message of its own.
        return move_to(State.SCHEDULED, reminder, now, reason, due_at=due_at)
    held_until = max(now, due_at) + MESSAGE_LOST_AFTER_S
    return move_to(State.QUEUED, reminder, now, reason, due_at=due_at, held_until=held_until)
