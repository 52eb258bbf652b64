"""Parses a request's records, and says when each was true."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from duebell.config.validation import FieldError
from duebell.domain.record import DAY_S, exact_utc, short_hash
from duebell.formats.records.models import InputRecord, PartialRecord, SourceRecord
from duebell.formats.records.notes import NO_NOTES, FileNotes, Rejection, RowNotes
from duebell.formats.records.parsing import Parsed, parse_record
from duebell.intake.batch import ERASED, Batch, Entry
from duebell.intake.external_ids import ExternalIds, RawRecord

_WARN_AHEAD_S = 300
_AWAITED = "names a Patient that duebell has not been sent, so "
_AWAITS_PATIENT = FieldError("recipient", f"{_AWAITED}the visit is held until it comes")
_AWAITS_CHART = f"{_AWAITED}the charts are merged when it comes"
_WRONG_ZONE = FieldError("updated_at", "is in the future; check its time zone")
_FROM_THE_FUTURE = FieldError(
    "updated_at", "is in the future, so later changes would count as older"
)


@dataclass
class Entries:
    """By index among the records handed in."""

    maybe_ids: list[str]
    readable: dict[int, Entry[InputRecord]] = field(default_factory=dict)  # if only in part
    rejected: dict[int, list[FieldError]] = field(default_factory=dict)
    waiting: dict[int, RawRecord] = field(default_factory=dict)  # for a Patient
    warnings: list[Rejection] = field(default_factory=list)
    nameless: int = 0

    @property
    def taken(self) -> dict[int, InputRecord]:
        return {n: entry.record for n, entry in self.readable.items() if n not in self.rejected}


def read_entries(
    batch: Batch, raw_records: Sequence[Any], notes: FileNotes, external_ids: ExternalIds
) -> Entries:
    entries = Entries(list(notes.maybe_ids))
    faults = {each.index: FieldError(each.field, each.cause) for each in notes.unreadable}
    for index, raw in enumerate(raw_records):
        note = notes.rows.get(index, NO_NOTES)
        if note.named_externally and isinstance(raw, dict):
            raw = raw | external_ids.fields_of(index)
        record, errors, warnings = _parse(batch, raw, faults.get(index), note)
        missing = next((name for name in note.named_externally if name not in raw), None)
        is_waiting = missing and [each.field for each in errors] == _errors_without(missing)
        if missing and is_waiting and external_ids.is_erased(note.named_externally[missing]):
            record, errors, is_waiting = None, [ERASED], False
            if missing == "recipient":
                entries.maybe_ids.append(raw["id"])  # whoever had the slot before has lost it
        elif missing and is_waiting:
            # It is taken later as a message, and must not then pass for newer than it is.
            entries.waiting[index] = {"updated_at": exact_utc(batch.dating.span.earliest)} | raw
            note = replace(note, message_id=short_hash(repr(raw)))
            record, _, _ = _parse(batch, entries.waiting[index], None, note)
            warning = _AWAITS_PATIENT if missing == "recipient" else (missing, _AWAITS_CHART)
            errors, warnings = [], [FieldError(*warning)]

        is_unnamed = not record or not record.id
        entries.nameless += is_unnamed and any(e.field in ("", "id", "kind") for e in errors)
        if record:
            updated_at = getattr(record, "updated_at", None)
            spans = batch.dating.spans_of(
                updated_at, is_message=bool(note.message_id), position=index
            )
            entries.readable[index] = Entry(index, record, spans, note, bool(is_waiting))
        if errors:
            entries.rejected[index] = errors
        else:
            entries.warnings += [Rejection(index, *w) for w in (*warnings, note.warning) if w]
    return entries


def _parse(batch: Batch, raw: object, fault: FieldError | None, note: RowNotes) -> Parsed:
    config = batch.deps.config
    parsed = parse_record(
        raw, config, unreadable=fault, strict=batch.direct, is_patch=note.is_patch
    )
    record = parsed.record
    ahead_s = (getattr(record, "updated_at", None) or 0) - batch.dating.span.arrived_at
    if not record or ahead_s <= _WARN_AHEAD_S:
        return parsed
    if ahead_s <= DAY_S:
        return Parsed(record, parsed.errors, [*parsed.warnings, _WRONG_ZONE])
    undated = record.model_copy(update={"updated_at": None})
    if not isinstance(record, SourceRecord):  # it may have a refusal, which must not be lost
        return Parsed(undated, parsed.errors, [*parsed.warnings, _WRONG_ZONE])
    rejected = PartialRecord.model_construct(record.model_fields_set, **vars(undated))
    return Parsed(rejected, parsed.errors or [_FROM_THE_FUTURE], [])


def _errors_without(missing: str) -> list[str]:
    """The errors of a record that lacks nothing but this field."""
    return [] if missing == "merged_into" else [missing]
