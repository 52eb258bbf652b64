"""Whether a refusal is about one message or about the provider, and when a provider is well again.

`pacer` has what a result does to the gate and the rate. This decides what the result means.
"""

import zlib
from dataclasses import replace
from typing import NamedTuple

from duebell.domain.providers.carrier_caps import cap_ends_at
from duebell.domain.providers.health import (
    REJECTIONS_TO_STOP,
    Health,
    KnownCall,
    Rejections,
    Trial,
    TroubleKind,
)
from duebell.domain.providers.pacer import Pacer, apply_result, close_gate
from duebell.domain.providers.provider import Outcome, SendResult
from duebell.domain.providers.slots import Slot
from duebell.domain.reminders.reminder import Event

_TRIAL_PROBE_S = 20.0
_TRIAL_S = 60.0  # Some carriers send no receipts, so this long without a bad one has to serve.
_MAX_TRIAL_S = 600.0
_OVERFLOW_WAIT_S = 5.0
_MAX_TO_RESEND = 20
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
    if_taken: KnownCall | None = None  # This is set if the provider has a lookup.


def judge(health: Health, call: SendRequest, result: SendResult) -> SendResult:
    """What a result means, once the provider's health has counted it."""
    if not (result.may_be_address or result.outcome is Outcome.REJECTED):
        return result
    if _others_went_through(health, call, result):
        return replace(result, outcome=Outcome.REJECTED)
    if _is_rejecting(health, result):
        return replace(result, outcome=Outcome.ACCOUNT_PROBLEM, may_be_address=True)
    return result


def after_call(
    pacer: Pacer, slot: Slot, call: SendRequest, result: SendResult, now: float
) -> Pacer:
    """Returns the pacer after a call's result, or the same object if nothing changes."""
    pacer = _with_news(pacer, call, result, now)
    if slot.epoch != pacer.gate.epoch:
        return apply_result(pacer, slot, result, now)
    if result.outcome is Outcome.ACCEPTED:
        return _accepted(pacer, slot, result, now)
    pacer = _with_rejection(pacer, call, result, now, by_receipt=False)
    judged = judge(pacer.health, call, result)
    if judged.outcome not in _KINDS:
        return pacer if pacer.health.trial else apply_result(pacer, slot, judged, now)
    return _with_trouble(apply_result(pacer, slot, judged, now), result, now)


def after_delivery(pacer: Pacer, call: SendRequest, now: float) -> Pacer:
    """Returns the pacer after a receipt has said that a message arrived."""
    health, rate = pacer.health, replace(pacer.rate, is_slowed=False)
    if not health.trial:
        if health.has_receipt_rejections:
            return replace(pacer, rate=rate, health=replace(health, rejections=None))
        return replace(pacer, rate=rate) if pacer.rate.is_slowed else pacer
    if health.trouble and call.at <= health.trouble.since:
        return pacer
    gate = replace(pacer.gate, until=now, closings_in_row=0)
    health = replace(health.recovered(now, was_down=pacer.is_down), mended_at=now)
    return replace(pacer, gate=gate, rate=rate, health=health)


def after_late_refusal(
    pacer: Pacer, call: SendRequest, result: SendResult, rate: float, now: float
) -> Pacer:
    """The provider took a message, and its receipt refuses it. `rate` is the current one."""
    pacer = _with_news(pacer, call, result, now)
    if call.at < pacer.health.mended_at:
        return pacer
    interval_s = call.units / rate  # Closing the gate voids the slots that kept calls apart.
    if result.outcome is not Outcome.THROTTLED:
        pacer = _with_rejection(pacer, call, result, now, by_receipt=True)
        if judge(pacer.health, call, result).outcome is not Outcome.ACCOUNT_PROBLEM:
            return pacer
        return _on_trial(pacer, call, result, interval_s, now, problem=result.code)
    if call.at < pacer.gate.refused_at and not pacer.health.trial:  # The rate has been cut since.
        return pacer
    if pacer.rate.is_slowed or pacer.health.trial:  # Nothing arrives, so it is an outage.
        return _on_trial(pacer, call, result, interval_s, now, problem=pacer.health.problem)
    closed = close_gate(pacer, now, max(_OVERFLOW_WAIT_S, interval_s))
    return _with_trouble(replace(closed, rate=pacer.rate.slowed(rate)), result, now)


def _on_trial(
    pacer: Pacer, call: SendRequest, result: SendResult, wait_s: float, now: float, *, problem: str
) -> Pacer:
    """Only probes go, until a receipt or a long silence shows that the provider is well."""
    gate = pacer.gate if pacer.health.trial else pacer.gate.closed(now, max(1, wait_s))
    health = replace(pacer.health, problem=problem, trial=Trial(receipt_lag_s=now - call.at))
    afresh = replace(pacer, gate=replace(gate, refused_at=now), health=health)
    return _with_trouble(afresh, result, now)


def _accepted(pacer: Pacer, slot: Slot, result: SendResult, now: float) -> Pacer:
    health = pacer.health
    if trial := health.trial:
        trial = replace(trial, began_at=trial.began_at or now)
        if now < trial.began_at + min(_TRIAL_S + 2 * trial.receipt_lag_s, _MAX_TRIAL_S):
            closed = close_gate(pacer, now, _TRIAL_PROBE_S, slot)
            gate = replace(closed.gate, refused_at=pacer.gate.refused_at)
            return replace(closed, gate=gate, health=replace(health, trial=trial))
    opened = apply_result(pacer, slot, result, now)
    pending = health.rejections if health.has_receipt_rejections and not trial else None
    if not health.trouble and health.rejections is pending:
        return opened
    is_proof = health.kind in ("account", "rejecting") and not trial
    mended_at = now if is_proof else health.mended_at
    recovered = opened.health.recovered(now, was_down=pacer.is_down)
    return replace(
        opened,
        rate=replace(opened.rate, is_slowed=False) if trial else opened.rate,
        health=replace(recovered, mended_at=mended_at, rejections=pending),
    )


def _with_news(pacer: Pacer, call: SendRequest, result: SendResult, now: float) -> Pacer:
    """Notes what a result shows that has no bearing on the gate."""
    health, known = pacer.health, pacer.health.known_call
    match result.outcome:
        case Outcome.ACCEPTED if call.if_taken and (not known or now >= known.replace_at):
            return replace(pacer, health=replace(health, known_call=call.if_taken))
        case Outcome.CARRIER_CAP if (until := cap_ends_at(call.at)) > health.carrier_capped_until:
            return replace(pacer, health=replace(health, carrier_capped_until=until))
    return pacer


def _with_trouble(pacer: Pacer, result: SendResult, now: float) -> Pacer:
    kind, was_closed = _KINDS.get(result.outcome, "rejecting"), pacer.gate.closings_in_row > 1
    health = pacer.health.troubled(kind, result.code, now, was_closed=was_closed)
    return replace(pacer, health=health)


def _with_rejection(
    pacer: Pacer, call: SendRequest, result: SendResult, now: float, *, by_receipt: bool
) -> Pacer:
    """A code that blames the address is shown if there are many, but never stops the provider."""
    health = pacer.health
    is_rejection = result.outcome in (Outcome.REJECTED, Outcome.BAD_ADDRESS)
    if not is_rejection or _others_went_through(health, call, result):
        return pacer
    run = health.rejections or Rejections(since=now)
    before = run.reminders if run.code == result.code else {}
    address = f"{zlib.crc32(call.address_key.encode()):x}"
    is_more = result.outcome is Outcome.REJECTED and len(before) < REJECTIONS_TO_STOP
    reminders = before | {address: call.reminder} if is_more else before
    run = replace(run, code=result.code, count=run.count + 1, reminders=reminders)
    health = replace(health, rejections=replace(run, last_at=now, by_receipt=by_receipt))
    if len(before) < len(reminders) == REJECTIONS_TO_STOP:
        to_resend = (*health.to_resend, *before.values())[-_MAX_TO_RESEND:]
        health = replace(health, to_resend=to_resend)
    return replace(pacer, health=health)


def _is_rejecting(health: Health, result: SendResult) -> bool:
    run = health.rejections
    return bool(run and run.code == result.code and len(run.reminders) == REJECTIONS_TO_STOP)


def _others_went_through(health: Health, call: SendRequest, result: SendResult) -> bool:
    """Whether another send succeeded since this reminder was last refused with this code."""
    refusal = call.ambiguous_refusal
    return bool(
        refusal and refusal.reason == result.code and refusal.at < health.mended_at < call.at
    )
