"""Turns a table's rows into records, whichever format held it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from duebell.config.model import Config
from duebell.intake.formats.cells import tidy
from duebell.intake.formats.header import WHEN, Header
from duebell.intake.formats.names import name_key
from duebell.intake.formats.record_reader import RecordReader
from duebell.intake.formats.rows import FileError, RawRow, Row, check_rows
from duebell.intake.formats.times import TIME_COLUMNS, Times
from duebell.intake.formats.unread import UnreadColumns
from duebell.intake.records import OPT_OUT_FLAGS, VISIT_FLAGS

CUT_SHORT = "has fewer cells than the header, and the file ends in it; it may be cut short"

_ALL_TIME_COLUMNS = {column for columns in TIME_COLUMNS.values() for column in columns}
_STOPPERS = ("status", *VISIT_FLAGS, *OPT_OUT_FLAGS, "sms_consent", "email_consent", "deceased")
_FOOTER = re.compile(
    r"#|[-=_]{3,}$|((grand |sub)?totals?|page|printed|generated|exported|end of)([ :]|$)"
    r"|\(?\d+ (rows?|records?|appointments?)\b",
    re.IGNORECASE,
)


class Table(NamedTuple):
    header: Header
    lines: Callable[[], Iterator[RawRow]]  # from the top, each time

    def body(self) -> Iterator[RawRow]:
        """Without blank rows, and without a printed report's repeated headers and footers."""
        for line in self.lines():
            if line.number <= self.header.number or line.cells == self.header.cells:
                continue
            filled = [cell for cell in line.cells if cell.strip(" \t\xa0\x1a")]
            if line.fault or len(filled) > 2 or (filled and not _FOOTER.match(filled[0].strip())):
                yield line


def table_rows(table: Table, config: Config) -> Iterator[Row]:
    times = Times(config)
    last_is_always_filled = _survey(table, times, config)
    reader = RecordReader(_without_print_dates(table.header, times), times, config)
    header = reader.header
    titles = [cell.strip() for cell in header.cells]
    columns = {name: titles[index] for name, index in header.data.items()}
    columns |= {name: " or ".join(titles[n] for n in each) for name, each in header.fields.items()}
    if "start" not in columns and (parts := [columns[n] for n in ("date", "time") if n in columns]):
        columns["start"] = " and ".join(parts)
    unused = [titles[index] for index in header.unused if titles[index]]
    for line in table.body():
        row = partial(
            Row, line.number, columns=columns, unused_columns=unused, ends_line=line.ended
        )
        if fault := line.fault or _misshapen(line, header, last_is_always_filled):
            # Cells may have shifted, so the row is good only for holding what it may be about.
            ids = reader.possible_ids(line.cells[:-1] if fault == CUT_SHORT else line.cells)
            record = {"kind": "appointment", "id": ids[0]} if len(ids) == 1 else None
            if header.kind != "appointment":
                is_sure = header.fields["id"] == [0] and len(line.cells) > 1
                record = reader.read(line.cells[:1])[0] if is_sure else None
            yield row(record, fault, maybe_ids=ids, cut_short=fault == CUT_SHORT)
        else:
            record, faults = reader.read(line.cells)
            # One is reported, and these two decide whether the row may cancel its visit.
            field = min(faults, key=lambda name: name not in ("status", "updated_at"), default="")
            yield row(record, faults.get(field), field=field)


def _survey(table: Table, times: Times, config: Config) -> bool:
    """Refuses, before any row is taken, what puts the whole file in doubt.

    Returns whether the last column decides if a reminder goes, and no whole row leaves it blank.
    """
    header, unread = table.header, UnreadColumns(table.header)
    reader = RecordReader(header, times, config)
    dated = [(name, each[0]) for name, each in header.fields.items() if name in _ALL_TIME_COLUMNS]
    filled = blank = 0
    for count, line in enumerate(table.body(), start=1):
        check_rows(count)
        if line.through > line.number:
            raise FileError(f"row {line.number} {line.fault}, which hides the rows after it")
        if _misshapen(line, header, False):
            continue
        for name, index in dated:
            if index < len(line.cells) and (text := tidy(line.cells[index])):
                times.survey(line.number, name, text)
        for index, field in unread.stops_in(line.cells):
            if not reader.already_stops(line.cells, field):
                raise unread.refusal(line.number, index, field)
        has_last = any(map(str.strip, line.cells[header.width - 1 :]))
        filled, blank = filled + has_last, blank + (line.ended and not has_last)
    for columns in (WHEN, {"send_at"}):
        if times.lacks_times_of_day(columns):
            title = header.cells[header.fields[min(filter(times.holds_dates, columns))][0]].strip()
            raise FileError(
                f'has no times of day: every time under "{title}" is midnight, so it holds dates.'
                ' If another column has them, write time = "ITS HEADER" under [import.columns]'
            )
    decides = any(header.fields.get(name) == [header.width - 1] for name in _STOPPERS)
    return decides and filled > 1 and not blank


def _without_print_dates(header: Header, times: Times) -> Header:
    """Beside a whole "Appt Start", a bare "Date" or "Time" is about something else."""

    def is_bare(name: str) -> bool:
        return name_key(header.cells[header.fields[name][0]]) == name

    if not times.is_whole("start") or is_bare("start"):
        return header
    kept = {n: each for n, each in header.fields.items() if n not in WHEN or not is_bare(n)}
    return replace(header, fields=kept)


def _misshapen(line: RawRow, header: Header, needs_last_cell: bool) -> str | None:
    if any(map(str.strip, line.cells[header.width :])):
        return "has more cells than the header; a cell that holds the separator needs quotes"
    given = len(line.cells) - (needs_last_cell and not "".join(line.cells[-1:]).strip())
    return CUT_SHORT if not line.ended and any(map(str.strip, header.cells[given:])) else None
