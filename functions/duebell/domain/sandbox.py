"""The sandbox provider's own books, kept apart from the ledger so that each can check the other."""

from dataclasses import dataclass

from duebell.domain.record import Record


@dataclass(frozen=True, kw_only=True)
class Outage(Record):
    """The sandbox answers 429 on the channel `id` until then."""

    KIND = "sandbox-outage"

    until: float


@dataclass(frozen=True, kw_only=True)
class Inbox(Record):
    """The calls that the sandbox took for the reminder `id`, by claim."""

    KIND = "sandbox-inbox"

    claims: tuple[str, ...] = ()
