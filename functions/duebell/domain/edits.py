"""What managers have changed in the staff app: the wording of texts, and sites' details."""

from dataclasses import dataclass, field
from typing import NamedTuple

from duebell.domain.record import Record

TEXT, SITE = "templates", "locations"
# This is (TEXT, name, language, channel) or (SITE, key). The default language is "".
Path = tuple[str, ...]
Values = dict[str, str]  # a text's parts, or a site's details


class Edit(NamedTuple):
    path: Path
    field: str
    value: str
    replaces: str  # This is a hash of the deployed value. The edit ends when that changes.
    is_confidential: bool = False  # If not, it also ends once confidential visits can get its text.


@dataclass(frozen=True, kw_only=True)
class Edits(Record):
    """Those that are in force. They share an item, so that one read gives them all."""

    KIND = "edits"

    id: str = "all"
    edits: tuple[Edit, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True)
class Revision(Record):
    """How a text or a site stood after one change."""

    KIND = "revision"

    path: Path
    at: float
    by: str = field(default="", repr=False)  # It is empty if a deploy made the change.
    values: Values = field(default_factory=dict, repr=False)
