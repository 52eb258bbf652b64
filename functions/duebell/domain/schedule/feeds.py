"""Feeds send each change as it happens: HL7 messages, FHIR notifications and calls to the API.

Most clinics send a nightly file as well. If that has no dates in it, it may have been made hours
before it arrived, and must not undo what the feed has said since.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from duebell.domain.record import DAY_S, Record

FILE_AGE_S = DAY_S  # how old a file without dates may be when it arrives
_MAX_KEPT = 20


class Messages(NamedTuple):
    """Those that one write takes in."""

    ids: tuple[str, ...]
    stated_at: dict[str, float] | None = None  # by field

    @property
    def are_patches(self) -> bool:
        return self.stated_at is not None


@dataclass(frozen=True, kw_only=True)
class FeedHistory:
    """What a feed has lately done to one visit or one patient."""

    received_at: float = 0
    replaced: tuple[str, ...] = ()  # hashes of what the record said before
    message_ids: tuple[str, ...] = ()  # times are often whole minutes, so only these show a resend
    sent_at: float = 0  # of the latest message
    stated_at: dict[str, float] = field(default_factory=dict)  # for the fields that are older

    def is_recent(self, now: float) -> bool:
        return now < self.received_at + FILE_AGE_S

    def has_just_replaced(self, value: str, now: float) -> bool:
        return self.is_recent(now) and value in self.replaced

    def with_change(self, before: Iterable[str], after: Iterable[str], now: float) -> Self:
        earlier, current = self.replaced if self.is_recent(now) else (), set(after)
        replaced = (each for each in dict.fromkeys((*earlier, *before)) if each not in current)
        return replace(self, received_at=now, replaced=tuple(replaced)[-_MAX_KEPT:])

    def with_messages(self, ids: Iterable[str]) -> Self:
        kept = tuple(dict.fromkeys((*self.message_ids, *ids)))[-_MAX_KEPT:]
        return replace(self, message_ids=kept)


@dataclass(frozen=True, kw_only=True)
class FeedState(Record):
    KIND = "feed"

    id: str = "hl7"
    heard_at: float  # its last scheduling message; until there is one, the first tick
