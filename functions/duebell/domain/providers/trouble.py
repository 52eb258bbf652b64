"""Whether a refusal is about one message or about the provider, and when a provider is well again.

`pacer` has what a result does to the gate and the rate. This decides what the result means.
"""

import zlib
from dataclasses import replace
from typing import NamedTuple

from duebell.domain.providers.learning import slowed
from duebell.domain.providers.pacer import (
    Pacer,
    Rejections,
    Slot,
    TroubleKind,
    apply_result,
    close_gate,
)
from duebell.domain.providers.provider import Outcome, SendResult
from duebell.domain.reminders.reminder import Event

REJECTIONS_TO_STOP = 5

_TRIAL_PROBE_S = 20.0
_TRIAL_S = 60.0  # some carriers send no receipts, so this long without a bad one has to serve
_MAX_TRIAL_S = 600.0
_OVERFLOW_WAIT_S = 5.0
# The most that a gap between refusals adds to `failing_s`, so that an idle night raises no alarm.
_MAX_GAP_S = 360
_KINDS: dict[Outcome, TroubleKind] = {
    Outcome.THROTTLED: "throttled",
    Outcome.UNAVAILABLE: "unreachable",
    Outcome.UNKNOWN: "no-answer",
    Outcome.ACCOUNT_PROBLEM: "account",
}


class SendRequest(NamedTuple):
    """One request to a provider to send a message."""

    reminder: str
    address_key: str
    at: float
    ambiguous_refusal: Event | None  # This is a copy of `Reminder.ambiguous_refusal`.
    units: int = 1


class Trouble(NamedTuple):
    kind: TroubleKind
    code: str
    since: float
    last_at: float


def trouble_of(pacer: Pacer) -> Trouble | None:
    """Returns the provider's current trouble, which lasts until a send succeeds."""
    if pacer.trouble:
        return Trouble(pacer.trouble, pacer.code, pacer.trouble_since, pacer.trouble_at)
    if (run := pacer.rejections) and run.count >= REJECTIONS_TO_STOP:
        return Trouble("rejecting", run.code, run.since, run.last_at)
    return None


def judge(pacer: Pacer, call: SendRequest, result: SendResult) -> SendResult:
    """What a result means, once the pacer has counted it."""
    if not (result.may_be_address or result.outcome is Outcome.REJECTED):
        return result
    if _others_went_through(pacer, call, result):
        return replace(result, outcome=Outcome.REJECTED)
    if _is_rejecting(pacer, result):
        return replace(result, outcome=Outcome.ACCOUNT_PROBLEM, may_be_address=True)
    return result


def after_call(
    pacer: Pacer, slot: Slot, call: SendRequest, result: SendResult, now: float
) -> Pacer:
    """Returns the pacer after a call's result, or the same object if nothing changes."""
    if slot.epoch != pacer.epoch:
        return apply_result(pacer, slot, result, now)
    if result.outcome is Outcome.ACCEPTED:
        return _accepted(pacer, slot, result, now)
    pacer = _with_rejection(pacer, call, result, now, by_receipt=False)
    judged = judge(pacer, call, result)
    if judged.outcome not in _KINDS:
        return pacer if pacer.awaits_receipt else apply_result(pacer, slot, judged, now)
    return _with_trouble(apply_result(pacer, slot, judged, now), result, now)


def after_delivery(pacer: Pacer, call: SendRequest, now: float) -> Pacer:
    """Returns the pacer after a receipt has said that a message arrived."""
    if pacer.awaits_receipt and call.at > pacer.trouble_since:
        return _recovered(replace(pacer, gate_until=now, closings_in_row=0, mended_at=now))
    is_news = not pacer.awaits_receipt and (pacer.is_slowed or _has_receipt_rejections(pacer))
    rejections = None if _has_receipt_rejections(pacer) else pacer.rejections
    return replace(pacer, rejections=rejections, is_slowed=False) if is_news else pacer


def after_late_refusal(
    pacer: Pacer, call: SendRequest, result: SendResult, rate: float, now: float
) -> Pacer:
    """The provider took a message, and its receipt refuses it. `rate` is the current one."""
    if call.at < pacer.mended_at:
        return pacer
    interval_s = call.units / rate  # closing the gate voids the slots that kept calls apart
    if result.outcome is not Outcome.THROTTLED:
        pacer = _with_rejection(pacer, call, result, now, by_receipt=True)
        if judge(pacer, call, result).outcome is not Outcome.ACCOUNT_PROBLEM:
            return pacer
        return _awaiting_receipt(replace(pacer, problem=result.code), call, result, interval_s, now)
    if call.at < pacer.refused_at and not pacer.awaits_receipt:  # the rate has been cut since
        return pacer
    if pacer.is_slowed or pacer.awaits_receipt:  # nothing arrives, so it is an outage
        return _awaiting_receipt(pacer, call, result, interval_s, now)
    closed = close_gate(pacer, now, max(_OVERFLOW_WAIT_S, interval_s))
    return _with_trouble(
        replace(closed, curve=slowed(pacer.curve, rate), is_slowed=True), result, now
    )


def _awaiting_receipt(
    pacer: Pacer, call: SendRequest, result: SendResult, wait_s: float, now: float
) -> Pacer:
    """Only probes go, until a receipt or a long silence shows that the provider is well."""
    if not pacer.awaits_receipt:
        pacer = replace(
            close_gate(pacer, now, max(1, wait_s)), awaits_receipt=True, problem=pacer.problem
        )
    afresh = replace(pacer, trial_at=0, refused_at=now, receipt_lag_s=now - call.at)
    return _with_trouble(afresh, result, now)


def _accepted(pacer: Pacer, slot: Slot, result: SendResult, now: float) -> Pacer:
    """A provider that refuses by receipt takes every call, so its acceptance proves nothing."""
    trial_s = min(_TRIAL_S + 2 * pacer.receipt_lag_s, _MAX_TRIAL_S)
    if pacer.awaits_receipt and now < (trial_at := pacer.trial_at or now) + trial_s:
        closed = close_gate(pacer, now, _TRIAL_PROBE_S, slot)
        return replace(closed, trial_at=trial_at, refused_at=pacer.refused_at)
    opened = apply_result(pacer, slot, result, now)
    is_pending = _has_receipt_rejections(pacer) and not pacer.awaits_receipt
    if not (pacer.trouble or pacer.expired or (pacer.rejections and not is_pending)):
        return opened
    is_proof = pacer.trouble in ("account", "rejecting") and not pacer.awaits_receipt
    return replace(
        _recovered(opened),
        mended_at=now if is_proof else pacer.mended_at,
        rejections=pacer.rejections if is_pending else None,
    )


def _recovered(pacer: Pacer) -> Pacer:
    cleared = replace(pacer, trouble=None, problem="", failing_s=0, rejections=None, expired=0)
    return (
        replace(cleared, awaits_receipt=False, is_slowed=False) if pacer.awaits_receipt else cleared
    )


def _with_trouble(pacer: Pacer, result: SendResult, now: float) -> Pacer:
    was_closed = pacer.trouble and pacer.closings_in_row > 1
    return replace(
        pacer,
        trouble=_KINDS.get(result.outcome, "rejecting"),
        code=result.code,
        trouble_since=pacer.trouble_since if pacer.trouble else now,
        trouble_at=now,
        failing_s=pacer.failing_s + min(now - pacer.trouble_at, _MAX_GAP_S) if was_closed else 0,
    )


def _has_receipt_rejections(pacer: Pacer) -> bool:
    """An accepted call does not end a run of rejections that came by receipt."""
    return bool(pacer.rejections and pacer.rejections.by_receipt)


def _with_rejection(
    pacer: Pacer, call: SendRequest, result: SendResult, now: float, *, by_receipt: bool
) -> Pacer:
    """A code that blames the address is shown if there are many, but never stops the provider."""
    is_rejection = result.outcome in (Outcome.REJECTED, Outcome.BAD_ADDRESS)
    if not is_rejection or _others_went_through(pacer, call, result):
        return pacer
    run = pacer.rejections or Rejections(since=now)
    before = run.reminders if run.code == result.code else {}
    address = f"{zlib.crc32(call.address_key.encode()):x}"
    is_more = result.outcome is Outcome.REJECTED and len(before) < REJECTIONS_TO_STOP
    reminders = before | {address: call.reminder} if is_more else before
    run = replace(run, code=result.code, count=run.count + 1, reminders=reminders)
    has_just_stopped = len(before) < len(reminders) == REJECTIONS_TO_STOP
    return replace(
        pacer,
        rejections=replace(run, last_at=now, by_receipt=by_receipt),
        to_resend=(*pacer.to_resend, *before.values())[-20:]
        if has_just_stopped
        else pacer.to_resend,
    )


def _is_rejecting(pacer: Pacer, result: SendResult) -> bool:
    run = pacer.rejections
    return bool(run and run.code == result.code and len(run.reminders) == REJECTIONS_TO_STOP)


def _others_went_through(pacer: Pacer, call: SendRequest, result: SendResult) -> bool:
    """Whether another send succeeded since this reminder was last refused with this code."""
    refusal = call.ambiguous_refusal
    return bool(
        refusal and refusal.reason == result.code and refusal.at < pacer.mended_at < call.at
    )
