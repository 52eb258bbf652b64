"""What reading gives. No fault quotes a cell: it may be personal."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple


class FileFault(Exception):
    """The file cannot be read at all. Its text is ready to show."""


@dataclasses.dataclass(frozen=True)
class Row:
    number: int  # as the user's editor or spreadsheet shows it; a position in an array or a bundle
    record: object = None  # with a fault: whatever could still be read
    fault: str | None = None
    field: str = ""  # our name for what the fault is in
    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)  # our name: their header


class Line(NamedTuple):
    """A table's row, before it means anything."""

    number: int
    cells: list[str]
    fault: str | None = None
    through: int = 0  # with a fault: the last line that it took in
    ended: bool = True  # false for a last line with no line end
