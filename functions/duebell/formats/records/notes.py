"""What the importer knows from a file, beyond the records in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from duebell.config.validation import FieldError
from duebell.formats.dating import Dating


@dataclass(frozen=True)
class Rejection:
    index: int  # among the records handed in
    field: str
    cause: str


@dataclass(frozen=True, kw_only=True)
class RowNotes:
    is_patch: bool = False  # what it leaves out of a visit stays as it is
    is_booking: bool = False  # a patch that no earlier one is expected to complete
    message_id: str = ""  # if a feed sent it. Then it has an `updated_at`
    external_id: str = ""  # the sender's own name for the record, to be remembered
    named_externally: dict[str, str] = field(default_factory=dict)  # fields, each with such a name
    hl7_ids: tuple[str, ...] = ()  # These are SCH-1 to SCH-3, unless the record's id says them all.
    warning: FieldError | None = None


NO_NOTES = RowNotes()


@dataclass(frozen=True)
class FileNotes:
    dating: Dating
    unreadable: Sequence[Rejection] = ()  # what the reader had to leave out of a record
    superseded: Sequence[int] = ()  # another row says what holds for the same id
    maybe_ids: Sequence[str] = ()  # rows that could not be read may be about these
    emptied_ids: Sequence[str] = ()  # These slots have no patient now.
    rows: dict[int, RowNotes] = field(default_factory=dict)
    file_rows: int = 0  # The whole file has this many.
