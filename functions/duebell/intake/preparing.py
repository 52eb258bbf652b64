"""Makes a request's records whole, from what is stored, and parses them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from duebell.config.validation import FieldError
from duebell.intake.batch import Batch
from duebell.intake.external_ids import ExternalIds
from duebell.intake.fields import REFERENCE_PATTERN
from duebell.intake.notes import NO_NOTES, FileNotes, Rejection
from duebell.intake.parsing import parse_record
from duebell.intake.patches import RawRecord, complete_patches
from duebell.intake.records import InputRecord

_AWAITS_PATIENT = FieldError(
    "recipient", "names a Patient that duebell has not been sent; the visit is held until it comes"
)


@dataclass
class ParsedRecords:
    """By index among the records handed in."""

    records: dict[int, InputRecord] = field(default_factory=dict)  # of a rejected one, what is left
    rejected: dict[int, list[FieldError]] = field(default_factory=dict)
    waiting: dict[int, RawRecord] = field(default_factory=dict)  # visits that lack only a patient
    warnings: list[Rejection] = field(default_factory=list)
    nameless: int = 0


def parse_all(
    batch: Batch, raw_records: Sequence[object], notes: FileNotes, external_ids: ExternalIds
) -> ParsedRecords:
    whole, faults = _made_whole(batch, raw_records, notes, external_ids)
    parsed = ParsedRecords()
    for index, raw in whole.items():
        note = notes.rows.get(index, NO_NOTES)
        record, errors, warnings = parse_record(
            raw, batch.deps.config, unreadable=faults.get(index), strict=batch.direct
        )
        if record:
            parsed.records[index] = record
        is_unnamed = not record or not record.id
        parsed.nameless += is_unnamed and any(e.field in ("", "id", "kind") for e in errors)
        lacks_only_patient = [each.field for each in errors] == ["recipient"]
        if lacks_only_patient and "recipient" in note.named_externally and "recipient" not in raw:
            # It is taken later, and must not then pass for newer than it is.
            arrived_at = datetime.fromtimestamp(batch.version.as_of, UTC).isoformat()
            parsed.waiting[index] = {"updated_at": arrived_at} | raw
            batch.awaiting_patient.add(str(raw["id"]).strip())
            errors, warnings = [], [_AWAITS_PATIENT]
        if errors:
            parsed.rejected[index] = errors
        else:
            parsed.warnings += [Rejection(index, *w) for w in (*warnings, note.warning) if w]
    return parsed


def _made_whole(
    batch: Batch, raw_records: Sequence[object], notes: FileNotes, external_ids: ExternalIds
) -> tuple[dict[int, Any], dict[int, FieldError]]:
    """With the records, what could not be read of each."""
    whole: dict[int, Any] = dict(enumerate(raw_records))
    faults = {each.index: FieldError(each.field, each.cause) for each in notes.unreadable}
    patches: dict[int, RawRecord] = {}
    for index, note in notes.rows.items():
        if not isinstance(whole[index], dict):
            continue
        known = external_ids.fields_of(index)
        whole[index] = record = whole[index] | known
        if index in faults and faults[index].field in known:
            del faults[index]
        has_id = re.fullmatch(REFERENCE_PATTERN, str(record.get("id", "")))
        if note.is_patch and has_id and index not in faults:
            patches[index] = {name.strip().lower(): value for name, value in record.items()}
    completed, in_doubt = complete_patches(batch, patches) if patches else ({}, {})
    return whole | completed, faults | in_doubt
