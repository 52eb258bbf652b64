"""Finds the visits that a request puts in doubt without naming them, so that they are held."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from duebell.domain.schedule.source import Appointment
from duebell.domain.statements import Newest, Span
from duebell.formats.dating import Spans
from duebell.formats.records.models import Cancellation, PartialRecord, SourceRecord
from duebell.formats.records.notes import RowNotes
from duebell.intake.batch import Batch, Entry
from duebell.queries import owned_by


def implied_entries(
    batch: Batch, entries: Sequence[Entry[SourceRecord]], maybe_ids: Iterable[str]
) -> Iterator[Entry[SourceRecord]]:
    """`maybe_ids` are cells of unreadable rows, of which any may be a visit's id."""
    named = {entry.record.id for entry in entries}
    if maybe_ids := list(maybe_ids):
        for id in batch.deps.store.get_many(Appointment, maybe_ids):
            yield _unreadable(id, batch.dating.span, "")
    for entry in entries:
        record = entry.record
        if isinstance(record, PartialRecord) and record.kind == "appointment" and not record.id:
            yield from _without_id(batch, entry, named)
    yield from _cancelled_under_another_id(batch, entries)


def emptied_entries(batch: Batch, ids: Sequence[str]) -> Iterator[Entry[SourceRecord]]:
    """A booked visit whose row now has no patient may be off, or the row may be damaged."""
    for visit in batch.deps.store.get_many(Appointment, ids).values() if ids else ():
        if visit.state == "booked":
            yield _unreadable(visit.id, batch.dating.span, "")


def coming_visits(batch: Batch, reference: str) -> list[Appointment]:
    theirs = owned_by(batch.deps.store, Appointment, batch.person(reference).id)
    return [visit for visit in theirs if visit.state == "booked" and visit.start_at > batch.now]


def _without_id(
    batch: Batch, entry: Entry[SourceRecord], named: set[str]
) -> Iterator[Entry[SourceRecord]]:
    """It is about its patient's visit at that time, or else about any of them."""
    record, start_at = entry.record, entry.record.start_at(batch.deps.config)
    theirs = coming_visits(batch, record.person) if record.person else []
    coming = [visit for visit in theirs if visit.id not in named]
    for visit in [each for each in coming if each.start_at == start_at] or coming:
        yield replace(entry, index=None, record=record.model_copy(update={"id": visit.id}))


def _cancelled_under_another_id(
    batch: Batch, entries: Sequence[Entry[SourceRecord]]
) -> Iterator[Entry[SourceRecord]]:
    """A cancellation that matches no booking holds a visit with the same patient and time.

    A sender may name one visit in two ways, and either message may come first.
    """
    store, config = batch.deps.store, batch.deps.config
    placed = [e for e in entries if e.notes.message_id and e.record.person and e.record.start]
    stored = store.get_many(Appointment, {e.record.id for e in placed} - {""}) if placed else {}
    unmatched = [e for e in placed if not (e.record.id in stored and stored[e.record.id].plan)]
    booked_here = {e.record.id for e in placed if not isinstance(e.record, PartialRecord)}
    for reference in sorted({entry.record.person for entry in unmatched}):
        bookings: list[tuple[str, float]] = []  # each an id and a start
        cancellations: list[tuple[float, Span]] = []
        for visit in owned_by(store, Appointment, batch.person(reference).id):
            if visit.state == "booked":
                bookings.append((visit.id, visit.start_at))
            elif _is_unmatched_cancellation(visit) and visit.id not in booked_here:
                cancellations.append((visit.start_at, Newest(visit.statements).of("status").span))
        for entry in (each for each in unmatched if each.record.person == reference):
            record = entry.record
            if record.id in booked_here:
                bookings.append((record.id, record.start_at(config)))
            elif isinstance(record, Cancellation) and record.status == "cancelled":
                cancellations.append((record.start_at(config), entry.spans.own))
        for id, start_at in bookings:
            yield from (
                _unreadable(id, span, "status") for at, span in cancellations if at == start_at
            )


def _is_unmatched_cancellation(visit: Appointment) -> bool:
    """Only a feed names a visit in two ways. In a file, such a row is a deleted duplicate."""
    return visit.status == "cancelled" and not visit.plan and bool(visit.message_ids)


def _unreadable(id: str, span: Span, field: str) -> Entry[SourceRecord]:
    """A blank `field` stands for all of them."""
    record = PartialRecord.model_construct(id=id, kind="appointment", unreadable=frozenset([field]))
    return Entry(None, record, Spans(span, span), RowNotes(is_patch=True))
