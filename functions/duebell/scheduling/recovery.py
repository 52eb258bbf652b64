"""What a tick does about a provider's trouble, so that nobody else has to."""

import math
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from duebell.config.model import Config
from duebell.domain.batching import batched
from duebell.domain.channels import Channel
from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.providers import lookups
from duebell.domain.providers.pacer import Pacer
from duebell.domain.reminders import transitions
from duebell.domain.reminders.queue_message import QueueMessage
from duebell.domain.reminders.reminder import Reminder, State, WorkList
from duebell.ports import Deleted, Dependencies, update
from duebell.queries import read_records
from duebell.scheduling.backlog import Backlog, postponed
from duebell.table import WorkEntry

_MAX_READ = 10_000  # One tick reads at most this many, the most urgent first.
_MAX_LOOKUPS = 500
_LOOKUPS_TAKE_S = 600
_STOPPED_S = 60  # a gate that is closed for less is ordinary pacing


def resend_first_rejected(deps: Dependencies, channel: Channel, pacer: Pacer) -> None:
    """Resends the reminders that failed before it was clear that the provider rejects all."""
    if not pacer.health.to_resend:
        return
    found, now = deps.store.get_many(Reminder, pacer.health.to_resend), deps.runtime.now()
    companions = (id for each in found.values() for n in each.notices[-1:] for id in n.companions)
    for reminder in (*deps.store.get_many(Reminder, companions).values(), *found.values()):
        with suppress(Deleted):
            update(
                deps.store,
                reminder,
                lambda r: transitions.resend(r, now, channel=channel, is_ambiguous=True),
            )
    # One that is trying its next channel may yet come to nothing there.
    busy = (r for r in found.values() if r.work_list is WorkList.OPEN)
    done = set(pacer.health.to_resend) - {
        r.id for r in busy if r.state is State.SENDING or r.channel != channel
    }

    def without_done(current: Pacer) -> Pacer:
        left = tuple(id for id in current.health.to_resend if id not in done)
        return replace(current, health=replace(current.health, to_resend=left))

    update(deps.store, pacer, without_done)


def in_order_for_probes(
    deps: Dependencies, channel: Channel, entries: Iterable[WorkEntry]
) -> list[WorkEntry]:
    """The untried first, and shuffled: a run of bad numbers must not take every probe."""
    refused = {each.id for each in postponed(deps.store, channel) if each.refused_since}
    return sorted(
        islice(entries, _MAX_READ), key=lambda e: (e.id in refused, zlib.crc32(e.id.encode()))
    )


def move_to_next_channels(deps: Dependencies, channel: Channel, pacer: Pacer) -> None:
    now, trouble = deps.runtime.now(), pacer.health.trouble
    if not (pacer.gate.probing and trouble and now > trouble.since + _STOPPED_S):
        return
    soon = now + LOOK_AHEAD_S
    entries = islice(Backlog(deps.store, channel, WorkList.OPEN, soon).live(now, soon), _MAX_READ)

    def move_on(reminder: Reminder) -> Reminder:
        return transitions.move_on(reminder, now) if reminder.channel == channel else reminder

    def write(reminder: Reminder) -> None:
        with suppress(Deleted):
            update(deps.store, reminder, move_on)

    waiting = read_records(deps.store, Reminder, (entry.id for entry in entries))
    deps.runtime.gather(write, [each for each in waiting if move_on(each) is not each])


def next_lookup_at(config: Config, reminder: Reminder) -> float:
    call, settings = lookups.call_to_look_up(reminder), config.channels.get(reminder.channel)
    can_ask = call and settings and settings.provider_of(reminder).can_look_up(call)
    return lookups.next_lookup_at(reminder) if can_ask else math.inf


def is_being_looked_up(config: Config, reminder: Reminder, now: float) -> bool:
    """Whether a lookup may still settle this `unknown`. If not, a person has to."""
    call, settings = reminder.unknown_call, config.channels.get(reminder.channel)
    if not (call and settings) or lookups.was_restored(reminder):
        return False
    provider = settings.provider_of(reminder)
    takes_s = 1.25 * provider.vendor.lists_messages_in_s + _LOOKUPS_TAKE_S
    return provider.can_look_up(call) and now < call.at + takes_s


def queue_lookups(deps: Dependencies, channel: Channel) -> None:
    """Queues the lookups for a sender, which has the provider's secret and can reach it."""
    now = deps.runtime.now()
    if not any(each.has_lookup for each in deps.config.channels[channel].providers):
        return
    entries = Backlog(deps.store, channel, WorkList.UNKNOWN, now).since(now - lookups.GIVE_UP_S)
    unknown = read_records(deps.store, Reminder, (each.id for each in islice(entries, _MAX_READ)))
    due = (r for r in unknown if r.channel == channel and next_lookup_at(deps.config, r) < now + 60)

    def message_for(reminder: Reminder) -> tuple[str, int]:
        at = max(now, next_lookup_at(deps.config, reminder))
        with suppress(Deleted):
            update(deps.store, reminder, lambda r: transitions.plan_lookup(r, at))
        return QueueMessage.about(reminder).body, math.ceil(at - now) + 2  # never early

    for messages in batched(deps.runtime.gather(message_for, islice(due, _MAX_LOOKUPS)), 10):
        deps.queues[channel].send(messages)
