"""Turns a table's rows into records, whichever format held it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from duebell.config.model import Config
from duebell.formats.rows import FileError, RawRow, Row
from duebell.formats.tables.cells import tidy
from duebell.formats.tables.header import WHEN, Header
from duebell.formats.tables.names import name_key
from duebell.formats.tables.record_reader import RecordReader
from duebell.formats.tables.shape import CUT_SHORT, UsualShape
from duebell.formats.tables.times import TIME_COLUMNS, Times
from duebell.formats.tables.unread import UnreadColumns

_ALL_TIME_COLUMNS = {column for columns in TIME_COLUMNS.values() for column in columns}
_FRAGMENT = "has too few cells; a cell that holds a line break needs quotes"
_SHIFTED = "has its start in a later column; a cell that holds the separator needs quotes"
_SAMPLE_ROWS = 50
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
    times, shape = Times(config), UsualShape(table.header, table.body())
    _survey(table, shape, times, config)
    reader = RecordReader(_without_print_dates(table.header, times), times, config)
    header = reader.header
    titles = [cell.strip() for cell in header.cells]
    columns = {name: titles[index] for name, index in header.data.items()}
    columns |= {name: " or ".join(titles[n] for n in each) for name, each in header.fields.items()}
    if "start" not in columns and (parts := [columns[n] for n in ("date", "time") if n in columns]):
        columns["start"] = " and ".join(parts)
    unused = [titles[index] for index in header.unused if titles[index]]
    sample = [line.cells for line in islice(table.body(), _SAMPLE_ROWS)]
    shifts = cache(partial(reader.shifts_that_show, sample))  # only an unreadable start needs them
    for line in table.body():
        row = partial(
            Row, line.number, columns=columns, unused_columns=unused, ends_line=line.ended
        )
        record, faults = reader.read(line.cells)
        if fault := line.fault or shape.fault_in(line):
            known, ids = reader.read_misshapen(
                line.cells[:-1] if fault == CUT_SHORT else line.cells
            )
            yield row(known, fault, maybe_ids=ids, cut_short=fault == CUT_SHORT)
        elif "start" in faults and (by := reader.shift_of(line.cells, shifts())):
            known, ids = reader.read_misshapen([*line.cells, *[""] * by])
            yield row(known, _SHIFTED, maybe_ids=ids)
        elif (
            header.kind == "appointment" and len(line.cells) < header.width and _is_fragment(record)
        ):
            ids = reader.read_misshapen(line.cells)[1]
            yield row(None, _FRAGMENT, maybe_ids=ids)
        else:
            # One is reported, and these two decide whether the row may cancel its visit.
            field = min(faults, key=lambda name: name not in ("status", "updated_at"), default="")
            yield row(record, faults.get(field), field=field)


def _is_fragment(record: dict[str, object]) -> bool:
    """After a line break in a note, what stands in the id's column could be anything."""
    return not {"start", "status"} & record.keys()


def _survey(table: Table, shape: UsualShape, times: Times, config: Config) -> None:
    """Refuses, before any row is taken, what puts the whole file in doubt."""
    header, unread = table.header, UnreadColumns(table.header)
    reader = RecordReader(header, times, config)
    dated = [(name, each[0]) for name, each in header.fields.items() if name in _ALL_TIME_COLUMNS]
    for line in table.body():
        if line.through > line.number:
            raise FileError(f"row {line.number} {line.fault}, which hides the rows after it")
        if shape.fault_in(line):
            continue
        for name, index in dated:
            if index < len(line.cells) and (text := tidy(line.cells[index])):
                times.survey(line.number, name, text)
        for index, field in unread.stops_in(line.cells):
            if not reader.already_stops(line.cells, field):
                raise unread.refusal(line.number, index, field)
    for columns in (WHEN, {"send_at"}):
        if times.lacks_times_of_day(columns):
            title = header.cells[header.fields[min(filter(times.holds_dates, columns))][0]].strip()
            raise FileError(
                f'has no times of day: every time under "{title}" is midnight, so it holds dates.'
                ' If another column has them, write time = "ITS HEADER" under [import.columns]'
            )


def _without_print_dates(header: Header, times: Times) -> Header:
    """Beside a whole "Appt Start", a bare "Date" or "Time" is about something else."""

    def is_bare(name: str) -> bool:
        return name_key(header.cells[header.fields[name][0]]) == name

    if not times.is_whole("start") or is_bare("start"):
        return header
    kept = {n: each for n, each in header.fields.items() if n not in WHEN or not is_bare(n)}
    return replace(header, fields=kept)
