"""Checks a finished BadDay against the five promises, from the provider's side."""

import math
from collections.abc import Iterator
from datetime import datetime

import msgspec

from duebell.domain.feedback import Fate
from duebell.domain.lanes import END_OF_TIME, Lane
from duebell.domain.reminder import Reminder, State
from duebell.domain.reply import Outcome
from duebell.services.backlog import Backlog
from duebell_tools.simulator.chaos import AMPLE_LIFE_S, BadDay
from duebell_tools.simulator.people import CANARY
from duebell_tools.simulator.provider import Call

_NEWS_TRAVELS_S = 0.25  # for a 429 or a pause to reach the other senders


def broken_promises(seed: int) -> list[str]:
    day = BadDay(seed)
    day.live()
    checks = (_once, _accounted_for, _never_stale, _polite, _dull)
    return [f"seed {seed}: {breach}" for check in checks for breach in check(day)]


def _once(day: BadDay) -> Iterator[str]:
    for vendor in day.cloud.vendors.values():
        for id, count in vendor.deliveries.items():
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
    for channel, vendor in cloud.vendors.items():
        alarmed = {entry.id for entry in Backlog(cloud.store, channel, Lane.UNKNOWN, END_OF_TIME)}
        for id, reminder in reminders.items():
            if reminder.channel != channel:
                continue
            state, delivered = reminder.state, id in vendor.deliveries
            fates = day.patients.fates.get(id, set())
            if state is State.UNKNOWN:
                true = id in alarmed and (not fates or id in diary.resends)
            elif state is State.SENT:
                true = (delivered or id in diary.vouched_for) and (not fates or id in diary.resends)
            elif state in (State.DELIVERED, State.UNDELIVERED):
                true = Fate(state) in fates and (state is State.DELIVERED) == (
                    Fate.DELIVERED in fates
                )
            else:
                true = not delivered or id in diary.resends
            if not true:
                yield f"accounted for: {id} is {state}, with {vendor.deliveries[id]} deliveries"
            if state is State.EXPIRED and reminder.expires_at - reminder.send_at >= AMPLE_LIFE_S:
                yield f"accounted for: {id} expired with time to spare"
            if state is State.CANCELLED and id not in diary.cancel_asked:
                yield f"accounted for: nobody cancelled {id}"


def _never_stale(day: BadDay) -> Iterator[str]:
    for vendor in day.cloud.vendors.values():
        for call in vendor.calls:
            record = day.diary.records[call.id]
            send_at, expires_at = (
                datetime.fromisoformat(record[key]).timestamp() for key in ("send_at", "expires_at")
            )
            if call.arrived_at < send_at - day.skew_s:
                yield f"never stale: {call.id} went early"
            if call.left_at > expires_at + day.skew_s:
                yield f"never stale: {call.id} went after its deadline"
            if call.delivered and call.id in day.diary.cancel_confirmed - set(day.diary.resends):
                yield f"never stale: {call.id} was delivered, though its cancel was confirmed"
            for channel in (None, call.letter.channel):
                silenced_at = day.patients.silenced_at.get((record["recipient"], channel), math.inf)
                if day.cloud.store.claimed_at[call.letter.claim] > silenced_at:
                    yield f"never stale: {call.id} was claimed after an opt-out or an erasure"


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
            wait_s = refusal.reply.retry_after_s or 0
            heard_at = refusal.answered_at + _NEWS_TRAVELS_S
            open_at = refusal.answered_at + wait_s - 2 * day.skew_s
            if refusal.reply.outcome is not Outcome.ACCEPTED and any(
                heard_at < call.left_at < open_at for call in calls
            ):
                yield f"polite: a call went during the Retry-After given to {refusal.id}"
        # A slot is good for a second, on a clock that may be off.
        times, slack_s = sorted(call.left_at for call in calls), 1 + 2 * day.skew_s
        rate = settings.rate / min((call.letter.units for call in calls), default=1)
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


def _in_flight(calls: list[Call], at: float) -> int:
    """A dead sender's request is beyond anybody's control."""
    return sum(c.arrived_at <= at < c.answered_at and not c.caller.dead for c in calls)
