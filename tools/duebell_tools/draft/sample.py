"""The first rows of an unknown export, against which each guess about its columns is tested."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import time
from itertools import islice

from duebell.config.model import Config
from duebell.domain.patients.locales import language_of
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.records.vendors import name_key
from duebell.formats.records.words import channels_of
from duebell.formats.rows import MAX_TITLE_ROWS, RawRow
from duebell.formats.tables.birth_dates import BirthDates
from duebell.formats.tables.cells import tidy
from duebell.formats.tables.dates import Dates
from duebell.formats.tables.header import Header, NoHeader, candidates, personal_in
from duebell.formats.tables.moments import read_date_and_time
from duebell.formats.tables.patients import Patients
from duebell.formats.tables.table import Table

SAMPLE_ROWS = 20_000

_CELLS_TESTED = 200
_SHARED = 0.25  # Below this share of its values, the import rejects those rows one by one.


def any_header(lines: Iterable[RawRow]) -> Header:
    """The first row that is as wide as the rows below it, and has no number in it."""
    top = [line for line in islice(lines, MAX_TITLE_ROWS + 20) if any(map(str.strip, line.cells))]
    widths = [sum(bool(cell.strip()) for cell in line.cells) for line in top]
    for line, width in zip(top, widths, strict=True):
        if width >= max(3, max(widths) - 1) and not re.search(r"\d{3}|@", "".join(line.cells)):
            return Header(line.number, line.cells, None, {}, {})
    raise NoHeader(())


def is_reference(text: str) -> bool:
    return bool(re.fullmatch(REFERENCE_PATTERN, text) and re.search(r"\d", text))


class Sample:
    def __init__(self, table: Table, config: Config, now: float) -> None:
        self.header, self.config = table.header, config
        self._dates, self._birth_dates = Dates(config), BirthDates(config, now)
        self.titles = [cell.strip() for cell in table.header.cells]
        self.usual = candidates([name_key(title) for title in self.titles], config)
        rows = (line.cells for line in islice(table.body(), SAMPLE_ROWS) if not line.fault)
        self.rows = [[*map(tidy, cells), *[""] * table.header.width] for cells in rows]

    def cells(self, index: int) -> list[str]:
        return [row[index] for row in self.rows if row[index]]

    def share(self, index: int, fits: Callable[[str], object]) -> float:
        cells, count = self.cells(index)[:_CELLS_TESTED], 0
        for text in cells:
            with suppress(ValueError):
                count += bool(fits(text))
        return count / max(1, len(cells))

    def has(self, day: bool, clock: bool, text: str) -> bool:
        found = read_date_and_time(text, self._dates)
        return (bool(found.day), found.clock not in (None, time())) == (day, clock)

    def fault_as(self, name: str, index: int) -> str:
        """Why the column cannot hold this field. A status, flag, consent or zone always passes."""
        if name == "recipient":
            return self._fault_as_chart(index)
        readers: dict[str, Callable[[str], object]] = {
            "phone": lambda text: re.search(r"(\d\D{0,2}){7}|E\+\d", text),
            "email": lambda text: "@" in text,
            "language": language_of,
            "reminder_channel": lambda text: channels_of(text) is not None,
            "updated_at": lambda text: read_date_and_time(text, self._dates),
        }
        fits_none = name in readers and self.cells(index) and not self.share(index, readers[name])
        return f"none of its cells can be read as {name}" if fits_none else ""

    def drop_empty_slots(self, found: dict[str, list[int]]) -> None:
        """Their statuses and types are those of no visit."""
        if "recipient" in found:
            patients = self._patients(found)
            self.rows = [row for row in self.rows if not patients.is_empty_slot(row)]

    def _fault_as_chart(self, index: int) -> str:
        if self.share(index, is_reference) <= 0.8:
            return "its cells are no chart numbers"
        patients = self._patients({"recipient": [index]})
        shared = patients.shared_charts if personal_in(self.usual) else self._with_two_phones(index)
        is_shared = len(shared) > _SHARED * len(set(self.cells(index)))
        return "one number there stands for several people" if is_shared else ""

    def _with_two_phones(self, index: int) -> set[str]:
        """Without names or birth dates, only a phone tells people apart."""
        phones: dict[str, set[str]] = defaultdict(set)
        for column, *_ in self.usual.get("phone", [])[:1]:
            for row in (each for each in self.rows if each[index] and each[column]):
                phones[row[index]].add(re.sub(r"\D", "", row[column])[-7:])
        return {chart for chart, own in phones.items() if len(own) > 1}

    def _patients(self, found: dict[str, list[int]]) -> Patients:
        personal = {k: n for k, n in personal_in(self.usual).items() if [n] != found["recipient"]}
        header = replace(self.header, kind="appointment", fields=found, personal=personal)
        return Patients(header, self.rows, self._birth_dates, self.config)
