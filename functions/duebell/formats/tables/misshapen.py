"""A row whose cells are out of place gives no record. It only says which visits it may be about."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice, product

from duebell.config.model import Config
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.rows import RawRow
from duebell.formats.tables.cells import reference_of, tidy
from duebell.formats.tables.header import Header
from duebell.formats.tables.times import TIME_COLUMNS, Times
from duebell.formats.visits import visit_id

_MAX_STRAY_SEPARATORS = 8
_SAMPLE_ROWS = 50


class MisshapenRows:
    def __init__(
        self, header: Header, times: Times, config: Config, body: Iterable[RawRow]
    ) -> None:
        self._header, self._times, self._config = header, times, config
        self._sample = [line.cells for line in islice(body, _SAMPLE_ROWS) if not line.fault]
        fields = header.fields
        self._start_columns = [name for name in TIME_COLUMNS["start"] if name in fields]

    def has_start_further_right(self, cells: list[str]) -> bool:
        """A row that has shifted, and has also lost its last cells, is no wider than the rest."""
        return any(self._has_start(cells[shift:]) for shift in self._telling_shifts)

    def maybe_ids(self, cells: list[str]) -> list[str]:
        """Any of these may be a name or a phone number, so they must only ever be looked up."""
        if self._header.kind not in ("appointment", None):
            return []
        key = self._config.import_.key
        ids = self._references(cells, "id") if "appointment" in key else [""]
        recipients = self._references(cells, "recipient") if "recipient" in key else [""]
        starts = self._starts(cells) if "start" in key else [""]
        return [
            visit_id(self._config, {"id": id, "recipient": recipient, "start": start})
            for id, recipient, start in product(ids, recipients, starts)
        ]

    @cached_property
    def _telling_shifts(self) -> list[int]:
        """A time in a later column shows a shift only if no sound row has a time there."""
        sound = [cells for cells in self._sample if self._has_start(cells)]
        shifts = range(1, _MAX_STRAY_SEPARATORS + 1) if sound else ()
        return [by for by in shifts if not any(self._has_start(cells[by:]) for cells in sound)]

    def _has_start(self, cells: list[str]) -> bool:
        columns = (self._header.fields[name][0] for name in self._start_columns)
        return bool(self._start_of(tidy(cells[n]) if n < len(cells) else "" for n in columns))

    def _start_of(self, texts: Iterable[str]) -> str:
        """It is empty unless these texts, one for each of the start's columns, give a time."""
        filled = {name: text for name, text in zip(self._start_columns, texts, strict=True) if text}
        with suppress(ValueError):
            return self._times.combine(filled)
        return ""

    def _starts(self, cells: list[str]) -> list[str]:
        choices = product(*({"", *self._near(cells, name)} for name in self._start_columns))
        return sorted(set(map(self._start_of, choices)) - {""})

    def _references(self, cells: list[str], field: str) -> list[str]:
        found = set()
        for text in self._near(cells, field):
            with suppress(ValueError):
                found.add(reference_of(text))
        return sorted(each for each in found if re.fullmatch(REFERENCE_PATTERN, each))

    def _near(self, cells: list[str], field: str) -> list[str]:
        """Stray separators push a field to the right, and missing cells pull it to the left."""
        if field not in self._header.fields:
            return []
        column, missing = self._header.fields[field][0], max(0, self._header.width - len(cells))
        nearby = cells[max(0, column - missing) : column + _MAX_STRAY_SEPARATORS + 1]
        return list(map(tidy, nearby))
