"""Finds the visits that a request puts in doubt without naming them, so that they are held."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from duebell.domain.schedule.source import Appointment
from duebell.formats.records.models import InputRecord, PartialRecord, SourceRecord
from duebell.intake.batch import Batch
from duebell.intake.merges import pass_on_refusals
from duebell.privacy.consent import find_recipient
from duebell.queries import owned_by


def leave_old_chart(batch: Batch, old: str, new: str, records: Iterable[InputRecord]) -> list[str]:
    """A patient has a new chart number. Returns the ids of the visits that are left behind.

    The old number may have been a slip, and somebody else's, so the charts are not merged.
    """
    former, named = find_recipient(batch.deps, old), {record.id for record in records}
    if former.reference == new:
        return []
    pass_on_refusals(batch.deps, former, new)
    return [visit.id for visit in _coming_visits(batch, former.id) if visit.id not in named]


def possibly_meant(
    batch: Batch, records: Collection[SourceRecord], maybe_ids: Sequence[str]
) -> Iterator[PartialRecord]:
    """The stored visits that rows may be about, although they do not have their ids."""
    store, config, named = batch.deps.store, batch.deps.config, {record.id for record in records}
    for id in store.get_many(Appointment, maybe_ids):
        yield _in_doubt(id)
    for row in records:
        if (
            isinstance(row, PartialRecord)
            and row.kind == "appointment"
            and row.person
            and not row.id
        ):
            theirs = _coming_visits(batch, batch.person(row.person).id)
            coming = [visit for visit in theirs if visit.id not in named]
            for visit in [v for v in coming if v.start_at == row.start_at(config)] or coming:
                yield row.model_copy(update={"id": visit.id})
    if batch.from_feed:
        yield from _cancelled_under_another_id(batch, records)


def _cancelled_under_another_id(
    batch: Batch, records: Collection[SourceRecord]
) -> Iterator[PartialRecord]:
    """A feed and a file may number visits differently. Then a cancellation would miss."""
    store, named = batch.deps.store, {record.id for record in records}
    off = {r.id: r for r in records if r.status == "cancelled" and r.id and r.person}
    for id in sorted(off.keys() - store.get_many(Appointment, off).keys()):
        start_at = off[id].start_at(batch.deps.config)
        for visit in owned_by(store, Appointment, batch.person(off[id].person).id):
            # One that the feed has booked itself has the feed's id, and is another visit.
            is_there = visit.state == "booked" and visit.start_at == start_at
            if is_there and not (visit.feed and visit.feed.message_ids) and visit.id not in named:
                yield _in_doubt(visit.id)


def _in_doubt(id: str) -> PartialRecord:
    return PartialRecord.model_construct(id=id, kind="appointment", unreadable=frozenset([""]))


def _coming_visits(batch: Batch, recipient_key: str) -> list[Appointment]:
    theirs = owned_by(batch.deps.store, Appointment, recipient_key)
    return [visit for visit in theirs if visit.state == "booked" and visit.start_at > batch.now]
