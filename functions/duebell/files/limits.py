"""How much a file may hold. docs/files.md states these."""

import json
from dataclasses import replace

from duebell.files.row import FileFault, Row

MOST_FILE_BYTES = 256_000_000
MOST_ROWS = 1_048_576  # a full sheet
MOST_COLUMNS = 256
MOST_LINE_CHARACTERS = 1_000_000
MOST_TITLE_ROWS = 50
MOST_RECORD_BYTES = 10_000  # keeps a full chunk of records within what Lambda takes
MOST_NESTING = 16
MOST_FHIR_NESTING = 64
MOST_CONTAINERS = 10_000_000  # in one JSON value; an empty list takes 20 times its text in memory
MOST_UNPACKED_BYTES = 1_000_000_000
MOST_PACKING = 100  # real workbooks unpack to 5 to 30 times their size

TOO_LONG = f"is longer than {MOST_RECORD_BYTES} bytes"


def check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise FileFault(f"has more than {MOST_ROWS:,} rows; split it")


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise FileFault(f"has more than {MOST_COLUMNS} columns; remove those that are not needed")


def within_size(row: Row) -> Row:
    """A record that is too long keeps only its id, so that a snapshot does not cancel it."""
    if _size(row.record) <= MOST_RECORD_BYTES:
        return row
    if not isinstance(row.record, dict):
        return Row(row.number, fault=TOO_LONG)
    sizes = {name: _size(value) for name, value in row.record.items()}
    kept = {name: row.record[name] for name in ("kind", "id") if 0 < sizes.get(name, 0) < 1000}
    longest = max(sizes, key=sizes.__getitem__)
    return replace(row, record=kept, fault=TOO_LONG, field=longest * (longest in row.columns))


def _size(value: object) -> int:
    return len(json.dumps(value))
