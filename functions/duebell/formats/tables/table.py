"""Turns a table's rows into records, whichever format held it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from duebell.config.model import Config
from duebell.formats.records.vendors import name_key
from duebell.formats.rows import FileError, RawRow, Row
from duebell.formats.tables.birth_dates import BirthDates
from duebell.formats.tables.cells import tidy
from duebell.formats.tables.header import NEEDS_CHARTS, WHEN, Header
from duebell.formats.tables.misshapen import MisshapenRows
from duebell.formats.tables.patients import Patients
from duebell.formats.tables.record_reader import RecordReader
from duebell.formats.tables.shape import CUT_SHORT, UsualShape
from duebell.formats.tables.times import TIME_COLUMNS, Times
from duebell.formats.tables.unread import UnreadColumns

_ALL_TIME_COLUMNS = {column for columns in TIME_COLUMNS.values() for column in columns}
_FRAGMENT = "has too few cells; a cell that holds a line break needs quotes"
_SHIFTED = "has its start in a later column; a cell that holds the separator needs quotes"
_FOOTER = re.compile(
    r"#|[-=_]{3,}$|((grand |sub)?totals?|page|printed|generated|exported|end of)([ :]|$)"
    r"|\(?\d+ (rows?|records?|appointments?)\b",
    re.IGNORECASE,
)


class Table(NamedTuple):
    header: Header
    lines: Callable[[], Iterator[RawRow]]  # Each call starts again from the top.

    def body(self) -> Iterator[RawRow]:
        """Skips blank rows, and a printed report's repeated headers and footers."""
        for line in self.lines():
            if line.number <= self.header.number or line.cells == self.header.cells:
                continue
            filled = [cell for cell in line.cells if cell.strip(" \t\xa0\x1a")]
            if line.fault or len(filled) > 2 or (filled and not _FOOTER.match(filled[0].strip())):
                yield line


def table_rows(table: Table, config: Config, now: float) -> Iterator[Row]:
    times, shape = Times(config), UsualShape(table.header, table.body())
    reader = RecordReader(table.header, times, BirthDates(config, now), config)
    sound = (line.cells for line in table.body() if not (line.fault or shape.fault_in(line)))
    patients = Patients(table.header, sound, reader.birth_dates, config)
    _survey(table, shape, reader, patients)
    reader = replace(reader, header=_without_print_dates(table.header, times))
    header = reader.header
    titles = [cell.strip() for cell in header.cells]
    columns = {name: titles[index] for name, index in header.data.items()}
    columns |= {name: " or ".join(titles[n] for n in each) for name, each in header.fields.items()}
    if "start" not in columns and (
        parts := [columns[n] for n in TIME_COLUMNS["start"] if n in columns]
    ):
        columns["start"] = " and ".join(parts)
    unused = [titles[index] for index in header.unused if titles[index]]
    misshapen = MisshapenRows(header, times, config, table.body())
    for line in table.body():
        row = partial(
            Row, line.number, columns=columns, unused_columns=unused, ends_line=line.ended
        )
        record, faults = reader.read(line.cells)
        fault = line.fault or shape.fault_in(line)
        # An empty slot ends in blanks, which do not show that the file was cut.
        is_whole = fault in (None, CUT_SHORT) and len(line.cells) >= header.width
        if is_whole and patients.is_empty_slot(line.cells):
            yield row(is_skipped=True, maybe_ids=[record["id"]] if "id" in record else [])
            continue
        if patients.chart_in(line.cells) in patients.shared_charts:
            faults = {patients.field: _several_people(header)} | faults
        if not fault and "start" in faults and misshapen.has_start_further_right(line.cells):
            fault = _SHIFTED
        if not fault and _is_fragment(header, line, record):
            fault = _FRAGMENT
        if fault:
            # The last cell of a row that was cut off may be only the beginning of an id.
            cells = line.cells[:-1] if fault == CUT_SHORT else line.cells
            ids = misshapen.maybe_ids(cells)
            yield row(None, fault, maybe_ids=ids, cut_short=fault == CUT_SHORT)
        else:
            # Only one fault is reported. A fault in the status or in `updated_at` comes first,
            # because those decide whether the row may cancel its visit.
            field = min(faults, key=lambda name: name not in ("status", "updated_at"), default="")
            if patients.field in faults:  # Nothing in the row may be stored under that chart.
                record.pop(patients.field, None)
            yield row(record, faults.get(field), field=field)


def _several_people(header: Header) -> str:
    titles = " or ".join(f'"{header.cells[n].strip()}"' for n in header.personal.values())
    return (
        f"is the same for rows that differ under {titles}, so it is not one patient's chart number."
        ' If another column has that, write recipient = "ITS HEADER" under [import.columns].'
        " If the rows are one person's, mend them, or list that header under [import] ignore"
    )


def _is_fragment(header: Header, line: RawRow, record: dict[str, object]) -> bool:
    """After a line break in a note, what stands in the id's column could be anything."""
    is_short = header.kind == "appointment" and len(line.cells) < header.width
    return is_short and not {"start", "status"} & record.keys()


def _survey(table: Table, shape: UsualShape, reader: RecordReader, patients: Patients) -> None:
    """Refuses the file, before any row is taken, if all of its rows could be misread."""
    header, times, unread = table.header, reader.times, UnreadColumns(table.header, reader.config)
    if patients.are_names:
        title = header.cells[header.fields[patients.field][0]].strip()
        raise FileError(f'has names under "{title}", and no chart numbers; {NEEDS_CHARTS}')
    dated = [(name, each[0]) for name, each in header.fields.items() if name in _ALL_TIME_COLUMNS]
    for line in table.body():
        if line.through > line.number:
            raise FileError(f"row {line.number} {line.fault}, which hides the rows after it")
        if line.fault or shape.fault_in(line):
            continue
        texts = (
            (name, tidy(line.cells[index])) for name, index in dated if index < len(line.cells)
        )
        times.survey_row(line.number, {name: text for name, text in texts if text})
        for index, field in (
            () if patients.is_empty_slot(line.cells) else unread.stops_in(line.cells)
        ):
            if not reader.already_stops(line.cells, field):
                raise unread.refusal(line.number, index, field)
    for columns in (WHEN, {"send_at"}):
        if times.lacks_times_of_day(columns):
            name = min(filter(times.holds_dates, columns))
            title = header.cells[(header.fields.get(name) or header.fields["hour"])[0]].strip()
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
