"""Turns a table's rows into records, whichever format held it."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from duebell.config.model import Config
from duebell.intake.formats.cells import reference_of, tidy, value_of
from duebell.intake.formats.header import Header
from duebell.intake.formats.rows import FileError, RawRow, Row, check_rows
from duebell.intake.formats.times import TIME_COLUMNS, Times
from duebell.intake.records import CONTACT, FIELDS

_ALL_TIME_COLUMNS = {column for columns in TIME_COLUMNS.values() for column in columns}
_FOOTER = re.compile(
    r"#|[-=_]{3,}$|((grand |sub)?totals?|page|printed|generated|exported|end of)([ :]|$)"
    r"|\(?\d+ (rows?|records?|appointments?)\b",
    re.IGNORECASE,
)


class Table(NamedTuple):
    header: Header
    lines: Callable[[], Iterator[RawRow]]  # from the top, each time


def table_rows(table: Table, config: Config) -> Iterator[Row]:
    header, times = table.header, Times(config)
    _survey(table, times)
    columns = {name: header.cells[i].strip() for name, i in (header.data | header.fields).items()}
    if "start" not in columns and (parts := [columns[n] for n in ("date", "time") if n in columns]):
        columns["start"] = " and ".join(parts)
    for line in _body(table):
        row = partial(Row, line.number, columns=columns)
        if fault := line.fault or _misshapen(line, header):
            # The cells may have shifted, so that only the first is what its header says.
            sure = line.cells[:1] if header.fields["id"] == 0 and len(line.cells) > 1 else []
            yield row(_record(sure, header, times)[0] if sure else None, fault)
        else:
            record, faults = _record(line.cells, header, times)
            field, cause = min(faults.items(), key=lambda f: f[0] != "status", default=("", None))
            yield row(record, cause, field=field)


def _survey(table: Table, times: Times) -> None:
    """Refuses, before any row is taken, what puts the whole file in doubt."""
    dated = [
        (name, index) for name, index in table.header.fields.items() if name in _ALL_TIME_COLUMNS
    ]
    for count, line in enumerate(_body(table), start=1):
        check_rows(count)
        if line.through > line.number:
            raise FileError(f"row {line.number} {line.fault}, which hides the rows after it")
        for name, index in dated:
            if index < len(line.cells) and (text := tidy(line.cells[index])):
                times.survey(line.number, name, text)


def _body(table: Table) -> Iterator[RawRow]:
    """Without blank rows, and without a printed report's repeated headers and footers."""
    header = table.header
    for line in table.lines():
        if line.number <= header.number or line.cells == header.cells:
            continue
        filled = [cell for cell in line.cells if cell.strip(" \t\xa0\x1a")]
        if line.fault or len(filled) > 2 or (filled and not _FOOTER.match(filled[0].strip())):
            yield line


def _misshapen(line: RawRow, header: Header) -> str | None:
    if any(map(str.strip, line.cells[header.width :])):
        return "has more cells than the header; a cell that holds the separator needs quotes"
    if not line.ended and any(map(str.strip, header.cells[len(line.cells) :])):
        return "has fewer cells than the header, and the file ends in it; it may be cut short"
    return None


def _record(
    line: list[str], header: Header, times: Times
) -> tuple[dict[str, object], dict[str, str]]:
    """All that can be read, and the causes by field for what cannot."""
    cells = {name: tidy(line[index]) for name, index in header.fields.items() if index < len(line)}
    kind = header.kind or cells.get("kind", "").lower() or "reminder"
    record: dict[str, object] = {} if kind == "reminder" else {"kind": kind}
    faults: dict[str, str] = {}
    for name in FIELDS.get(kind, ("id",)):
        try:
            if name in TIME_COLUMNS:
                if parts := {part: cells[part] for part in TIME_COLUMNS[name] if cells.get(part)}:
                    record[name] = times.combine(parts)
            elif name in _ALL_TIME_COLUMNS or name not in cells:
                continue
            elif cells[name] or name in CONTACT:
                read = reference_of if name in ("id", "recipient") else value_of
                record[name] = read(cells[name])
        except ValueError as fault:
            faults[name] = str(fault)
    if kind != "recipient":
        record["data"] = data = {}
        for name, index in header.data.items():
            try:
                if index < len(line) and (text := value_of(tidy(line[index]))):
                    data[name] = text
            except ValueError as fault:
                faults[name] = str(fault)
    return record, faults
