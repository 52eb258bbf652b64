"""When each source of the schedule was last heard from."""

from dataclasses import dataclass
from typing import Final

from duebell.domain.record import Record

HL7: Final = "hl7"
FHIR: Final = "fhir"
API, EXPORT = "api", "export"


@dataclass(frozen=True, kw_only=True)
class FeedState(Record):
    KIND = "feed"

    id: str = HL7
    heard_at: float
    is_awaited: bool = False  # Then nothing has come yet, and `heard_at` is the first tick.


def export_of(site: str) -> str:
    """The id of the state of the exports that have this site."""
    return f"{EXPORT}:{site}"
