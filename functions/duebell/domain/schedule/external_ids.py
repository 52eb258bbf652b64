"""A sender's own name for a patient or a visit, where that is not the one that duebell uses."""

from dataclasses import dataclass, field, replace
from typing import Self

from duebell.domain.record import Record

_MAX_WAITING = 300  # they share one item. Any that is dropped stays held, and on the call list


@dataclass(frozen=True, kw_only=True)
class ExternalId(Record):
    """Its id is the keyed hash of a name such as `Patient/p-1`."""

    KIND = "external-id"

    reference: str = ""  # what it stands for; empty until the sender has said
    recipient_key: str = ""
    updated_at: float = 0  # of the record that said so
    # Until then, the records that named it, as JSON.
    waiting: dict[str, str] = field(default_factory=dict, repr=False)

    def with_waiting(self, records: dict[str, str]) -> Self:
        return replace(self, waiting=dict(list((self.waiting | records).items())[-_MAX_WAITING:]))

    def without_waiting(self, taken: dict[str, str]) -> Self:
        rest = {id: record for id, record in self.waiting.items() if taken.get(id) != record}
        return self if rest == self.waiting else replace(self, waiting=rest)
