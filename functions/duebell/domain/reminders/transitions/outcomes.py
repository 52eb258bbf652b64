"""What became of a call, as its reply, a receipt or a lookup tells it."""

from duebell.domain.copying import replace
from duebell.domain.providers.calls import CALL_MARGIN_S, UNANSWERED
from duebell.domain.providers.lookups import call_to_look_up, lookup_after
from duebell.domain.providers.provider import (
    DeliveryStatus,
    NotTaken,
    Outcome,
    Receipt,
    Scope,
    SendResult,
)
from duebell.domain.reminders.notices import NoticeOutcome
from duebell.domain.reminders.reminder import ACCEPTED_STATES, Reminder, State
from duebell.domain.reminders.transitions.fallbacks import end, fall_back
from duebell.domain.reminders.transitions.retries import (
    RetryRules,
    after_carrier_cap,
    after_lost_reply,
    after_refusal,
    after_refusal_by_receipt,
    again,
    out_of_attempts,
    retry,
)
from duebell.domain.reminders.transitions.states import (
    is_open_under,
    may_go_again,
    move_to,
    with_notice_outcome,
    without_call,
)

_SECOND_TRY_S = 3600
_NOTICE_OUTCOMES: dict[DeliveryStatus, NoticeOutcome] = {
    DeliveryStatus.ACCEPTED: "sent",
    DeliveryStatus.DELIVERED: "delivered",
    DeliveryStatus.UNDELIVERED: "undelivered",
}


def record_result(
    reminder: Reminder, now: float, *, claim: str, result: SendResult, rules: RetryRules
) -> Reminder:
    """Record what the provider said to the call made under `claim`."""
    if result.outcome is Outcome.ACCEPTED:
        return _accepted(reminder, now, claim, result.code)
    if not is_open_under(claim, reminder):
        return reminder
    if result.outcome is Outcome.UNKNOWN:
        return after_lost_reply(replace(reminder, calling=False), now, result.code, rules)
    if result.outcome.scope is Scope.ACCOUNT:
        return after_refusal(without_call(reminder), now, result, rules)
    refused = replace(with_notice_outcome(reminder, claim, "failed", result.code), calling=False)
    if result.outcome.scope is Scope.CARRIER:
        return after_carrier_cap(refused, now, result.code)
    state = State.SUPPRESSED if result.outcome is Outcome.OPTED_OUT else State.FAILED
    return end(state, refused, now, result.code)


def apply_receipt(reminder: Reminder, now: float, receipt: Receipt) -> Reminder:
    """Outcomes only advance: sent, then undelivered or delivered."""
    reminder = with_notice_outcome(
        reminder, receipt.claim, _NOTICE_OUTCOMES[receipt.status], receipt.code
    )
    if reminder.state is State.DELIVERED or not reminder.claim:
        return reminder
    if receipt.status is DeliveryStatus.DELIVERED:
        return move_to(State.DELIVERED, reminder, now, receipt.code)
    # A lesser receipt for an earlier call says nothing about a later resend or fallback.
    latest = receipt.claim == reminder.claim != reminder.spent_claim
    if receipt.status is DeliveryStatus.ACCEPTED:
        news = latest and reminder.state not in ACCEPTED_STATES
        return move_to(State.SENT, reminder, now, receipt.code) if news else reminder
    if latest and reminder.state in (State.SENDING, State.UNKNOWN, State.SENT):
        spent = replace(reminder, spent_claim=receipt.claim)
        # By now the queue message is gone, and the receipt proves that nothing arrived.
        unsent = replace(spent, token="", calling=False, maybe_sent=False)
        if receipt.cause.scope is Scope.ACCOUNT and may_go_again(spent, now):
            return after_refusal_by_receipt(unsent, now, receipt.code)
        if receipt.cause.scope is Scope.CARRIER and may_go_again(spent, now):
            return after_carrier_cap(unsent, now, receipt.code)
        if receipt.code in UNANSWERED and (at := _second_try_at(reminder, now)):
            return again(unsent, now, receipt.code, due_at=at)
        return fall_back(State.UNDELIVERED, spent, now, receipt.code)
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
    unsent = replace(without_call(replace(reminder, claim=claim)), maybe_sent=False)
    if unsent.attempts >= max_attempts and unsent.token and may_go_again(unsent, now):
        return out_of_attempts(unsent, now, NotTaken.code)
    return retry(unsent, now, NotTaken.code, due_at=max(now, unsent.send_at))


def _accepted(reminder: Reminder, now: float, claim: str, code: str) -> Reminder:
    """However late it comes, this is the truth, and it stops a resend that has not yet gone."""
    reminder = with_notice_outcome(reminder, claim, "sent", code)
    undelivered = (each.claim for each in reminder.notices if each.outcome == "undelivered")
    is_old_news = reminder.state in ACCEPTED_STATES or claim in (reminder.spent_claim, *undelivered)
    return reminder if is_old_news else move_to(State.SENT, reminder, now, code)


def _second_try_at(reminder: Reminder, now: float) -> float | None:
    """A call that nobody answered is made once more, if there is time."""
    is_first = sum(each.code in UNANSWERED for each in reminder.notices) == 1
    wait_s = min(_SECOND_TRY_S, (reminder.expires_at - now) / 2)
    if not (is_first and may_go_again(reminder, now) and wait_s > 2 * CALL_MARGIN_S):
        return None
    # The reminder that led a family's call leads again, since the day's count has its name.
    return now + wait_s + (0 if reminder.token else CALL_MARGIN_S)


def _is_unknown_since(claim: str, reminder: Reminder) -> bool:
    return bool(reminder.unknown_call and reminder.unknown_call.claim == claim)
