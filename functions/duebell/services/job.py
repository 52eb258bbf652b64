"""A reminder in a sender's hands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec

from duebell.domain.reminder import Reminder
from duebell.ports import Envelope, World, change

P = ParamSpec("P")

_WRITE_TRIES = 3


@dataclass
class Job:
    world: World
    envelope: Envelope
    token: str
    reminder: Reminder  # as it last stood in the table

    @property
    def is_ours(self) -> bool:
        """Whether it is still this message's to send."""
        return self.reminder.awaits(self.token)

    def apply(
        self,
        transition: Callable[Concatenate[Reminder, float, P], Reminder],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Tries hard: a claim or an outcome that goes unwritten becomes a needless `unknown`."""

        def move(reminder: Reminder) -> Reminder:
            return transition(reminder, self.world.runtime.now(), *args, **kwargs)

        for tries_left in reversed(range(_WRITE_TRIES)):
            try:
                self.reminder = change(self.world.store, self.reminder, move)
                return
            except Exception:
                if not tries_left:
                    raise
