"""Checks a finished BadDay against the five promises, from the provider's side."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import msgspec

from duebell.domain.provider import DeliveryStatus, Outcome
from duebell.domain.record import END_OF_TIME
from duebell.domain.reminder import Reminder, State, WorkList
from duebell.domain.source import Appointment, Series
from duebell.scheduling.backlog import Backlog
from duebell_tools.simulator.chaos import AMPLE_LIFE_S, BadDay
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.people import CANARY
from duebell_tools.simulator.provider import ProviderCall

_NEWS_TRAVELS_S = 0.25  # for a 429 or a pause to reach the other senders


def broken_promises(seed: int, faults: Faults | None = None) -> list[str]:
    day = BadDay(seed, faults)
    day.live()
    checks = (_once, _accounted_for, _never_stale, _polite, _dull)
    return [f"seed {seed}: {breach}" for check in checks for breach in check(day)]


def _once(day: BadDay) -> Iterator[str]:
    """A call that a receipt reported undelivered reached nobody, so a fallback may follow it."""
    reached: Counter[str] = Counter()
    for call in _calls(day):
        reached[call.id] += (
            call.delivered and day.patients.status_of(call) is not DeliveryStatus.UNDELIVERED
        )
    for id, count in reached.items():
        if count > 1 + day.diary.resends[id]:
            yield f"once: {id} was delivered {count} times"


def _accounted_for(day: BadDay) -> Iterator[str]:
    cloud, diary = day.cloud, day.diary
    reminders = {reminder.id: reminder for reminder in cloud.store.all(Reminder)}
    if not day.settled:
        yield "accounted for: it never came to rest"
    if cloud.events["timed-out"]:
        yield "accounted for: a function ran into its time limit"
    for id in sorted(diary.accepted - set(reminders)):
        if diary.records[id]["recipient"] not in day.patients.erasure_asked:
            yield f"accounted for: {id} was accepted and is gone"
    for source in (*cloud.store.all(Appointment), *cloud.store.all(Series)):
        if source.recipient in day.patients.erasure_asked:
            continue
        for planned in source.planned:
            reminder = reminders.get(planned.id)
            dropped = (
                reminder and reminder.state is State.CANCELLED and reminder.expires_at > cloud.now
            )
            if not reminder or (dropped and planned.id not in diary.cancel_asked):
                yield f"accounted for: {source.id} wants {planned.id}, which will never go"
    alarmed = {
        entry.id
        for channel in cloud.vendors
        for entry in Backlog(cloud.store, channel, WorkList.UNKNOWN, END_OF_TIME)
    }
    for id, reminder in reminders.items():
        state = reminder.state
        if not _is_true(day, reminder) or (state is State.UNKNOWN and id not in alarmed):
            yield f"accounted for: {id} is {state}, which the provider's log contradicts"
        if state is State.EXPIRED and reminder.expires_at - reminder.send_at >= AMPLE_LIFE_S:
            yield f"accounted for: {id} expired with time to spare"
        if state is State.CANCELLED and not reminder.source and id not in diary.cancel_asked:
            yield f"accounted for: nobody cancelled {id}"


def _is_true(day: BadDay, reminder: Reminder) -> bool:
    statuses = {
        day.patients.status_of(c) for c in _calls(day) if c.id == reminder.id and c.delivered
    }
    if DeliveryStatus.DELIVERED in statuses or reminder.state is State.DELIVERED:
        return DeliveryStatus.DELIVERED in statuses and reminder.state is State.DELIVERED
    if reminder.id in day.diary.resends or reminder.id in day.diary.vouched_for:
        return True  # an operator overruled what was known
    if reminder.state is State.SENT:
        return None in statuses
    if reminder.state is State.UNDELIVERED:
        return statuses == {DeliveryStatus.UNDELIVERED}
    return reminder.state is State.UNKNOWN or None not in statuses


def _never_stale(day: BadDay) -> Iterator[str]:
    for call in _calls(day):
        claimed_at, claimed = day.cloud.store.claims[call.message.claim]
        record = day.diary.records.get(call.id) or {}
        send_at, expires_at = claimed.send_at, claimed.expires_at
        if record:
            send_at, expires_at = _at(record["send_at"]), _at(record["expires_at"])
        if call.arrived_at < send_at - day.skew_s:
            yield f"never stale: {call.id} went early"
        if call.left_at > expires_at + day.skew_s:
            yield f"never stale: {call.id} went after its deadline"
        if claimed_at > day.diary.cancelled_at.get(call.id, math.inf):
            yield f"never stale: {call.id} was claimed after its cancel was confirmed"
        for channel in (None, call.message.channel):
            if claimed_at > day.patients.silenced_at.get((claimed.recipient, channel), math.inf):
                yield f"never stale: {call.id} was claimed after an opt-out or an erasure"
        kind, _, source = claimed.source.partition("/")
        if source in day.desk.versions and not any(
            said["status"] == "booked"
            and said["recipient"] == claimed.recipient
            and (kind == "series" or _at(said["start"]) == claimed.quoted_at)
            for at in (claimed_at, call.left_at)
            for said in day.desk.possible_at(source, at)
        ):
            yield f"never stale: {call.id} told of {source} after it was moved or cancelled"


def _polite(day: BadDay) -> Iterator[str]:
    for channel, vendor in day.cloud.vendors.items():
        settings, calls = day.cloud.config.channels[channel], vendor.calls
        for call in calls:
            if _in_flight(calls, call.arrived_at) > settings.senders:
                yield f"polite: too many requests in flight with {call.id}"
            for name, start, end in day.diary.pauses:
                if name == channel and start + _NEWS_TRAVELS_S < call.left_at < end:
                    yield f"polite: {call.id} went during a pause"
        # A sender that was hit by a fault may never have passed its refusal on.
        for refusal in (call for call in calls if not call.caller.harmed):
            wait_s = refusal.result.retry_after_s or 0
            heard_at = refusal.answered_at + _NEWS_TRAVELS_S
            open_at = refusal.answered_at + wait_s - 2 * day.skew_s
            if refusal.result.outcome is not Outcome.ACCEPTED and any(
                heard_at < call.left_at < open_at for call in calls
            ):
                yield f"polite: a call went during the Retry-After given to {refusal.id}"
        # A slot is good for under a second, on a clock that may be off.
        times, slack_s = sorted(call.left_at for call in calls), 1 + 2 * day.skew_s
        rate = settings.rate / min((call.message.units for call in calls), default=1)
        for n, first in enumerate(times):
            for more, last in enumerate(times[n:]):
                if more > rate * (last - first + slack_s) + 1:
                    yield f"polite: {more + 1} calls in {last - first:.1f} s on {channel}"
                    return


def _dull(day: BadDay) -> Iterator[str]:
    for text in day.diary.public_text:
        if CANARY in text or "+1202" in text:
            yield f"dull: {text}"
    table = msgspec.json.encode(day.cloud.store.dump()).decode()
    for patient in sorted(day.patients.erased):
        if f'{patient}"' in table or f"{patient}@" in table:
            yield f"dull: {patient} was erased, and is still in the table"


def _in_flight(calls: list[ProviderCall], at: float) -> int:
    """A dead sender's request is beyond anybody's control."""
    return sum(c.arrived_at <= at < c.answered_at and not c.caller.dead for c in calls)


def _calls(day: BadDay) -> Iterator[ProviderCall]:
    return (call for vendor in day.cloud.vendors.values() for call in vendor.calls)


def _at(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
