"""Applies what a provider reports: a receipt, or that an address is blocked."""

from collections.abc import Iterable
from dataclasses import replace

from duebell.domain.metrics import Metric
from duebell.domain.patients.consent import LANDLINE
from duebell.domain.providers.calls import UNANSWERED
from duebell.domain.providers.pacer import pacer_id
from duebell.domain.providers.provider import (
    AddressBlocked,
    DeliveryStatus,
    InboundText,
    Outcome,
    ProviderEvent,
    Receipt,
    SendResult,
)
from duebell.domain.providers.trouble import SendRequest, after_delivery, after_late_refusal, judge
from duebell.domain.reminders import transitions
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import Reminder, State
from duebell.inbound.replies import apply_reply
from duebell.ports import Deleted, Dependencies, update
from duebell.privacy.consent import address_key, block
from duebell.queries import current_rate, read_pacer
from duebell.waking import wake_scheduler

_METRICS = {
    Outcome.ACCOUNT_PROBLEM: Metric.ACCOUNT_PROBLEMS,
    Outcome.CARRIER_CAP: Metric.CARRIER_CAPPED,
}


def apply_events(deps: Dependencies, events: Iterable[ProviderEvent]) -> None:
    for event in events:
        match event:
            case Receipt():
                _apply_receipt(deps, event)
            case AddressBlocked(channel, address, reason):
                block(deps, address_key(deps, channel, address), reason)
            case InboundText():
                apply_reply(deps, event)


def _apply_receipt(deps: Dependencies, receipt: Receipt) -> None:
    if (reminder := deps.store.get(Reminder, receipt.id)) is None:
        return
    for notice in (each for each in reminder.notices if each.claim == receipt.claim):
        if receipt.is_landline and notice.address_key:
            block(deps, notice.address_key, LANDLINE)
        receipt = _tell_pacer(deps, reminder, notice, receipt)
        for companion in deps.store.get_many(Reminder, notice.companions).values():
            if any(each.claim == receipt.claim for each in companion.notices):
                _apply_to(deps, companion, receipt)
    _apply_to(deps, reminder, receipt)


def _tell_pacer(
    deps: Dependencies, reminder: Reminder, notice: Notice, receipt: Receipt
) -> Receipt:
    """Returns the receipt, with its cause judged in the light of the provider's other results."""
    settings, now = deps.config.channels.get(notice.channel), deps.runtime.now()
    is_news = (
        notice.outcome in ("unknown", "sent") and receipt.status is not DeliveryStatus.ACCEPTED
    )
    if not (settings and is_news) or receipt.code in UNANSWERED:  # The provider did its part.
        return receipt
    pacer = read_pacer(deps.store, pacer_id(notice.channel, is_backup=notice.is_backup))
    call = SendRequest(
        reminder.id,
        notice.address_key,
        notice.at,
        reminder.ambiguous_refusal,
        max(1, notice.segments),
    )
    if receipt.status is DeliveryStatus.DELIVERED:
        update(deps.store, pacer, lambda each: after_delivery(each, call, now))
        return receipt
    result = SendResult(receipt.cause, receipt.code)
    rate = current_rate(deps.store, pacer, settings.provider_of(reminder).rate)
    pacer = update(deps.store, pacer, lambda p: after_late_refusal(p, call, result, rate, now))
    cause = judge(pacer.health, call, result).outcome
    if metric := _METRICS.get(cause):
        deps.runtime.emit(notice.channel, {metric: 1})
    return replace(receipt, cause=cause)


def _apply_to(deps: Dependencies, before: Reminder, receipt: Receipt) -> None:
    now = deps.runtime.now()
    try:
        after = update(deps.store, before, lambda r: transitions.apply_receipt(r, now, receipt))
    except Deleted:
        return
    deps.runtime.log("receipt", id=after.id, code=receipt.code, state=after.state)
    if after.history == before.history or after.state is State.SENT:
        return
    if after.state is State.SCHEDULED:  # The reminder is to go again, on this channel or its next.
        wake_scheduler(deps, [after.channel])
    is_lost = after.state is not State.DELIVERED and receipt.code not in UNANSWERED
    deps.runtime.emit(before.channel, {Metric.UNDELIVERED: int(is_lost)})
