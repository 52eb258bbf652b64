"""What the rows of one import share."""

from dataclasses import dataclass, field
from typing import Literal

from duebell.config.validation import FieldError
from duebell.domain.recipient import Recipient
from duebell.ports import Dependencies

RecordOutcome = Literal["created", "updated", "unchanged", "stale"] | FieldError


@dataclass
class Batch:
    deps: Dependencies
    now: float
    as_of: float  # the `updated_at` of a record that has none
    catch_up: bool
    drill: bool
    people: dict[str, Recipient] = field(default_factory=dict)  # by reference
    due_soon: set[str] = field(default_factory=set)  # channels

    def load_recipients(self, references: set[str]) -> None:
        keys = {self.deps.keyed_hash("recipient", name): name for name in sorted(references)}
        stored = self.deps.store.get_many(Recipient, keys)
        for key, reference in keys.items():
            self.people[reference] = stored.get(key) or Recipient(id=key, reference=reference)
