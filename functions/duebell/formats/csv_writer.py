"""Writes CSV for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# A spreadsheet that expects another separator starts a new cell after it, quoted or not.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=(?:[^\S\t\r\n]|")*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a spreadsheet finds no formula to run."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    return _FORMULA.sub(r"\1'", str(cell))
