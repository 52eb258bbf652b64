"""What every transition is made of."""

from typing import Any

from duebell.domain.channels import TRAITS
from duebell.domain.copying import replace
from duebell.domain.patients.consent import UNREAD_REPLY
from duebell.domain.reminders.notices import NoticeOutcome, with_outcome
from duebell.domain.reminders.reminder import WORK_LISTS, Event, Reminder, State

HISTORY_LIMIT = 12  # the first event and the latest ones: a write is billed on the whole item

# An operator's cancellation is the one withdrawal that no source can undo.
BY_OPERATOR = "cancelled"
MERGED = "merged"  # Another message about the visit took the reminder's place, and that is final.
CONFIRMED = "confirmed"  # The patient has confirmed, and the step is only for those who have not.
REBOOKED = "rebooked"  # The patient who missed the visit has another.
NOT_CALLED = "not-called"  # The reminder was claimed, and given back without a call.
PROVIDER_DOWN = "provider-down"
REPLY_HANDLED = "reply-handled"
REOPENED = "reopened"  # A reply took back the confirmation for which the step had been skipped.

WAITING = (State.SCHEDULED, State.QUEUED, State.DEAD)


def move_to(
    state: State, reminder: Reminder, now: float, reason: str = "", **changes: Any
) -> Reminder:
    first, *rest = (*reminder.history, Event(round(now, 3), state, reason))
    # Only a finished reminder may be purged, and by then its template data is not needed.
    changes |= {"purge_at": None if state in WORK_LISTS else reminder.keep_until}
    if state in WORK_LISTS:
        changes |= {"next_check_at": None}
    elif reminder.data != "{}" and _may_need_data(state, reminder) and may_go_again(reminder, now):
        changes |= {"next_check_at": reminder.expires_at}
    else:
        changes |= {"next_check_at": None, "data": "{}"}
    return replace(reminder, state=state, history=(first, *rest[1 - HISTORY_LIMIT :]), **changes)


def with_notice_outcome(
    reminder: Reminder, claim: str, outcome: NoticeOutcome, code: str
) -> Reminder:
    notices = with_outcome(reminder.notices, claim, outcome, code)
    return reminder if notices == reminder.notices else replace(reminder, notices=notices)


def without_call(reminder: Reminder) -> Reminder:
    notices = tuple(each for each in reminder.notices if each.claim != reminder.claim)
    was_only_unknown = notices != reminder.notices and not any(n.may_have_arrived for n in notices)
    maybe_sent = reminder.maybe_sent and not was_only_unknown
    return replace(reminder, calling=False, notices=notices, maybe_sent=maybe_sent)


def with_ambiguous_refusal(reminder: Reminder, at: float, code: str) -> Reminder:
    return replace(reminder, ambiguous_refusal=Event(at, reminder.state, code))


def started_afresh(reminder: Reminder, now: float) -> Reminder:
    new = replace(reminder, attempts=0, calling=False, maybe_sent=False, due_at=now)
    return replace(new, refused_since=None, ambiguous_refusal=None, needs_backup=None)


def is_open_under(claim: str, reminder: Reminder) -> bool:
    held = reminder.state in (State.SENDING, State.UNKNOWN)
    return held and reminder.calling and reminder.claim == claim


def is_held(reminder: Reminder) -> bool:
    return reminder.state is State.SCHEDULED and reminder.reason == UNREAD_REPLY


def may_go_again(reminder: Reminder, now: float) -> bool:
    return now < reminder.expires_at and reminder.has_its_data and not reminder.withdrawn


def _may_need_data(state: State, reminder: Reminder) -> bool:
    """Whether it was refused, a receipt may yet refuse it, or a listener may have it repeated."""
    if not (last := reminder.notices[-1] if reminder.notices else None) or last.is_rehearsal:
        return False
    may_be_refused = last.needs_receipt and TRAITS[last.channel].is_refused_by_receipt
    awaits_receipt = state is State.SENT and may_be_refused
    is_spoken = TRAITS[last.channel].is_spoken
    return is_spoken or awaits_receipt or bool(replace(reminder, state=state).refusals)
