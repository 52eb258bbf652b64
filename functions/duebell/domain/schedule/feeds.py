"""When the HL7 feed was last heard from."""

from dataclasses import dataclass

from duebell.domain.record import Record


@dataclass(frozen=True, kw_only=True)
class FeedState(Record):
    KIND = "feed"

    id: str = "hl7"
    heard_at: float  # its last scheduling message; until there is one, the first tick
