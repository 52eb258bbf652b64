"""Forgets the contact details of people whom the clinic no longer reminds."""

from dataclasses import replace

from duebell.domain.recipient import Recipient
from duebell.domain.record import DAY_S
from duebell.domain.reminder import Reminder
from duebell.domain.source import SOURCES
from duebell.ports import World
from duebell.services.erase import finish_erasure
from duebell.services.indexes import owned_by


def attend_to_recipient(world: World, person: Recipient) -> None:
    """A write that loses a race fails, and the next upkeep decides afresh."""
    if person.erased:
        return finish_erasure(world, person)
    store, now = world.store, world.runtime.now()
    sources = (source for kind in SOURCES.values() for source in owned_by(store, kind, person.id))
    uses = [r.expires_at for r in owned_by(store, Reminder, person.id)]
    uses += [source.look_at or source.start_at for source in sources]
    keep_until = max(uses, default=0) + world.config.retention.recipients_days * DAY_S
    if keep_until > now:
        store.put(replace(person, look_at=keep_until))
    elif person.opted_out:
        store.put(replace(person, addresses={}, language="", timezone="", look_at=None))
    else:
        store.delete(person)
    return None
