"""Remembers what a sender's own ids stand for, since a later message may give nothing else.

A FHIR Appointment names `Patient/p-1`, and only that Patient has the chart number. Either may come
first, so a visit, or a link between two charts, waits in the very item that the Patient's arrival
has to write.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from duebell.domain.patients.recipient import Tombstone
from duebell.domain.record import short_hash
from duebell.domain.schedule.external_ids import ExternalId
from duebell.domain.statements import Span, newness
from duebell.formats.records.models import InputRecord, RecipientRecord
from duebell.formats.records.notes import RowNotes
from duebell.intake.batch import Batch
from duebell.intake.writing import update_all
from duebell.ports import Dependencies, update
from duebell.privacy.erasure import write_tombstone
from duebell.table import keep_until

RawRecord = dict[str, Any]


class ExternalIds:
    def __init__(self, batch: Batch, notes: Mapping[int, RowNotes]) -> None:
        self._batch, self._notes, deps = batch, notes, batch.deps
        names = {name for each in notes.values() for name in each.named_externally.values()}
        names |= {each.external_id for each in notes.values() if each.external_id}
        keys = {name: deps.keyed_hash(ExternalId.KIND, name) for name in sorted(names)}
        stored = deps.store.get_many(ExternalId, keys.values()) if keys else {}
        self._items = {name: stored.get(key) or ExternalId(id=key) for name, key in keys.items()}
        self._of_erased: dict[str, str] = {}  # references that must not be stored, by name
        unknown = [item for item in self._items.values() if not item.reference]
        barred = {deps.keyed_hash(item.KIND, item.id): item.id for item in unknown}
        self._erased = (
            {barred[key] for key in deps.store.get_many(Tombstone, barred)} if barred else set()
        )

    def is_erased(self, name: str) -> bool:
        return self._items[name].id in self._erased

    def fields_of(self, index: int) -> dict[str, str]:
        """The fields that the record names externally, as far as they are known."""
        named = self._notes[index].named_externally.items()
        return {field: found for field, name in named if (found := self._items[name].reference)}

    def renumbered(self, records: Mapping[int, InputRecord]) -> dict[str, str]:
        """The new chart numbers of patients who had another, by the old one."""
        changes = {}
        for index, note in self._notes.items():
            record, old = records.get(index), self._items.get(note.external_id)
            if isinstance(record, RecipientRecord) and old and _is_news(record, old):
                changes[old.reference] = record.id
        return {old: new for old, new in changes.items() if old not in ("", new)}

    def save(self, taken: Mapping[int, InputRecord], waiting: Mapping[int, RawRecord]) -> None:
        batch, deps = self._batch, self._batch.deps
        meanings = {
            note.external_id: record
            for index, note in self._notes.items()
            if note.external_id and (record := taken.get(index))
            if "id" not in self.fields_of(index)  # else one name would lead on to another's visit
        }
        for name in [n for n, r in meanings.items() if r.person and batch.person(r.person).erased]:
            write_tombstone(deps, self._items[name])
            self._of_erased[name] = meanings.pop(name).id
        records: dict[str, dict[str, str]] = defaultdict(dict)
        owners: dict[str, str] = {}  # a link names a chart, which an erasure has to find
        for index, raw in waiting.items():
            [name], text = self._notes[index].named_externally.values(), json.dumps(raw)
            records[name][short_hash(text)] = text
            if raw["kind"] == "recipient":
                owners[name] = batch.key_of(raw.get("id") or raw["merged_into"])

        def change(name: str, old: ExternalId) -> ExternalId:
            new = old.with_waiting(records[name]) if name in records else old
            if name in owners and not new.recipient_key:
                new = replace(new, recipient_key=owners[name])
            if (record := meanings.get(name)) and _is_news(record, old):
                at = getattr(record, "updated_at", None) or old.updated_at
                key = batch.person(record.person).id or old.recipient_key
                new = replace(new, reference=record.id, recipient_key=key, updated_at=at)
            purge_at = keep_until(ExternalId, deps.config, batch.now)
            is_ageing = old.purge_at and old.purge_at < (batch.now + purge_at) / 2
            return replace(new, purge_at=purge_at) if new != old or is_ageing else old

        self._items |= update_all(deps, self._items, change)

    def release(self, take: Callable[[list[RawRecord]], None]) -> None:
        """Hands over the records whose patient has come. They are forgotten only once taken."""
        for name, item in self._items.items():
            if item.waiting and (whose := item.reference or self._of_erased.get(name)):
                take([_completed(json.loads(each), whose) for each in item.waiting.values()])
                forget = partial(ExternalId.without_waiting, taken=item.waiting)
                update(self._batch.deps.store, item, forget)


def reference_of(deps: Dependencies, name: str) -> str | None:
    """What a sender's own id stands for. Empty if that is not known, and None if it was erased."""
    key = deps.keyed_hash(ExternalId.KIND, name)
    if (item := deps.store.get(ExternalId, key)) and item.reference:
        return item.reference
    return None if deps.store.get(Tombstone, deps.keyed_hash(ExternalId.KIND, key)) else ""


def _completed(record: RawRecord, reference: str) -> RawRecord:
    if record["kind"] == "appointment":
        return record | {"recipient": reference}
    return {"id": reference, "merged_into": reference} | record


def _is_news(record: InputRecord, known: ExternalId) -> bool:
    at = getattr(record, "updated_at", None) or known.updated_at
    return newness(Span.at(at, 0)) >= newness(Span.at(known.updated_at, 0))
