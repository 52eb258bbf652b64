"""Deletes what is held on a person, and leaves keyed hashes that keep them from coming back."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from duebell import table
from duebell.domain.limits import OPERATION_TIMEOUT_S
from duebell.domain.recipient import PatientReply, Recipient, Tombstone
from duebell.domain.record import Record
from duebell.domain.source import Source
from duebell.ports import Conflict, Deleted, Dependencies, update
from duebell.privacy.consent import find_recipient
from duebell.queries import owned_by
from duebell.table import OnErase

# By then, any import that began before the erasure has ended, and the index shows what it wrote.
_SECOND_PASS_S = 5 * OPERATION_TIMEOUT_S


def erase(deps: Dependencies, reference: str) -> Counter[str]:
    """Returns how many records of each kind it deleted."""
    person, next_check_at = find_recipient(deps, reference), deps.runtime.now() + _SECOND_PASS_S

    def tombstone(r: Recipient) -> Recipient:
        return Recipient(
            id=r.id, etag=r.etag, erased=True, next_check_at=next_check_at, phones=r.phones
        )

    # From this write on, no sender sends to them and no import takes them in.
    return _purge(deps, update(deps.store, person, tombstone))


def finish_erasure(deps: Dependencies, tombstone: Recipient) -> None:
    if not _purge(deps, tombstone):  # else look once more, at the next upkeep
        update(deps.store, tombstone, lambda r: replace(r, next_check_at=None, phones=()))


def write_tombstone(
    deps: Dependencies, record: Record, updated_at: float = 0, revision: int = 0
) -> None:
    def advance(old: Tombstone) -> Tombstone:
        new = replace(
            old, updated_at=max(old.updated_at, updated_at), revision=max(old.revision, revision)
        )
        return old if old.etag and new == old else new

    key = deps.keyed_hash(record.KIND, record.id)
    update(deps.store, deps.store.get_many(Tombstone, [key]).get(key, Tombstone(id=key)), advance)


def _purge(deps: Dependencies, tombstone: Recipient) -> Counter[str]:
    store = deps.store
    records: list[Record] = [
        record
        for kind in table.KINDS.values()
        if kind.on_erase in (OnErase.DELETE, OnErase.TOMBSTONE)
        for record in owned_by(store, kind.record, tombstone.id)
    ]
    # What came from their phone before they were known is theirs, unless somebody shares it.
    for phone in tombstone.phones:
        if not any(owned_by(store, Recipient, phone)):
            records += owned_by(store, PatientReply, phone)
    deps.runtime.gather(lambda record: _delete(deps, record), records)
    return Counter(record.KIND for record in records)


def _delete(deps: Dependencies, record: Record) -> None:
    owner = table.index_keys(record)["owner"]
    with suppress(Deleted):
        while table.index_keys(record).get("owner") == owner:
            if isinstance(record, Source):
                write_tombstone(deps, record, record.updated_at, record.revision)
            elif table.KINDS[record.KIND].on_erase is OnErase.TOMBSTONE:
                write_tombstone(deps, record)
            try:
                return deps.store.delete(record)
            except Conflict as conflict:
                record = conflict.current
    return None
