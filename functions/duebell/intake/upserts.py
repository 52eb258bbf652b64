"""Takes records in. Safe to repeat, and a bad record costs no good one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from duebell.config.validation import FieldError
from duebell.domain.metrics import Metric
from duebell.domain.record import short_hash
from duebell.domain.schedule.source import Appointment, Source
from duebell.formats.dating import Dating
from duebell.formats.records.models import (
    AppointmentRecord,
    Contact,
    InputRecord,
    RecipientRecord,
    ReminderRecord,
    SourceRecord,
)
from duebell.formats.records.notes import FileNotes, Rejection, RowNotes
from duebell.intake.batch import ERASED, Batch, Entry, RecordOutcome
from duebell.intake.entries import Entries, read_entries
from duebell.intake.external_ids import ExternalIds, RawRecord
from duebell.intake.first_imports import note_import
from duebell.intake.patients.merges import (
    id_before_merges,
    merge_charts,
    pass_on_refusals,
    pass_to_survivors,
)
from duebell.intake.patients.upserts import replan_for_new_address, said_in, store_patients
from duebell.intake.reminders import ReminderInserts
from duebell.intake.schedule.implied import coming_visits, emptied_entries, implied_entries
from duebell.intake.schedule.upserts import SourceUpserts
from duebell.waking import wake_scheduler

Rec = TypeVar("Rec", bound=InputRecord)

_OLDER_DETAILS = FieldError(
    "recipient",
    "has other details in a source that seems newer, and keeps those; if this file is the newest,"
    " import it with --as-of",
)


@dataclass
class Seen:
    """The appointments that the records name, good or bad: what a snapshot must leave alone."""

    ids: list[str] = field(default_factory=list)
    locations: list[str] = field(default_factory=list)
    span: list[float] = field(default_factory=list)  # the first start and the last
    nameless: int = 0
    repeated: int = 0  # coming visits that were booked already

    def add(self, more: "Seen") -> None:
        self.ids += more.ids
        self.locations = sorted({*self.locations, *more.locations})
        self.span = [min(starts), max(starts)] if (starts := self.span + more.span) else []
        self.nameless += more.nameless
        self.repeated += more.repeated


@dataclass
class ImportResult:
    """Counts records."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    stale: int = 0
    expired: int = 0  # reminders that came after their deadline
    rejected: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    warnings: list[Rejection] = field(default_factory=list)  # of records that were taken
    seen: Seen = field(default_factory=Seen)

    def count(self, index: int, result: RecordOutcome | list[FieldError]) -> None:
        if isinstance(result, str):
            setattr(self, result, getattr(self, result) + 1)
        else:
            self.rejected += 1
            errors = [result] if isinstance(result, FieldError) else result
            self.rejections += [Rejection(index, *error) for error in errors]


def import_records(
    batch: Batch, raw_records: Sequence[object], notes: FileNotes | None = None
) -> ImportResult:
    deps, notes = batch.deps, notes or FileNotes(batch.dating)
    external_ids = ExternalIds(batch, notes.rows)
    entries = read_entries(batch, raw_records, notes, external_ids)
    result = ImportResult(warnings=entries.warnings, seen=Seen(nameless=entries.nameless))
    records = [entry.record for entry in entries.readable.values()]
    survivors = (getattr(record, "merged_into", None) or "" for record in records)
    batch.load_charts([*(record.person for record in records), *survivors])
    for old, new in external_ids.renumbered(entries.taken).items():
        entries.maybe_ids += _leave_old_chart(batch, old, new, records)

    # People come first, because a reminder that is due at once must find its address.
    of_people, outcomes = _store_people(batch, entries)
    outcomes |= _store_reminders(batch, _of_kind(ReminderRecord, entries))
    outcomes |= _store_sources(batch, entries, notes, result.seen)
    deps.runtime.gather(partial(replan_for_new_address, batch), sorted(batch.readdressed))
    wake_scheduler(deps, batch.due_soon)

    for index in range(len(raw_records)):
        if errors := entries.rejected.get(index):
            result.count(index, errors)
        elif entry := entries.readable.get(index):
            result.count(index, _outcome(batch, index, entry.record, outcomes, of_people))
        else:  # a link that waits for the chart that it is about
            result.count(index, "unchanged")
    result.warnings += [Rejection(index, *each) for index, each in batch.warnings.items()]
    external_ids.save(entries.taken, entries.waiting)
    external_ids.release(partial(_import_released, batch))
    return result


def _store_people(
    batch: Batch, entries: Entries
) -> tuple[dict[str, RecordOutcome], dict[int | None, RecordOutcome]]:
    """Returns what came of each chart by its key, and of each merge by its index."""
    said = said_in(batch, (each for each in _of_kind(Contact, entries) if each.record.person))
    of_people = store_patients(batch, said)
    pass_to_survivors(batch, said)
    merges = (e for e in _of_kind(RecipientRecord, entries) if e.record.merged_into is not None)
    return of_people, {each.index: "updated" for each in merges if merge_charts(batch, each)}


def _store_reminders(
    batch: Batch, entries: Sequence[Entry[ReminderRecord]]
) -> dict[int | None, RecordOutcome]:
    """All at once, but for records with one id, which go in their order."""
    if not entries:
        return {}
    inserts, by_id = ReminderInserts(batch, [each.record for each in entries]), defaultdict(list)
    for entry in entries:
        by_id[entry.record.id].append(entry)
    parts = batch.deps.runtime.gather(
        lambda group: {each.index: inserts.insert(each.record) for each in group}, by_id.values()
    )
    return {index: outcome for part in parts for index, outcome in part.items()}


def _store_sources(
    batch: Batch, entries: Entries, notes: FileNotes, seen: Seen
) -> dict[int | None, RecordOutcome]:
    rows = [_with_id_before_merges(batch, each) for each in _of_kind(SourceRecord, entries)]
    superseded = set(notes.superseded)
    counting = [each for each in rows if each.index not in superseded]
    named = [each for each in counting if each.record.id]
    named += implied_entries(batch, counting, entries.maybe_ids)
    named += emptied_entries(batch, notes.emptied_ids)
    upserts = SourceUpserts(batch, named) if named else None
    if upserts and not all(getattr(each, "plan", "") for each in upserts.before.values()):
        visits = (each.record for each in rows if each.record.kind == "appointment")
        sites = {getattr(each, "location", "") or "" for each in visits}
        note_import(batch, sites, notes.file_rows if batch.dating.is_export else 0)
    _survey(batch, rows, upserts.before.values() if upserts else (), seen)
    return upserts.store() if upserts else {}


def _with_id_before_merges(batch: Batch, entry: Entry[SourceRecord]) -> Entry[SourceRecord]:
    if (id := id_before_merges(batch, entry.record)) == entry.record.id:
        return entry
    return replace(entry, record=entry.record.model_copy(update={"id": id}))


def _leave_old_chart(batch: Batch, old: str, new: str, records: Iterable[InputRecord]) -> list[str]:
    """A patient has a new chart number. Returns the ids of the visits that are left behind.

    The old number may have been a slip, and somebody else's, so the charts are not merged.
    """
    batch.load_charts([old])
    former, named = batch.person(old), {record.id for record in records}
    if former.reference == new:
        return []
    pass_on_refusals(batch, former, batch.person(new).id)
    return [visit.id for visit in coming_visits(batch, old) if visit.id not in named]


def _import_released(batch: Batch, records: list[RawRecord]) -> None:
    """Records that waited for a Patient. Their sender was answered long ago."""
    deps, now = batch.deps, batch.deps.runtime.now()
    own = Batch(deps=deps, now=now, dating=Dating.of_call(now), catch_up=batch.catch_up)
    rows = {n: RowNotes(message_id=short_hash(repr(each))) for n, each in enumerate(records)}
    if rejected := import_records(own, records, FileNotes(own.dating, rows=rows)).rejected:
        deps.runtime.emit(None, {Metric.REJECTED_ROWS: rejected})


def _outcome(
    batch: Batch,
    index: int,
    record: InputRecord,
    outcomes: dict[int | None, RecordOutcome],
    of_people: dict[str, RecordOutcome],
) -> RecordOutcome:
    """The first of a person's records is the one that counts as having changed them."""
    is_contact = isinstance(record, Contact) and record.person
    person = of_people.pop(batch.key_of(record.person), None) if is_contact else None
    is_erased = record.person and batch.person(record.person).erased
    outcome = outcomes.get(index, "stale")
    if isinstance(record, RecipientRecord):
        outcome = outcomes.get(index) or person or "unchanged"
    elif outcome == "unchanged" and person in ("created", "updated"):
        outcome = "updated"
    elif person == "stale" and (
        outcome != "stale" or batch.person(record.person).is_address_disputed
    ):
        batch.warnings.setdefault(index, _OLDER_DETAILS)
    if outcome == "stale" and is_erased:
        batch.warnings[index] = ERASED
    return outcome


def _survey(
    batch: Batch, rows: Sequence[Entry[SourceRecord]], stored: Iterable[Source], seen: Seen
) -> None:
    records = [each.record for each in rows if each.record.kind == "appointment"]
    seen.ids = [record.id for record in records if record.id]
    visits = [record for record in records if isinstance(record, AppointmentRecord)]
    seen.locations = sorted({visit.location for visit in visits})
    if starts := [visit.start_at(batch.deps.config) for visit in visits]:
        seen.span = [min(starts), max(starts)]
    booked = (each for each in stored if isinstance(each, Appointment) and each.status == "booked")
    seen.repeated = sum(visit.start_at > batch.now for visit in booked)


def _of_kind(kind: type[Rec], entries: Entries) -> list[Entry[Rec]]:
    found: list[Any] = [each for each in entries.readable.values() if isinstance(each.record, kind)]
    return found
