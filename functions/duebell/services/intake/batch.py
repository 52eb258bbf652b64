"""What the rows of one import share."""

from dataclasses import dataclass, field
from typing import Literal

from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.recipient import Recipient
from duebell.domain.reminder import Reminder, State
from duebell.ports import World
from duebell.validation import Problem

Result = Literal["created", "updated", "unchanged", "stale"] | Problem


@dataclass
class Batch:
    world: World
    now: float
    as_of: float  # the `updated_at` of a record that has none
    catch_up: bool
    drill: bool
    people: dict[str, Recipient] = field(default_factory=dict)  # by reference
    due_soon: set[str] = field(default_factory=set)  # channels

    def meet(self, references: set[str]) -> None:
        keys = {self.world.digest("recipient", name): name for name in sorted(references)}
        stored = self.world.store.get_many(Recipient, keys)
        for key, reference in keys.items():
            self.people[reference] = stored.get(key) or Recipient(id=key, reference=reference)

    def note(self, reminder: Reminder) -> None:
        if reminder.state is State.SCHEDULED and reminder.due_at < self.now + LOOK_AHEAD_S:
            self.due_soon.add(reminder.channel)

    def wake_scheduler(self) -> None:
        for channel in sorted(self.due_soon):
            self.world.wake.scheduler(channel)
