"""Applies what a provider reports: a receipt, or that an address is blocked."""

from collections.abc import Iterable

from duebell.domain import transitions
from duebell.domain.metrics import Metric
from duebell.domain.provider import AddressBlocked, InboundText, ProviderEvent, Receipt
from duebell.domain.reminder import Reminder, State
from duebell.inbound.replies import apply_reply
from duebell.ports import Deleted, Dependencies, update
from duebell.privacy.consent import address_key, block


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
            block(deps, notice.address_key, "landline")
        for companion in deps.store.get_many(Reminder, notice.companions).values():
            if any(each.claim == receipt.claim for each in companion.notices):
                _apply_to(deps, companion, receipt)
    _apply_to(deps, reminder, receipt)


def _apply_to(deps: Dependencies, before: Reminder, receipt: Receipt) -> None:
    now = deps.runtime.now()
    try:
        after = update(deps.store, before, lambda r: transitions.apply_receipt(r, now, receipt))
    except Deleted:
        return
    deps.runtime.log("receipt", id=after.id, code=receipt.code, state=after.state)
    if after.history == before.history or after.state is State.SENT:
        return
    if after.state is State.SCHEDULED:  # on its next channel
        deps.wake("scheduler", after.channel)
    deps.runtime.emit(before.channel, {Metric.UNDELIVERED: int(after.state is not State.DELIVERED)})
