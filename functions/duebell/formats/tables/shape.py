"""Tells a row whose cells may have shifted, or been cut off, by how it differs from the others."""

import re
from collections import Counter
from collections.abc import Iterable
from statistics import median_low

from duebell.formats.records.models import CONSENTS, OPT_OUT_FLAGS, VISIT_FLAGS
from duebell.formats.rows import RawRow, check_rows
from duebell.formats.tables.header import WHEN, Header

CUT_SHORT = "looks incomplete, and the file ends in it; it may be cut short"
TOO_WIDE = "has more cells than the header; a cell that holds the separator needs quotes"

_STOPPERS = ("status", *VISIT_FLAGS, *OPT_OUT_FLAGS, *CONSENTS.values(), "deceased")


class UsualShape:
    def __init__(self, header: Header, lines: Iterable[RawRow]) -> None:
        self._header, widths = header, Counter[int]()
        fields = header.fields.items()
        self._last_field = next((name for name, at in fields if header.width - 1 in at), "")
        # These are the patterns of the last cells of whole rows.
        self._last_cells: set[str] = set()
        for count, line in enumerate(lines, start=1):
            check_rows(count)
            widths[len(line.cells)] += 1
            if line.ended and self._last_field in (*WHEN, *_STOPPERS):
                self._last_cells.add(self._last_cell_of(line))
        self._width = median_low(widths.elements()) if widths else header.width

    def fault_in(self, line: RawRow) -> str | None:
        header, cells = self._header, line.cells
        # A shifted row's extra cell may be blank, so the number of cells is checked too.
        if any(map(str.strip, cells[header.width :])) or len(cells) > max(
            header.width, self._width
        ):
            return TOO_WIDE
        lacks_cells = any(map(str.strip, header.cells[len(cells) :]))
        return CUT_SHORT if not line.ended and (lacks_cells or self._ends_oddly(line)) else None

    def _ends_oddly(self, line: RawRow) -> bool:
        """A cut can leave "7:30" of "7:30 PM", or a blank status, and both would be readable."""
        last = self._last_cell_of(line)
        if last in self._last_cells or not (self._last_cells or self._last_field == "status"):
            return False
        return self._last_field in WHEN or not last

    def _last_cell_of(self, line: RawRow) -> str:
        text = "".join(line.cells[self._header.width - 1 :]).strip()
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d\d?", "9", text))
