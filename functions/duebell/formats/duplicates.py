"""Decides what holds where one id stands on several rows of a file."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from duebell.config.model import Config
from duebell.config.validation import FieldError
from duebell.formats.records.models import Cancellation, SourceRecord
from duebell.formats.records.parsing import parse_record
from duebell.formats.rows import Row

_SEVERAL_PATIENTS = (
    "has the same id as another row, for another patient. If one id covers a group, write"
    ' key = ["appointment", "recipient"] under [import]'
)
_SEVERAL_TIMES = (
    "has the same id as another row, for another time or place. If one id covers a recurring visit,"
    ' write key = ["appointment", "start"] under [import]'
)


class Verdict(NamedTuple):
    winner: int  # if that row is rejected, it holds the visit
    contradiction: str = ""  # why all the rows are rejected


def judge(rows: Sequence[Row], config: Config) -> Verdict:
    """The same in any order of the rows, and for the same rows again."""
    parsed = [
        parse_record(
            row.record, config, unreadable=FieldError(row.field, row.fault) if row.fault else None
        )
        for row in rows
    ]
    everything = [each.record for each in parsed]
    # A row with no date may be the newest.
    dates = [getattr(record, "updated_at", None) or math.inf for record in everything]
    newest_row = dates.index(max(dates))
    for n, each in enumerate(parsed):
        if each.errors and (dates[n] == dates[newest_row] or dates[newest_row] == math.inf):
            return Verdict(n)
    records = [r for r, errors, _ in parsed if isinstance(r, SourceRecord) and not errors]

    def slot(record: SourceRecord) -> tuple[object, ...]:
        where = getattr(record, "location", ""), getattr(record, "rrule", "")
        return record.person, record.start_at(config), *where

    def calls_off(off: SourceRecord, on: SourceRecord) -> bool:
        """A row that cancels the old slot says nothing against the new one."""
        return all(not said or said == own for said, own in zip(slot(off), slot(on), strict=True))

    booked = [record for record in records if not isinstance(record, Cancellation)]
    is_table = bool(rows[0].columns)  # JSON may be a log of changes, in which a slot changes hands
    if is_table and len({slot(r)[:2] for r in booked}) > len({slot(r)[1] for r in booked}):
        return Verdict(newest_row, _SEVERAL_PATIENTS)
    if all(record.updated_at for record in records):
        newest_at = max(record.updated_at or 0 for record in records)
        newest = [record for record in records if record.updated_at == newest_at]
    else:
        newest = records
    ends = [record for record in newest if isinstance(record, Cancellation)]
    standing = [r for r in booked if not any(calls_off(end, r) for end in ends)]
    current = [record for record in standing if record in newest]
    if len({record.person for record in current}) > 1:
        return Verdict(newest_row, _SEVERAL_PATIENTS)
    # A later cancellation of another slot may have come after a move, or before a rebooking.
    if len({slot(record) for record in current}) > 1 or (
        is_table and standing == booked and booked and not current
    ):
        return Verdict(newest_row, _SEVERAL_TIMES)
    return Verdict(everything.index(current[-1] if current else ends[-1]))
