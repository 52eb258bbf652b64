"""Every change to a reminder, as a pure function.

Where a change does not apply, the function returns the very reminder that it was given. So each is
safe to apply again to whatever a lost race, or a write whose reply was lost, left in the table.
"""

from typing import Any

from duebell.domain.copying import replace
from duebell.domain.limits import LEASE_S, MESSAGE_LOST_AFTER_S
from duebell.domain.patients.addresses import Channel
from duebell.domain.patients.consent import UNREAD_REPLY
from duebell.domain.providers.lookups import RESTORED, call_to_look_up, lookup_after
from duebell.domain.providers.provider import DeliveryStatus, NotTaken, Outcome, Receipt, SendResult
from duebell.domain.reminders import retry_times
from duebell.domain.reminders.notices import Notice, NoticeOutcome, with_outcome
from duebell.domain.reminders.reminder import ACCEPTED_STATES, WORK_LISTS, Event, Reminder, State

HISTORY_LIMIT = 12  # the first event and the latest ones: a write is billed on the whole item

# An operator's cancellation is the one withdrawal that no source can undo.
BY_OPERATOR = "cancelled"
MERGED = "merged"  # Another message about the visit took the reminder's place, and that is final.
CONFIRMED = "confirmed"  # The patient has confirmed, and the step is only for those who have not.
NOT_CALLED = "not-called"  # The reminder was claimed, and given back without a call.
PROVIDER_DOWN = "provider-down"
REPLY_HANDLED = "reply-handled"
REOPENED = "reopened"  # A reply took back the confirmation for which the step had been skipped.

_MAX_NOTICES = 6
_WAITING = (State.SCHEDULED, State.QUEUED, State.DEAD)
_NOTICE_OUTCOMES: dict[DeliveryStatus, NoticeOutcome] = {
    DeliveryStatus.ACCEPTED: "sent",
    DeliveryStatus.DELIVERED: "delivered",
    DeliveryStatus.UNDELIVERED: "undelivered",
}


def admit(reminder: Reminder, now: float, *, token: str, arrives_at: float) -> Reminder:
    """Mark the reminder as queued, for the first time or because its queue message seems lost."""
    if not needs_message(reminder, now):
        return reminder
    reason = ""
    if reminder.state is State.QUEUED:
        # The first message may only be slow. Keeping its token lets it keep its place in the queue.
        reason, token = "message-lost", reminder.token
    held_until = max(now, arrives_at) + MESSAGE_LOST_AFTER_S
    return _to(State.QUEUED, reminder, now, reason, token=token, held_until=held_until)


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
        return _end(State.EXPIRED, reminder, now, reason)
    since = reminder.refused_since if due_at == reminder.due_at else None  # else it is not late
    return _to(State.SCHEDULED, reminder, now, reason, due_at=due_at, refused_since=since)


def end_hold(reminder: Reminder, now: float) -> Reminder:
    """Be due at once, because the reply that it waited for has been handled."""
    if not _is_held(reminder) or now >= reminder.expires_at:
        return reminder
    return _to(State.SCHEDULED, reminder, now, REPLY_HANDLED, due_at=max(now, reminder.send_at))


def unskip(reminder: Reminder, now: float) -> Reminder:
    """Go after all, since the confirmation for which it was skipped no longer stands."""
    was_skipped = reminder.state is State.CANCELLED and reminder.reason == CONFIRMED
    if not (was_skipped and _may_go_again(reminder, now)):
        return reminder
    return _to(State.SCHEDULED, reminder, now, REOPENED, due_at=max(now, reminder.send_at))


def move_on(reminder: Reminder, now: float) -> Reminder:
    """Move to the next channel once the provider has been down for long enough."""
    is_time = retry_times.moves_on_at(reminder) <= now < reminder.expires_at
    waits = reminder.state in (State.SCHEDULED, State.QUEUED) and not _is_held(reminder)
    if not (waits and is_time and _may_move_on(reminder)):
        return reminder
    return _try_next_channel(reminder, now, PROVIDER_DOWN)


def end_unsent(
    reminder: Reminder, now: float, *, token: str, state: State, reason: str
) -> Reminder:
    """End it unsent, for something that the sender found out before any call."""
    return _end(state, reminder, now, reason) if reminder.awaits(token) else reminder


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
        return _to(State.UNKNOWN, reminder, now, "not-idempotent", due_at=now)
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
    if not _open_under(claim, reminder):
        return reminder
    return _again(_not_taken(reminder), now, reason, due_at=reminder.due_at)


def record_result(
    reminder: Reminder,
    now: float,
    *,
    claim: str,
    result: SendResult,
    retry_at: float,
    max_attempts: int,
    idempotent: bool,
    other_is_up: bool = False,  # the channel has another provider that can take it
) -> Reminder:
    """Record what the provider said to the call made under `claim`."""
    if result.outcome is Outcome.ACCEPTED:
        # However late it comes, this is the truth, and it stops a resend that has not yet gone.
        reminder = _noted(reminder, claim, "sent", result.code)
        spent_claims = (each.claim for each in reminder.notices if each.outcome == "undelivered")
        no_news = reminder.state in ACCEPTED_STATES or claim in (
            reminder.spent_claim,
            *spent_claims,
        )
        return reminder if no_news else _to(State.SENT, reminder, now, result.code)
    if not _open_under(claim, reminder):
        return reminder
    if result.outcome in (Outcome.REJECTED, Outcome.BAD_ADDRESS, Outcome.OPTED_OUT):
        state = State.SUPPRESSED if result.outcome is Outcome.OPTED_OUT else State.FAILED
        refused = replace(_noted(reminder, claim, "failed", result.code), calling=False)
        return _end(state, refused, now, result.code)
    was_with_backup = reminder.was_with_backup
    if result.outcome is Outcome.UNKNOWN:
        reminder = replace(reminder, calling=False)
    elif reminder.token:
        reminder = _not_taken(reminder)
    else:  # In a shared message, only the leading reminder spends an attempt.
        return release(reminder, now, claim=claim, reason=result.code)
    if result.outcome is Outcome.ACCOUNT_PROBLEM:
        reminder = (
            _with_ambiguous_refusal(reminder, now, result.code)
            if result.may_be_address
            else reminder
        )
        may_switch = other_is_up and not reminder.maybe_sent
        due_at = now if may_switch else retry_times.after_account_problem(reminder, now)
        return _retry(reminder, now, result.code, due_at=due_at)

    is_standing_in = was_with_backup and not (reminder.needs_backup or reminder.maybe_sent)
    if is_standing_in and result.outcome is not Outcome.UNKNOWN:
        # Its attempts are for the first provider. A bad backup must not be worse than none.
        due_at = max(retry_at, retry_times.after_refusal_by_backup(reminder, now))
        return _retry(reminder, now, result.code, due_at=due_at)

    spent = replace(reminder, attempts=reminder.attempts + 1)
    last_attempt = spent.attempts >= (1 if reminder.drill else max_attempts)
    if result.outcome is Outcome.UNKNOWN:
        spent = replace(spent, maybe_sent=True)
        if last_attempt or not (idempotent and reminder.token):
            return _to(State.UNKNOWN, spent, now, result.code, due_at=now)
    elif last_attempt and not reminder.withdrawn:
        may_switch = other_is_up and not (was_with_backup or reminder.maybe_sent)
        if may_switch and not reminder.needs_backup:
            return _retry(
                replace(spent, attempts=0, needs_backup=True), now, result.code, due_at=now
            )
        return _out_of_attempts(spent, now, result.code)
    return _retry(spent, now, result.code, due_at=retry_at)


def apply_receipt(reminder: Reminder, now: float, receipt: Receipt) -> Reminder:
    """Outcomes only advance: sent, then undelivered or delivered."""
    reminder = _noted(reminder, receipt.claim, _NOTICE_OUTCOMES[receipt.status], receipt.code)
    if reminder.state is State.DELIVERED or not reminder.claim:
        return reminder
    if receipt.status is DeliveryStatus.DELIVERED:
        return _to(State.DELIVERED, reminder, now, receipt.code)
    # A lesser receipt for an earlier call says nothing about a later resend or fallback.
    latest = receipt.claim == reminder.claim != reminder.spent_claim
    if receipt.status is DeliveryStatus.ACCEPTED:
        news = latest and reminder.state not in ACCEPTED_STATES
        return _to(State.SENT, reminder, now, receipt.code) if news else reminder
    if latest and reminder.state in (State.SENDING, State.UNKNOWN, State.SENT):
        spent = replace(reminder, spent_claim=receipt.claim)
        blames_sender = receipt.cause in (Outcome.ACCOUNT_PROBLEM, Outcome.THROTTLED)
        if blames_sender and _may_go_again(spent, now):
            return _refused_later(spent, now, receipt.code)
        return _fall_back(State.UNDELIVERED, spent, now, receipt.code)
    return reminder


def plan_lookup(reminder: Reminder, at: float) -> Reminder:
    """Note that the provider is asked at `at`, and when to ask again if that settles nothing."""
    call = call_to_look_up(reminder)
    return replace(reminder, held_until=lookup_after(call, at)) if call else reminder


def found(reminder: Reminder, now: float, *, receipt: Receipt) -> Reminder:
    """Settle an `unknown` reminder, because a lookup shows that the provider took it."""
    if not _is_unknown_since(receipt.claim, reminder):
        return reminder
    return apply_receipt(replace(reminder, claim=receipt.claim), now, receipt)


def not_taken(reminder: Reminder, now: float, *, claim: str, max_attempts: int) -> Reminder:
    """A lookup shows that the provider does not have it, so it is like any that was refused."""
    if not _is_unknown_since(claim, reminder):
        return reminder
    unsent = replace(_not_taken(replace(reminder, claim=claim)), maybe_sent=False)
    if unsent.attempts >= max_attempts and unsent.token and _may_go_again(unsent, now):
        return _out_of_attempts(unsent, now, NotTaken.code)
    return _retry(unsent, now, NotTaken.code, due_at=max(now, unsent.send_at))


def resend(
    reminder: Reminder, now: float, *, channel: Channel, is_ambiguous: bool = False
) -> Reminder:
    """Schedules again a reminder that this channel refused for good.

    `is_ambiguous` says that the refusal could have been about either the message or the account.
    """
    refusal = next((each for each in reminder.refusals[::-1] if each.channel == channel), None)
    if not (refusal and _may_go_again(reminder, now)):
        return reminder
    fallbacks = tuple(c for c in (reminder.channel, *reminder.fallbacks) if c != channel)
    afresh = replace(_afresh(reminder, now), channel=channel, fallbacks=fallbacks)
    if is_ambiguous:
        afresh = _with_ambiguous_refusal(afresh, reminder.history[-1].at, refusal.code)
    return _to(State.SCHEDULED, afresh, now, "resend")


def drop_data(reminder: Reminder) -> Reminder:
    """Drop the template's data, once it is too late to send the reminder again."""
    return replace(reminder, data="{}", next_check_at=None) if reminder.next_check_at else reminder


def apply_timeouts(reminder: Reminder, now: float, *, idempotent: bool) -> Reminder:
    """Apply what time alone does: a lease ends, a deadline passes."""
    if reminder.state is State.SENDING and now >= reminder.held_until:
        if idempotent and reminder.token and not reminder.withdrawn and now < reminder.expires_at:
            return _to(State.SCHEDULED, reminder, now, "lease-ended", maybe_sent=True)
        # The claim stays: a sender that was only frozen can still say what happened.
        return _to(State.UNKNOWN, reminder, now, "lease-ended", due_at=now)
    if _is_held(reminder) and now >= reminder.expires_at:
        # Nothing is broken, and the reply may be an opt-out, so no other channel is tried.
        return _end(State.SUPPRESSED, replace(reminder, fallbacks=()), now, UNREAD_REPLY)
    if reminder.state in _WAITING and now >= reminder.expires_at:
        return _end(State.EXPIRED, reminder, now, "deadline")
    return reminder


def cancel(reminder: Reminder, now: float, reason: str = BY_OPERATOR) -> Reminder:
    if reminder.withdrawn in (reason, BY_OPERATOR):
        return reminder
    unwanted = replace(reminder, withdrawn=reason, fallbacks=())
    if reminder.state in _WAITING:
        return _end(State.CANCELLED, unwanted, now, reason)
    if reminder.state is State.SENDING:
        return _to(reminder.state, unwanted, now, "cancel-asked")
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
    return _to(State.SCHEDULED, fresh, now, "revived" if revived else "replanned")


def _plan_of(r: Reminder) -> tuple[object, ...]:
    return r.send_at, r.expires_at, r.template, r.channel, r.fallbacks


def redrive(reminder: Reminder, now: float, *, token: str) -> Reminder:
    """Give fresh attempts to a reminder that never left, if it is still wanted."""
    if not is_owed(reminder, token):
        return reminder
    if now >= reminder.expires_at:
        return _end(State.EXPIRED, reminder, now, "deadline")
    fresh = replace(reminder, attempts=0, needs_backup=None, refused_since=None)
    return _to(State.SCHEDULED, fresh, now, "redriven", redrives=reminder.redrives + 1)


def is_owed(reminder: Reminder, token: str) -> bool:
    """Whether a DLQ message with this token stands for a send that is still owed."""
    return reminder.state is State.DEAD or reminder.awaits(token)


def mark_restored(reminder: Reminder, now: float) -> Reminder:
    """A reminder from a backup may have been sent already, if its time has come since."""
    if not reminder.work_list or reminder.send_at > now:
        return reminder
    return _to(State.UNKNOWN, reminder, now, RESTORED, due_at=now, maybe_sent=True)


def resolve(reminder: Reminder, now: float, *, resend: bool) -> Reminder:
    """An operator settles an `unknown`."""
    if reminder.state is not State.UNKNOWN:
        return reminder
    if not resend:
        return _to(
            State.SENT, _noted(reminder, reminder.claim, "sent", "operator"), now, "operator"
        )
    unsent = replace(reminder, maybe_sent=False, attempts=0, calling=False)
    if reminder.withdrawn:
        return _to(State.CANCELLED, unsent, now, reminder.withdrawn)
    if now >= reminder.expires_at:
        return _to(State.EXPIRED, unsent, now, "too-late-to-resend")
    return _to(State.SCHEDULED, unsent, now, "resend", due_at=max(now, reminder.send_at))


def _claimed(reminder: Reminder, now: float, claim: str, notice: Notice | None) -> Reminder:
    notices = (*reminder.notices, notice)[-_MAX_NOTICES:] if notice else reminder.notices
    claimed = replace(reminder, claim=claim, calling=True, notices=notices)
    return _to(State.SENDING, claimed, now, held_until=now + LEASE_S)


def _noted(reminder: Reminder, claim: str, outcome: NoticeOutcome, code: str) -> Reminder:
    notices = with_outcome(reminder.notices, claim, outcome, code)
    return reminder if notices == reminder.notices else replace(reminder, notices=notices)


def _not_taken(reminder: Reminder) -> Reminder:
    notices = tuple(each for each in reminder.notices if each.claim != reminder.claim)
    was_only_unknown = notices != reminder.notices and not any(n.may_have_arrived for n in notices)
    maybe_sent = reminder.maybe_sent and not was_only_unknown
    return replace(reminder, calling=False, notices=notices, maybe_sent=maybe_sent)


def _open_under(claim: str, reminder: Reminder) -> bool:
    held = reminder.state in (State.SENDING, State.UNKNOWN)
    return held and reminder.calling and reminder.claim == claim


def _is_held(reminder: Reminder) -> bool:
    return reminder.state is State.SCHEDULED and reminder.reason == UNREAD_REPLY


def _is_unknown_since(claim: str, reminder: Reminder) -> bool:
    return bool(reminder.unknown_call and reminder.unknown_call.claim == claim)


def _with_ambiguous_refusal(reminder: Reminder, at: float, code: str) -> Reminder:
    return replace(reminder, ambiguous_refusal=Event(at, reminder.state, code))


def _may_go_again(reminder: Reminder, now: float) -> bool:
    return now < reminder.expires_at and reminder.has_its_data and not reminder.withdrawn


def _may_move_on(reminder: Reminder) -> bool:
    return bool(reminder.fallbacks) and not reminder.maybe_sent


def _refused_later(reminder: Reminder, now: float, code: str) -> Reminder:
    """Retry after a receipt has refused the call. By then the queue message is gone."""
    unsent = _with_ambiguous_refusal(
        replace(reminder, token="", calling=False, maybe_sent=False), now, code
    )
    again = _retry(unsent, now, code, due_at=retry_times.after_refusal_by_receipt(unsent, now))
    # The provider may be well for everybody else, and then the scheduler moves nothing on.
    return move_on(again, now) if reminder.ambiguous_refusal else again


def _retry(reminder: Reminder, now: float, reason: str, *, due_at: float) -> Reminder:
    refused = replace(reminder, refused_since=reminder.refused_since or round(reminder.due_at, 3))
    if _may_move_on(refused):
        due_at = min(due_at, retry_times.latest_to_move_on(refused, now))
    return _again(refused, now, reason, due_at=due_at)


def _out_of_attempts(reminder: Reminder, now: float, reason: str) -> Reminder:
    if _may_move_on(reminder) and now < reminder.expires_at:
        return _try_next_channel(reminder, now, reason)
    return _to(State.DEAD, reminder, now, reason, due_at=now)


def _try_next_channel(reminder: Reminder, now: float, reason: str) -> Reminder:
    """The current channel goes last in line, since the patient may have no other."""
    in_turn = replace(reminder, fallbacks=(*reminder.fallbacks, reminder.channel))
    return _fall_back(State.FAILED, in_turn, now, reason)


def _afresh(reminder: Reminder, now: float) -> Reminder:
    new = replace(reminder, attempts=0, calling=False, maybe_sent=False, due_at=now)
    return replace(new, refused_since=None, ambiguous_refusal=None, needs_backup=None)


def _again(reminder: Reminder, now: float, reason: str, *, due_at: float) -> Reminder:
    """Line up another call, under the message that the sender still holds."""
    if reminder.withdrawn:
        return _end(State.CANCELLED, reminder, now, reminder.withdrawn)
    if max(now, due_at) >= reminder.expires_at:
        return _end(State.EXPIRED, reminder, now, reason)
    if not reminder.token:  # The reminder has no queue message of its own.
        return _to(State.SCHEDULED, reminder, now, reason, due_at=due_at)
    held_until = max(now, due_at) + MESSAGE_LOST_AFTER_S
    return _to(State.QUEUED, reminder, now, reason, due_at=due_at, held_until=held_until)


def _end(state: State, reminder: Reminder, now: float, reason: str) -> Reminder:
    """End as "not sent", unless an earlier call makes that a thing nobody knows."""
    if reminder.maybe_sent:
        return _to(State.UNKNOWN, reminder, now, reason, due_at=now)
    if state in (State.FAILED, State.SUPPRESSED):
        return _fall_back(state, reminder, now, reason)
    return _to(state, reminder, now, reason)


def _fall_back(state: State, reminder: Reminder, now: float, reason: str) -> Reminder:
    """The message certainly did not arrive, so try the next channel, or end in `state`."""
    if not reminder.fallbacks or now >= reminder.expires_at:
        return _to(state, reminder, now, reason)
    channel, *fallbacks = reminder.fallbacks
    afresh, reason = _afresh(reminder, now), f"{reminder.channel}:{reason}"
    return _to(State.SCHEDULED, afresh, now, reason, channel=channel, fallbacks=tuple(fallbacks))


def _may_be_resent(state: State, reminder: Reminder) -> bool:
    """Whether the reminder was refused, or is a text that a receipt may yet refuse."""
    if not (last := reminder.notices[-1] if reminder.notices else None) or last.is_rehearsal:
        return False
    awaits_receipt = state is State.SENT and last.channel == "sms" and last.needs_receipt
    return awaits_receipt or bool(replace(reminder, state=state).refusals)


def _to(state: State, reminder: Reminder, now: float, reason: str = "", **changes: Any) -> Reminder:
    first, *rest = (*reminder.history, Event(round(now, 3), state, reason))
    # Only a finished reminder may be purged, and by then its template data is not needed.
    changes |= {"purge_at": None if state in WORK_LISTS else reminder.keep_until}
    if state in WORK_LISTS:
        changes |= {"next_check_at": None}
    elif reminder.data != "{}" and _may_be_resent(state, reminder) and _may_go_again(reminder, now):
        changes |= {"next_check_at": reminder.expires_at}
    else:
        changes |= {"next_check_at": None, "data": "{}"}
    return replace(reminder, state=state, history=(first, *rest[1 - HISTORY_LIMIT :]), **changes)
