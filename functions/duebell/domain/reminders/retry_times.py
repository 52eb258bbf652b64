"""When a reminder is tried again while its provider is in trouble, and when it moves on.

The refusal may have been about this reminder alone. So it steps aside for others, each time for as
long as it has waited already. `backoff` has the wait after an ordinary 429.
"""

from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.providers.backoff import MAX_BACKOFF_S
from duebell.domain.reminders.reminder import Reminder

_MAX_WAIT_S = 300
_MAX_BILLED_WAIT_S = 1800
# A reminder with a fallback waits this long at most for a provider that is down.
_MAX_PATIENCE_S = 600


def after_account_problem(reminder: Reminder, now: float) -> float:
    return _retry_at(reminder, now, reminder.wanted_at, _MAX_WAIT_S)


def after_refusal_by_backup(reminder: Reminder, now: float) -> float:
    return _retry_at(reminder, now, reminder.wanted_at, MAX_BACKOFF_S)


def after_refusal_by_receipt(reminder: Reminder, now: float) -> float:
    """These retries are further apart, because the provider may charge for each."""
    calls = (each.at for each in reminder.notices if each.channel == reminder.channel)
    return _retry_at(reminder, now, min(calls, default=now), _MAX_BILLED_WAIT_S)


def moves_on_at(reminder: Reminder) -> float:
    since = reminder.refused_since or reminder.due_at
    return since + _patience_s(reminder, since)


def latest_to_move_on(reminder: Reminder, now: float) -> float:
    """The scheduler moves on only what is nearly due, so a retry must not be later than this."""
    return max(moves_on_at(reminder), now + min(_patience_s(reminder, now), LOOK_AHEAD_S) / 2)


def _patience_s(reminder: Reminder, since: float) -> float:
    return min(_MAX_PATIENCE_S, (reminder.expires_at - since) / 3)


def _retry_at(reminder: Reminder, now: float, since: float, max_wait_s: float) -> float:
    return now + max(0.0, min(now - since, max_wait_s, (reminder.expires_at - now) / 2))
