"""Takes records in. Safe to repeat, and a bad record costs no good one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import ValidationError

from duebell.config.validation import FieldError, field_errors
from duebell.domain.record import utc
from duebell.intake.batch import Batch, RecordOutcome
from duebell.intake.recipients import upsert_recipient
from duebell.intake.reconcile import wake_scheduler
from duebell.intake.records import (
    AppointmentRecord,
    Cancellation,
    InputRecord,
    PartialRecord,
    RecipientRecord,
    ReminderRecord,
    SourceRecord,
    parse_record,
    readable_part,
)
from duebell.intake.reminders import ReminderInserts
from duebell.intake.sources import SourceUpserts
from duebell.ports import Dependencies

Rec = TypeVar("Rec", bound=InputRecord)


@dataclass(frozen=True)
class Rejection:
    index: int  # among the records handed in
    field: str
    cause: str


@dataclass
class Seen:
    """The appointments that the records name, good or bad: what a snapshot must leave alone."""

    ids: list[str] = field(default_factory=list)
    locations: list[str] = field(default_factory=list)
    span: list[str] = field(default_factory=list)  # the first start and the last
    nameless: int = 0


@dataclass
class ImportResult:
    """Counts records."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    stale: int = 0
    rejected: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    seen: Seen = field(default_factory=Seen)

    def count(self, index: int, result: RecordOutcome | list[FieldError]) -> None:
        if isinstance(result, str):
            setattr(self, result, getattr(self, result) + 1)
        else:
            self.rejected += 1
            problems = [result] if isinstance(result, FieldError) else result
            self.rejections += [Rejection(index, *problem) for problem in problems]


def import_records(
    deps: Dependencies,
    raw_records: Sequence[object],
    *,
    unreadable: Sequence[Rejection] = (),
    as_of: float | None = None,
    catch_up: bool = True,
    drill: bool = False,
) -> ImportResult:
    """`unreadable` names what a file's reader could not make out, and so left out of a record."""
    totals, now = ImportResult(), deps.runtime.now()
    batch = Batch(deps, now, as_of or now, catch_up, drill)
    records: dict[int, InputRecord] = {}
    faults = {each.index: [FieldError(each.field, each.cause)] for each in unreadable}
    for index, raw in enumerate(raw_records):
        problems: list[FieldError] = []
        try:
            records[index] = parse_record(raw, deps.config)
        except ValidationError as error:
            problems = field_errors(error)
        if (problems or index in faults) and not isinstance(records.get(index), Cancellation):
            records.pop(index, None)
            totals.count(index, faults.get(index, problems))
            if partial := readable_part(raw, problems + faults.get(index, []), deps.config):
                records[index] = partial
            else:
                totals.seen.nameless += any(p.field in ("", "id", "kind") for p in problems)
    _survey(deps, records, totals.seen)

    batch.load_recipients({record.person for record in records.values() if record.person})
    people, reminders = _of_kind(RecipientRecord, records), _of_kind(ReminderRecord, records)
    sources = _of_kind(SourceRecord, records)
    results = _apply_all(deps, people, lambda r: upsert_recipient(batch, r.id, r.contact))
    results |= _apply_all(deps, reminders, ReminderInserts(batch, list(reminders.values())).insert)
    results |= _upsert_sources(batch, sources)
    wake_scheduler(deps, batch.due_soon)

    for index, result in results.items():
        if not isinstance(records[index], PartialRecord):
            totals.count(index, result)
    totals.rejections.sort(key=lambda rejection: rejection.index)
    return totals


def _upsert_sources(batch: Batch, records: dict[int, SourceRecord]) -> dict[int, RecordOutcome]:
    """A row of a table is an appointment and its recipient. A stale one changes neither."""
    sources = SourceUpserts(batch, list(records.values()))
    contacts: dict[str, dict[str, str]] = defaultdict(dict)
    for row in _of_kind(AppointmentRecord, records).values():
        if row.contact and not sources.is_stale(row):
            known = contacts[row.recipient]  # one row's blank does not undo another's number
            known |= {key: value or known.get(key, "") for key, value in row.contact.items()}
    # Before the appointments: one that is due at once must find its address.
    outcomes = batch.deps.runtime.gather(
        lambda p: upsert_recipient(batch, p, contacts[p]), contacts
    )
    changed = {p for p, r in zip(contacts, outcomes, strict=True) if r in ("created", "updated")}
    results = _apply_all(batch.deps, records, sources.upsert)
    for index, record in records.items():
        if record.person in changed and results[index] == "unchanged":
            results[index] = "updated"
        changed.discard(record.person)
    return results


def _survey(deps: Dependencies, records: Mapping[int, InputRecord], seen: Seen) -> None:
    seen.ids = [r.id for r in _of_kind(SourceRecord, records).values() if r.kind == "appointment"]
    visits = _of_kind(AppointmentRecord, records).values()
    seen.locations = sorted({visit.location for visit in visits})
    if starts := [visit.start_in(deps.config).timestamp() for visit in visits]:
        seen.span = [utc(min(starts)), utc(max(starts))]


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
