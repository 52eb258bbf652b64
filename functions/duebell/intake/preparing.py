"""Makes a request's records whole, from what is stored, and parses them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from duebell.config.validation import FieldError
from duebell.domain.record import exact_utc
from duebell.domain.schedule.feeds import Messages
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.records.models import InputRecord
from duebell.formats.records.notes import NO_NOTES, FileNotes, Rejection, RowNotes
from duebell.formats.records.parsing import parse_record
from duebell.intake.batch import ERASED, Batch
from duebell.intake.external_ids import ExternalIds
from duebell.intake.patches import Patch, RawRecord, complete_patches, emptied

_AWAITS_PATIENT = FieldError(
    "recipient", "names a Patient that duebell has not been sent; the visit is held until it comes"
)


@dataclass
class ParsedRecords:
    """By index among the records handed in."""

    superseded: set[int]
    maybe_ids: list[str]
    records: dict[int, InputRecord] = field(default_factory=dict)  # of a rejected one, what is left
    rejected: dict[int, list[FieldError]] = field(default_factory=dict)
    resent: set[int] = field(default_factory=set)
    waiting: dict[int, RawRecord] = field(default_factory=dict)  # visits that lack only a patient
    warnings: list[Rejection] = field(default_factory=list)
    nameless: int = 0

    @property
    def taken(self) -> dict[int, InputRecord]:
        return {index: each for index, each in self.records.items() if index not in self.rejected}


def parse_all(
    batch: Batch, raw_records: Sequence[object], notes: FileNotes, external_ids: ExternalIds
) -> ParsedRecords:
    parsed = ParsedRecords(set(notes.superseded), list(notes.maybe_ids))
    whole: dict[int, Any] = dict(enumerate(raw_records))
    faults = {each.index: FieldError(each.field, each.cause) for each in notes.unreadable}
    noted = {index: note for index, note in notes.rows.items() if isinstance(whole[index], dict)}
    for index in noted:
        whole[index] = whole[index] | (known := external_ids.fields_of(index))
        if index in faults and faults[index].field in known:
            del faults[index]
    named = {index: note for index, note in noted.items() if _is_reference(whole[index].get("id"))}
    _complete_patches(
        batch, {n: note for n, note in named.items() if note.is_patch}, whole, faults, parsed
    )
    _skip_resends(batch, {n: note for n, note in named.items() if not note.is_patch}, whole, parsed)

    for index, raw in whole.items():
        note = notes.rows.get(index, NO_NOTES)
        record, errors, warnings = parse_record(
            raw, batch.deps.config, unreadable=faults.get(index), strict=batch.direct
        )
        is_unnamed = not record or not record.id
        parsed.nameless += is_unnamed and any(e.field in ("", "id", "kind") for e in errors)
        patient = note.named_externally.get("recipient")
        if patient and "recipient" not in raw and [each.field for each in errors] == ["recipient"]:
            if external_ids.is_erased(patient):
                record, errors = None, [ERASED]
                parsed.maybe_ids.append(raw["id"])  # whoever had the slot before has lost it
            else:  # it is taken later, and must not then pass for newer than it is
                parsed.waiting[index] = {"updated_at": exact_utc(batch.version.as_of)} | raw
                batch.awaiting_patient.add(raw["id"])
                errors, warnings = [], [_AWAITS_PATIENT]
        if record:
            parsed.records[index] = record
        if errors:
            parsed.rejected[index] = errors
        else:
            parsed.warnings += [Rejection(index, *w) for w in (*warnings, note.warning) if w]
    return parsed


def _complete_patches(
    batch: Batch,
    notes: Mapping[int, RowNotes],
    whole: dict[int, Any],
    faults: dict[int, FieldError],
    parsed: ParsedRecords,
) -> None:
    if not notes:
        return
    patches = {
        n: Patch(_in_lower_case(whole[n]), faults.pop(n, None), notes[n].message_id) for n in notes
    }
    completed = complete_patches(batch, patches)
    for index, (record, fault, _) in completed.patches.items():
        whole[index] = record
        faults |= {index: fault} if fault else {}
    parsed.resent |= completed.resent
    parsed.superseded |= completed.superseded


def _skip_resends(
    batch: Batch, notes: Mapping[int, RowNotes], whole: dict[int, Any], parsed: ParsedRecords
) -> None:
    """Notes each message's id. A patient's resend is emptied: it could undo one of its minute."""
    people: dict[int, str] = {}
    for index, note in notes.items():
        record = whole[index]
        if note.message_id and record.get("kind") == "recipient":
            people[index] = record.get("merged_into") or record["id"]
        elif note.message_id and index not in parsed.superseded:
            batch.visit_messages[record["id"]] = Messages((note.message_id,))
    if people := {index: who for index, who in people.items() if _is_reference(who)}:
        batch.load_recipients(set(people.values()))
    for index, reference in people.items():
        person, id = batch.person(reference), notes[index].message_id
        if person.feed and id in person.feed.message_ids:
            whole[index] = emptied(whole[index])
        for who in {reference, person.reference}:  # a merge may yet change which it is
            batch.patient_messages.setdefault(who, []).append(id)


def _is_reference(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(REFERENCE_PATTERN, value))


def _in_lower_case(record: RawRecord) -> RawRecord:
    return {name.strip().lower(): value for name, value in record.items()}
