"""What a table's rows show of its patients: which rows have none, and which charts are several."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from duebell.config.model import Config
from duebell.domain.patients.details import NAMES
from duebell.domain.patients.names import may_be_one_name, split_name
from duebell.formats.records.models import ADDRESS_FIELDS
from duebell.formats.records.words import UNREADABLE, is_empty_slot, status_of
from duebell.formats.tables.birth_dates import BirthDates
from duebell.formats.tables.cells import tidy
from duebell.formats.tables.header import Header

_A_NAME = re.compile(r"[^\W\d_][^\d ,]*[ ,][^\d]+")
_MAX_NAME_CHARACTERS = 200
_MAX_COMPARED = 20  # No one patient's name is written in more ways than this.


class _Person(NamedTuple):
    name: str
    born: str

    def may_be(self, other: "_Person") -> bool:
        """Somebody who has married keeps their first name and their date of birth."""
        if self.born and other.born:
            first_names = (split_name(each.name).first for each in (self, other))
            is_alike = may_be_one_name(self.name, other.name) or may_be_one_name(*first_names)
            return self.born == other.born and is_alike
        return may_be_one_name(self.name, other.name)


class Patients:
    """It reads names and birth dates whether or not they are stored, and keeps them to itself."""

    def __init__(
        self, header: Header, rows: Iterable[list[str]], birth_dates: BirthDates, config: Config
    ) -> None:
        self._header, self._birth_dates, self._config = header, birth_dates, config
        self.field = "id" if header.kind == "recipient" else "recipient"
        addresses = (n for name in ADDRESS_FIELDS for n in header.fields.get(name, ()))
        self._names = [n for name, n in header.personal.items() if name in NAMES]
        self._details = [*addresses, *{*header.personal.values()} - {*self._names}]
        seen: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for cells in rows:
            if (chart := self.chart_in(cells)) and len(seen[chart]) < _MAX_COMPARED:
                seen[chart].add(tuple(_cell(cells, n) for n in header.personal.values()))
        self._has_charts = bool(seen)
        self.are_names = 2 * sum(bool(_A_NAME.fullmatch(chart)) for chart in seen) > len(seen)
        self.shared_charts = {chart for chart, each in seen.items() if self._differ(each)}

    def chart_in(self, cells: list[str]) -> str:
        """Some systems give a break the chart number 0."""
        chart = self._field_in(cells, self.field)
        return "" if chart == "0" else chart

    def is_empty_slot(self, cells: list[str]) -> bool:
        """A row that shows who is coming has only lost its chart, and one that is off says so."""
        if self._header.kind != "appointment" or self.chart_in(cells):
            return False
        if any(_cell(cells, n) for n in self._details):
            return False
        word = self._field_in(cells, "status")
        status = status_of(word, self._config.import_.statuses)
        names = [name for n in self._names if (name := _cell(cells, n))]
        if not status and is_empty_slot(word):
            return True
        # A patient may have no phone, so only a blank name shows that a booking is nobody's.
        is_unclaimed = (
            self._names if status == "booked" else not status and (self._names or self._details)
        )
        return bool(self._has_charts and is_unclaimed and all(map(is_empty_slot, names)))

    def _field_in(self, cells: list[str], name: str) -> str:
        return "".join(_cell(cells, n) for n in self._header.fields.get(name, ())[:1])

    def _differ(self, ways_of_writing: set[tuple[str, ...]]) -> bool:
        people = map(self._person, ways_of_writing) if len(ways_of_writing) > 1 else ()
        return not all(one.may_be(other) for one, other in combinations(people, 2))

    def _person(self, texts: tuple[str, ...]) -> _Person:
        given = dict(zip(self._header.personal, texts, strict=True))
        first, last = given.get("first_name", ""), given.get("last_name", "")
        born = self._birth_dates.in_iso(given.get("birth_date", ""))
        name = f"{last}, {first}" if first else given.get("name") or last
        return _Person(name[:_MAX_NAME_CHARACTERS], "" if born == UNREADABLE else born)


def _cell(cells: list[str], index: int) -> str:
    return tidy(cells[index]) if index < len(cells) else ""
