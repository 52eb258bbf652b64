"""Deletes what is held on a person, and leaves keyed hashes that keep them from coming back."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from duebell import table
from duebell.domain.limits import OPERATION_TIMEOUT_S
from duebell.domain.patients.recipient import Recipient, Tombstone
from duebell.domain.record import Record
from duebell.domain.replies.reply import PatientReply
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.source import Source
from duebell.domain.statements import Newest
from duebell.ports import Conflict, Deleted, Dependencies, Store, update
from duebell.privacy.former_holders import note_erased_holder
from duebell.queries import holders_of, owned_by
from duebell.table import OnErase

# By then, any import that began before the erasure has ended, and the index shows what it wrote.
_SECOND_PASS_S = 5 * OPERATION_TIMEOUT_S


def erase(deps: Dependencies, person: Recipient) -> Counter[str]:
    """Returns how many records of each kind it deleted."""
    return sum((_purge(deps, each) for each in mark_erased(deps, person)), Counter())


def is_known(store: Store, person: Recipient) -> bool:
    """Whether anything is held under the reference. A reminder can exist without its recipient."""
    return bool(person.etag) or any(_records_of(store, person))


def mark_erased(deps: Dependencies, person: Recipient) -> list[Recipient]:
    """From now on, no sender sends to them and no import takes them in. Upkeep does the rest."""
    next_check_at = deps.runtime.now() + _SECOND_PASS_S

    def tombstone(r: Recipient) -> Recipient:
        kept = Recipient(id=r.id, etag=r.etag, phones=r.phones, merged_from=r.merged_from)
        return replace(kept, erased=True, next_check_at=next_check_at)

    retired = deps.store.get_many(Recipient, person.merged_from).values()
    for each in (*retired, person):
        note_erased_holder(deps, each)
    return [update(deps.store, each, tombstone) for each in (*retired, person)]


def finish_erasure(deps: Dependencies, tombstone: Recipient) -> None:
    if not _purge(deps, tombstone):  # else look once more, at the next upkeep
        update(deps.store, tombstone, lambda r: replace(r, next_check_at=None, phones=()))


def write_tombstone(deps: Dependencies, record: Record, *, never_stored: bool = False) -> None:
    def advance(old: Tombstone) -> Tombstone:
        source = record if isinstance(record, Source) else Source(id=record.id)
        stated_at = max(old.updated_at, Newest(source.statements).of("status").span.earliest)
        new = replace(old, updated_at=stated_at, revision=max(old.revision, source.revision))
        return old if old.etag and new == old else new

    key = deps.keyed_hash(record.KIND, record.id)
    first = Tombstone(id=key, never_stored=never_stored)
    update(deps.store, deps.store.get(Tombstone, key) or first, advance)


def _records_of(store: Store, person: Recipient) -> Iterator[Record]:
    for kind in table.KINDS.values():
        if kind.on_erase in (OnErase.DELETE, OnErase.TOMBSTONE):
            yield from owned_by(store, kind.record, person.id)


def _purge(deps: Dependencies, tombstone: Recipient) -> Counter[str]:
    store = deps.store
    records = list(_records_of(store, tombstone))
    shared: list[PatientReply] = []
    for phone in tombstone.phones:  # it owns the replies whose writer is not known
        is_shared = bool(holders_of(store, phone))
        for reply in owned_by(store, PatientReply, phone):
            if reply.is_holding and not (reply.phone or reply.candidates):
                continue  # It has been emptied already.
            if not (is_shared or reply.without(tombstone.id).candidates):
                records.append(reply)
            elif _without(tombstone, reply) is not reply:
                shared.append(reply)
        texts = owned_by(store, StaffText, phone)
        records += (each for each in texts if tombstone.id in each.recipient_keys)
    deps.runtime.gather(lambda record: _delete(deps, record), records)
    for reply in shared:
        with suppress(Deleted):
            update(store, reply, partial(_without, tombstone))
    return Counter(record.KIND for record in (*records, *shared))


def _without(erased: Recipient, reply: PatientReply) -> PatientReply:
    keys = [each.recipient_key for each in reply.candidates]
    may_be_anybodys = reply.text and (reply.has_more_candidates or not keys)
    return reply.without(erased.id) if erased.id in keys or may_be_anybodys else reply


def _delete(deps: Dependencies, record: Record) -> None:
    owner = table.index_keys(record)["owner"]
    with suppress(Deleted):
        while table.index_keys(record).get("owner") == owner:
            if table.KINDS[record.KIND].on_erase is OnErase.TOMBSTONE:
                write_tombstone(deps, record)
            try:
                return _remove(deps.store, record)
            except Conflict as conflict:
                record = conflict.current
    return None


def _remove(store: Store, record: Record) -> None:
    """A reply that holds its phone's texts leaves a blank, with which the desk can lift that."""
    if isinstance(record, PatientReply) and record.is_holding:
        blank = PatientReply.blank(record.id, record.at, record.phone_key)
        store.put(replace(blank, etag=record.etag))
    else:
        store.delete(record)
