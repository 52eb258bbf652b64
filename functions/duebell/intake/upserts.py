"""Takes records in. Safe to repeat, and a bad record costs no good one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from duebell.config.model import Config
from duebell.config.validation import FieldError
from duebell.domain.metrics import Metric
from duebell.domain.schedule.exports import Version, short_hash
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.models import (
    AppointmentRecord,
    Contact,
    InputRecord,
    RecipientRecord,
    ReminderRecord,
    SourceRecord,
)
from duebell.formats.records.notes import FileNotes, Rejection, RowNotes
from duebell.intake.batch import ERASED, Batch, RecordOutcome
from duebell.intake.doubts import leave_old_chart, possibly_meant
from duebell.intake.external_ids import ExternalIds
from duebell.intake.merges import merge_all, with_ids_before_merges
from duebell.intake.patches import RawRecord
from duebell.intake.preparing import ParsedRecords, parse_all
from duebell.intake.recipients import details_in, replan_for_new_address, upsert_recipients
from duebell.intake.reminders import ReminderInserts
from duebell.intake.sources import SourceUpserts
from duebell.ports import Dependencies

Rec = TypeVar("Rec", bound=InputRecord)

_OLDER_DETAILS = FieldError(
    "recipient",
    "has other details in an export that seems newer, and keeps those; if this file is the newest,"
    " import it with --as-of",
)


@dataclass
class Seen:
    """The appointments that the records name, good or bad: what a snapshot must leave alone."""

    ids: list[str] = field(default_factory=list)
    locations: list[str] = field(default_factory=list)
    span: list[float] = field(default_factory=list)  # the first start and the last
    nameless: int = 0

    def add(self, more: "Seen") -> None:
        self.ids += more.ids
        self.locations = sorted({*self.locations, *more.locations})
        self.span = [min(starts), max(starts)] if (starts := self.span + more.span) else []
        self.nameless += more.nameless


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


@dataclass(frozen=True)
class _Outcomes:
    batch: Batch
    own: dict[int, RecordOutcome]  # of reminders, appointments and series, by index
    of_people: dict[str, RecordOutcome]  # by reference
    merged: list[int]

    def of(self, index: int, record: InputRecord, warnings: list[Rejection]) -> RecordOutcome:
        """The first of a person's records is the one that counts as having changed them."""
        batch, result = self.batch, self.own.get(index, "stale")
        is_contact = isinstance(record, Contact) and record.person
        person = self.of_people.pop(batch.survivors[record.person], None) if is_contact else None
        is_erased = record.person and batch.person(record.person).erased
        if isinstance(record, RecipientRecord):
            result = "updated" if index in self.merged else person or "unchanged"
        elif result == "unchanged" and person in ("created", "updated"):
            result = "updated"
        elif person == "stale" and result != "stale" and not is_erased:
            warnings.append(Rejection(index, *_OLDER_DETAILS))
        if result == "stale" and is_erased:
            warnings.append(Rejection(index, *ERASED))
        return result


def import_records(
    batch: Batch, raw_records: Sequence[object], notes: FileNotes | None = None
) -> ImportResult:
    notes = notes or FileNotes(batch.version)
    batch.from_feed = any(each.message_id for each in notes.rows.values())
    external_ids = ExternalIds(batch, notes.rows)
    parsed = parse_all(batch, raw_records, notes, external_ids)
    totals = ImportResult(warnings=parsed.warnings, seen=Seen(nameless=parsed.nameless))
    for old, new in external_ids.renumbered(parsed.taken).items():
        parsed.maybe_ids += leave_old_chart(batch, old, new, parsed.records.values())
    merged = merge_all(batch, _of_kind(RecipientRecord, parsed.records))
    outcomes = _Outcomes(batch, *_store(batch, parsed, totals.seen), merged)
    for index in range(len(raw_records)):
        if index in parsed.resent:
            totals.count(index, "unchanged")
        elif errors := parsed.rejected.get(index):
            totals.count(index, errors)
        else:
            totals.count(index, outcomes.of(index, parsed.records[index], totals.warnings))

    waiting = {
        n: raw for n, raw in parsed.waiting.items() if outcomes.own.get(n, "stale") != "stale"
    }
    external_ids.save(parsed.taken, waiting)
    external_ids.release(partial(_import_released, batch))
    return totals


def _import_released(batch: Batch, records: list[RawRecord]) -> None:
    """Visits that waited for their patient. Their sender was answered long ago."""
    deps, now = batch.deps, batch.deps.runtime.now()
    stored = deps.store.get_many(Appointment, [each["id"] for each in records]).values()
    ended = {visit.id for visit in stored if visit.status != "booked" and not visit.hold}
    records = [each for each in records if each["id"] not in ended]  # while they waited
    own = Batch(deps=deps, now=now, version=Version(now), catch_up=batch.catch_up)
    rows = {n: RowNotes(message_id=short_hash(repr(each))) for n, each in enumerate(records)}
    if rejected := import_records(own, records, FileNotes(own.version, rows=rows)).rejected:
        deps.runtime.emit(None, {Metric.REJECTED_ROWS: rejected})


def _store(
    batch: Batch, parsed: ParsedRecords, seen: Seen
) -> tuple[dict[int, RecordOutcome], dict[str, RecordOutcome]]:
    """Returns the outcomes of the records by index, and those of their people by reference."""
    deps, records = batch.deps, parsed.records
    batch.load_recipients({record.person for record in records.values() if record.person})
    for index, record in list(with_ids_before_merges(batch, _of_kind(SourceRecord, records))):
        if messages := batch.visit_messages.get(records[index].id):
            batch.visit_messages[record.id] = messages
        records[index] = record
    _survey(deps.config, records, seen)
    rows = _of_kind(SourceRecord, records)
    passed = [rows.pop(index) for index in sorted(parsed.superseded & rows.keys())]
    named = {index: record for index, record in rows.items() if record.id}
    in_doubt = list(possibly_meant(batch, rows.values(), parsed.maybe_ids))
    sources = SourceUpserts(batch, [*named.values(), *in_doubt], passed)
    # People first: a reminder that is due at once must find its address.
    outcomes = _upsert_people(batch, _of_kind(Contact, records), sources)
    reminders = _of_kind(ReminderRecord, records)
    results = _apply_all(deps, reminders, ReminderInserts(batch, list(reminders.values())).insert)
    created = sources.create_new(list(named.values()))
    results |= {index: "created" for index, record in named.items() if record.id in created}
    known = {index: record for index, record in named.items() if record.id not in created}
    results |= _apply_all(deps, known, sources.upsert)
    _apply_all(deps, dict(enumerate(in_doubt)), sources.upsert)
    deps.runtime.gather(lambda who: replan_for_new_address(batch, who), sorted(batch.readdressed))
    batch.finish()
    return results, outcomes


def _upsert_people(
    batch: Batch, records: Mapping[int, Contact], sources: SourceUpserts
) -> dict[str, RecordOutcome]:
    by_person: dict[str, list[Contact]] = defaultdict(list)
    for record in records.values():
        if record.person:
            by_person[batch.survivors[record.person]].append(record)
    details_of = {
        reference: details
        for reference, own in by_person.items()
        if (details := details_in(batch, own, sources.contradicts_newer))
        or any(isinstance(record, RecipientRecord) for record in own)
    }
    return upsert_recipients(batch, details_of)


def _survey(config: Config, records: Mapping[int, InputRecord], seen: Seen) -> None:
    sources = _of_kind(SourceRecord, records).values()
    seen.ids = [record.id for record in sources if record.kind == "appointment" and record.id]
    visits = _of_kind(AppointmentRecord, records).values()
    seen.locations = sorted({visit.location for visit in visits})
    if starts := [visit.start_at(config) for visit in visits]:
        seen.span = [min(starts), max(starts)]


def _of_kind(kind: type[Rec], records: Mapping[int, InputRecord]) -> dict[int, Rec]:
    return {index: record for index, record in records.items() if isinstance(record, kind)}


def _apply_all(
    deps: Dependencies, records: Mapping[int, Rec], apply: Callable[[Rec], RecordOutcome]
) -> dict[int, RecordOutcome]:
    """All at once, but for records with one id, which go in their order."""
    by_id: dict[str, list[int]] = defaultdict(list)
    for index, record in records.items():
        by_id[record.id].append(index)
    parts = deps.runtime.gather(lambda group: {n: apply(records[n]) for n in group}, by_id.values())
    return {index: result for part in parts for index, result in part.items()}
