"""What came of a file, or of a feed's message that had a fault.

It has no cell, and not the file's name, since either can name a patient.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from duebell.domain.record import Record

Way = Literal["bucket", "command", "app", "hl7", "fhir"]


class Fault(NamedTuple):
    """One cause, with the first few rows that have it."""

    is_rejected: bool  # Otherwise the rest of each row was taken.
    column: str
    cause: str
    number: int  # of rows
    rows: tuple[tuple[int, str], ...]  # each one's number, and its appointment if that is known


@dataclass(frozen=True, kw_only=True)
class ImportOutcome:
    counts: dict[str, int] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    refusal: str = ""  # of the file, from some row on, or of its snapshot
    note: str = ""  # about the visits that it lacks
    sites: tuple[str, ...] = ()
    span: tuple[float, ...] = ()  # its first visit's start, and its last one's
    columns: tuple[tuple[str, str], ...] = ()  # each header, with what it was read as, if anything
    began_at: float = 0  # This keeps files of the same second in their order.
    is_feed: bool = False  # It has only changes.

    @property
    def is_a_good_export(self) -> bool:
        return bool(self.span) and not (self.refusal or self.is_feed)


@dataclass(frozen=True, kw_only=True)
class ImportReport(Record):
    KIND = "import-report"

    at: float
    way: Way
    by: str = field(default="", repr=False)
    is_preview: bool = False
    preview_id: str = (
        ""  # The file counts as of that preview, so it undoes nothing that came since.
    )
    outcome: ImportOutcome | None = None  # It is None until the file has been read.

    @property
    def is_of_a_file(self) -> bool:
        return self.way not in ("hl7", "fhir")
