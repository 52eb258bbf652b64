"""What reading a file gives, and how much a file may hold. No error quotes a cell."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from duebell.formats.records.notes import NO_NOTES, RowNotes


class FileError(Exception):
    """The file cannot be read at all. Its text is ready to show."""


@dataclasses.dataclass(frozen=True)
class Row:
    number: int  # as the user's editor or spreadsheet shows it; a position in an array or a bundle
    record: object = None  # With a fault, this holds whatever could still be read.
    fault: str | None = None
    field: str = ""  # our name for what the fault is in
    # This maps our name for each field to the file's header for it.
    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    unused_columns: Sequence[str] = ()
    maybe_ids: Sequence[str] = ()  # A row that gave no record may be about one of these visits.
    ends_line: bool = True
    cut_short: bool = False  # the file shows that it is not the whole export
    is_skipped: bool = False  # an empty slot, or a message of a kind that duebell has no use for
    notes: RowNotes = NO_NOTES


class RawRow(NamedTuple):
    """A table's row, before it means anything."""

    number: int
    cells: list[str]
    fault: str | None = None
    through: int = 0  # With a fault, this is the last line that the row swallowed.
    ended: bool = True  # false for a last line with no line end


MAX_FILE_BYTES = 256_000_000
MAX_ROWS = 1_048_576  # a full sheet
MAX_COLUMNS = 256
MAX_LINE_CHARACTERS = 1_000_000
MAX_TITLE_ROWS = 50
MAX_RECORD_BYTES = 10_000  # keeps a full chunk of records within what Lambda takes
MAX_NESTING = 16
MAX_FHIR_NESTING = 64
MAX_VALUES = 10_000_000  # in one JSON value; an empty list takes 20 times its text in memory
MAX_PARSED_BYTES = 5_000_000  # of any JSON value but a FHIR Bundle
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_PACKING = 100  # real workbooks unpack to 5 to 30 times their size

TOO_LONG = f"is longer than {MAX_RECORD_BYTES} bytes"


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise FileError(f"is larger than {MAX_FILE_BYTES // 1_000_000} MB; split it")


def check_line(line: str) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise FileError(f"has a line of more than {MAX_LINE_CHARACTERS:,} characters")


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise FileError(f"has more than {MAX_ROWS:,} rows; split it")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise FileError(f"has more than {MAX_COLUMNS} columns; remove those that are not needed")


def within_size(row: Row) -> Row:
    """A record that is too long keeps only its id, so that a snapshot does not cancel it."""
    if _size(row.record) <= MAX_RECORD_BYTES:
        return row
    if not isinstance(row.record, dict):
        return Row(row.number, fault=TOO_LONG)
    sizes = {name: _size(value) for name, value in row.record.items()}
    kept = {name: row.record[name] for name in ("kind", "id") if 0 < sizes.get(name, 0) < 1000}
    longest = max(sizes, key=sizes.__getitem__)
    return replace(row, record=kept, fault=TOO_LONG, field=longest * (longest in row.columns))


def _size(value: object) -> int:
    return len(json.dumps(value))
