"""Checks a finished storm against the first five promises, from the provider's log."""

import math
from collections import Counter
from collections.abc import Iterator

import msgspec

from duebell.config.model import ChannelConfig
from duebell.domain.providers.provider import DeliveryStatus, Outcome
from duebell.domain.record import epoch
from duebell.domain.reminders.reminder import State
from duebell.operations.reminders import ReminderView
from duebell_tools.simulator.provider import ProviderCall
from duebell_tools.simulator.storm.model import AMPLE_LIFE_S, Storm
from duebell_tools.simulator.storm.on_call_checks import check_on_call
from duebell_tools.simulator.storm.people import CANARY, details_of
from duebell_tools.simulator.storm.trouble_checks import check_troubles

_NEWS_TRAVELS_S = 0.25  # for a 429 or a pause to reach the other senders


def check_storm(storm: Storm) -> Iterator[str]:
    for check in (
        _once,
        _accounted_for,
        _never_stale,
        _polite,
        _dull,
        check_troubles,
        check_on_call,
    ):
        yield from check(storm)


def _once(storm: Storm) -> Iterator[str]:
    """A call that a receipt reported undelivered reached nobody, so a fallback may follow it."""
    reached: Counter[str] = Counter()
    for call in _calls(storm):
        reached[call.id] += storm.receipts.arrived(call)
    for id, count in reached.items():
        if count > 1 + storm.orders.resends[id]:
            yield f"once: {id} was delivered {count} times"


def _accounted_for(storm: Storm) -> Iterator[str]:
    orders, called = storm.orders, {call.id for call in _calls(storm)}
    if not storm.settled:
        yield "accounted for: it never came to rest"
    if storm.cloud.events["timed-out"]:
        yield "accounted for: a function ran into its time limit"
    for id in sorted(orders.accepted - set(storm.ledger)):
        if orders.records[id]["recipient"] not in storm.patients.erasure_asked:
            yield f"accounted for: {id} was accepted and is gone"
    unknown = sum(reminder.state is State.UNKNOWN for reminder in storm.ledger.values())
    if unknown != sum(channel.unknown for channel in storm.health.values()):
        yield f"accounted for: the alarm does not count all {unknown} unknown reminders"
    for id, reminder in storm.ledger.items():
        state, record = reminder.state, orders.records[id]
        if not _is_true(storm, reminder):
            yield f"accounted for: {id} is {state}, which the provider's log contradicts"
        life_s = epoch(record["expires_at"]) - epoch(record["send_at"])
        if state is State.EXPIRED and life_s >= AMPLE_LIFE_S:
            yield f"accounted for: {id} expired with time to spare"
        if state is State.CANCELLED and id not in orders.cancel_asked:
            yield f"accounted for: nobody cancelled {id}"
        if state is State.FAILED and id not in called:
            yield f"accounted for: {id} failed although no provider refused it"


def _is_true(storm: Storm, reminder: ReminderView) -> bool:
    statuses = {
        storm.receipts.status_of(c) for c in _calls(storm) if c.id == reminder.id and c.delivered
    }
    if DeliveryStatus.DELIVERED in statuses or reminder.state is State.DELIVERED:
        return DeliveryStatus.DELIVERED in statuses and reminder.state is State.DELIVERED
    if reminder.id in storm.orders.resends or reminder.id in storm.orders.vouched_for:
        return True  # an operator overruled what was known
    if reminder.state is State.SENT:
        return None in statuses
    if reminder.state is State.UNDELIVERED:
        return statuses == {DeliveryStatus.UNDELIVERED}
    return reminder.state is State.UNKNOWN or None not in statuses


def _never_stale(storm: Storm) -> Iterator[str]:
    for call in _calls(storm):
        record, message = storm.orders.records[call.id], call.message
        claimed_at = storm.cloud.store.claimed_at[message.claim]
        if call.arrived_at < epoch(record["send_at"]) - storm.skew_s:
            yield f"never stale: {call.id} went early"
        if call.left_at > epoch(record["expires_at"]) + storm.skew_s:
            yield f"never stale: {call.id} went after its deadline"
        if claimed_at > storm.orders.cancelled_at.get(call.id, math.inf):
            yield f"never stale: {call.id} was claimed after its cancel was confirmed"
        for channel in (None, message.channel):
            if claimed_at > storm.patients.silenced_at.get(
                (record["recipient"], channel), math.inf
            ):
                yield f"never stale: {call.id} was claimed after an opt-out or an erasure"
        is_theirs = message.to in details_of(record["recipient"]).values()
        if message.to and not (is_theirs and f"{record['data']['name']} " in message.content.text):
            yield f"never stale: {call.id} went to somebody else, or with another text"


def _polite(storm: Storm) -> Iterator[str]:
    for channel, settings, calls in _providers(storm):
        both = [call for name, _, own in _providers(storm) for call in own if name == channel]
        for call in calls:
            if _in_flight(both, call.arrived_at) > settings.senders:
                yield f"polite: too many requests in flight with {call.id}"
            for name, start, end in storm.orders.pauses:
                if name == channel and start + _NEWS_TRAVELS_S < call.left_at < end:
                    yield f"polite: {call.id} went during a pause"
        # A sender that was hit by a fault may never have passed its refusal on.
        for refusal in (call for call in calls if not (call.caller.harmed or call.is_late)):
            wait_s = refusal.result.retry_after_s or 0
            heard_at = refusal.answered_at + _NEWS_TRAVELS_S
            open_at = refusal.answered_at + wait_s - 2 * storm.skew_s
            if refusal.result.outcome is not Outcome.ACCEPTED and any(
                heard_at < call.left_at < open_at for call in calls
            ):
                yield f"polite: a call went during the Retry-After given to {refusal.id}"
        # A slot is good for under a second, on a clock that may be off.
        times, slack_s = sorted(call.left_at for call in calls), 1 + 2 * storm.skew_s
        rate = settings.rate / min((call.message.units for call in calls), default=1)
        for n, first in enumerate(times):
            for more, last in enumerate(times[n:]):
                if more > rate * (last - first + slack_s) + 1:
                    yield f"polite: {more + 1} calls in {last - first:.1f} s on {channel}"
                    return


def _dull(storm: Storm) -> Iterator[str]:
    for text in storm.orders.public_text:
        if CANARY in text or "+1202" in text:
            yield f"dull: {text}"
    table = msgspec.json.encode(storm.cloud.store.dump()).decode()
    for patient in sorted(storm.patients.erased):
        if f'{patient}"' in table or f"{patient}@" in table:
            yield f"dull: {patient} was erased, and is still in the table"


def _in_flight(calls: list[ProviderCall], at: float) -> int:
    """A request that its sender no longer waits for is beyond anybody's control."""
    return sum(
        c.arrived_at <= at < c.answered_at and not (c.caller.dead or c.is_late) for c in calls
    )


def _calls(storm: Storm) -> Iterator[ProviderCall]:
    return (call for calls in storm.calls.values() for call in calls)


def _providers(storm: Storm) -> Iterator[tuple[str, ChannelConfig, list[ProviderCall]]]:
    for name, channel in storm.cloud.config.channels.items():
        for vendor, settings in zip(storm.cloud.vendors_of(name), channel.providers, strict=True):
            yield name, settings, storm.calls[vendor]
