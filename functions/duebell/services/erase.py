"""Deletes what is held on a person, and leaves keyed hashes that keep them from coming back."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from duebell.domain.limits import OPERATION_TIMEOUT_S
from duebell.domain.recipient import PatientReply, Recipient, Tombstone
from duebell.domain.record import Record
from duebell.domain.reminder import Reminder
from duebell.domain.source import SOURCES, Source
from duebell.ports import Conflict, Gone, World, change
from duebell.services.consent import find_recipient
from duebell.services.indexes import owned_by

# By then, any import that began before the erasure has ended, and the index shows what it wrote.
_SECOND_PASS_S = 5 * OPERATION_TIMEOUT_S


def erase(world: World, reference: str) -> Counter[str]:
    """Returns how many records of each kind it deleted."""
    person, look_at = find_recipient(world, reference), world.runtime.now() + _SECOND_PASS_S

    def tombstone(r: Recipient) -> Recipient:
        return Recipient(id=r.id, stamp=r.stamp, erased=True, look_at=look_at, phones=r.phones)

    # From this write on, no sender sends to them and no import takes them in.
    return _purge(world, change(world.store, person, tombstone))


def finish_erasure(world: World, tombstone: Recipient) -> None:
    if not _purge(world, tombstone):  # else look once more, at the next upkeep
        change(world.store, tombstone, lambda r: replace(r, look_at=None, phones=()))


def bury(world: World, record: Record, updated_at: float = 0, revision: int = 0) -> None:
    def advance(old: Tombstone) -> Tombstone:
        new = replace(
            old, updated_at=max(old.updated_at, updated_at), revision=max(old.revision, revision)
        )
        return old if old.stamp and new == old else new

    key = world.digest(record.KIND, record.id)
    change(world.store, world.store.get_many(Tombstone, [key]).get(key, Tombstone(id=key)), advance)


def _purge(world: World, tombstone: Recipient) -> Counter[str]:
    store = world.store
    records: list[Record] = [
        *(source for kind in SOURCES.values() for source in owned_by(store, kind, tombstone.id)),
        *owned_by(store, Reminder, tombstone.id),
        *owned_by(store, PatientReply, tombstone.id),
    ]
    # What came from their phone before they were known is theirs, unless somebody shares it.
    for phone in tombstone.phones:
        if not any(owned_by(store, Recipient, phone)):
            records += owned_by(store, PatientReply, phone)
    world.runtime.gather(lambda record: _delete(world, record), records)
    return Counter(record.KIND for record in records)


def _delete(world: World, record: Record) -> None:
    owner = record.index_keys()["owner"]
    with suppress(Gone):
        while record.index_keys().get("owner") == owner:
            if isinstance(record, Source):
                bury(world, record, record.updated_at, record.revision)
            elif isinstance(record, Reminder):
                bury(world, record)
            try:
                return world.store.delete(record)
            except Conflict as conflict:
                record = conflict.current
    return None
