"""Operations on reminders."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Literal, cast

from pydantic import JsonValue

from duebell.domain import transitions
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import SOURCES, Source
from duebell.ports import World, change
from duebell.services.fields import REFERENCE_PATTERN, AnyCase, Reference
from duebell.services.indexes import owned_by
from duebell.services.intake import take_in
from duebell.services.operations.base import After, NotFound, Operation, Refusal
from duebell.services.operations.schedule import SourceView, cancel_source
from duebell.services.operations.views import ReminderView
from duebell.services.records import ReminderRecord

_LEDGER_PAGE = 1000


@dataclass(frozen=True)
class LedgerPage:
    reminders: list[ReminderView]
    after: str | None  # pass it back for the next page


class Schedule(Operation):
    NAME = "schedule"

    reminder: dict[str, JsonValue]

    def references(self) -> dict[str, Any]:
        id = str(self.reminder.get("id"))
        return super().references() | ({"id": id} if re.fullmatch(REFERENCE_PATTERN, id) else {})

    def run(self, world: World) -> ReminderView:
        taken = take_in(world, [self.reminder | {"kind": "reminder"}])
        if taken.rejections:
            raise Refusal("\n".join(f"{r.field}: {r.cause}" for r in taken.rejections))
        if taken.stale:
            raise Refusal("this recipient or this id was erased, and cannot be used again")
        record = ReminderRecord.model_validate(self.reminder, context=world.config)
        return ReminderView.of(_find(world, record.id))


class _ById(Operation):
    id: Reference
    kind: Literal["reminder", "appointment", "series"] | None = None

    def find(self, world: World) -> Reminder | Source:
        kinds: list[type[Reminder | Source]] = [Reminder, *SOURCES.values()]
        stored = (
            world.store.get(kind, self.id) for kind in kinds if self.kind in (None, kind.KIND)
        )
        found = cast(list[Reminder | Source], [record for record in stored if record])
        if len(found) > 1:
            raise Refusal(
                f"{self.id} is ambiguous; give its kind: {' or '.join(r.KIND for r in found)}"
            )
        if not found:
            raise NotFound(
                f"there is no {self.kind or 'reminder, appointment or series'} {self.id}"
            )
        return found[0]


class Show(_ById):
    NAME = "show"
    ACTS = False

    def run(self, world: World) -> ReminderView | SourceView:
        found = self.find(world)
        return SourceView.of(world, found) if isinstance(found, Source) else ReminderView.of(found)


class Ledger(Operation):
    NAME = "ledger"
    ACTS = False

    recipient: Reference | None = None
    state: Annotated[State, AnyCase] | None = None
    after: After = None

    def run(self, world: World) -> LedgerPage:
        if self.recipient:
            reminders, after = self._of_recipient(world, self.recipient)
        else:
            reminders, after = world.store.scan(Reminder, self.after, _LEDGER_PAGE)
        wanted = [r for r in reminders if self.state in (None, r.state)]
        wanted.sort(key=lambda reminder: (reminder.send_at, reminder.id))
        return LedgerPage([ReminderView.of(reminder) for reminder in wanted], after)

    def _of_recipient(self, world: World, recipient: str) -> tuple[list[Reminder], str | None]:
        owned = owned_by(
            world.store, Reminder, world.digest("recipient", recipient), self.after or ""
        )
        reminders = list(islice(owned, _LEDGER_PAGE))
        return reminders, reminders[-1].id if len(reminders) == _LEDGER_PAGE else None


class Cancel(_ById):
    NAME = "cancel"

    def run(self, world: World) -> ReminderView | SourceView:
        found, now = self.find(world), world.runtime.now()
        if isinstance(found, Source):
            return cancel_source(world, found)
        reminder = change(world.store, found, lambda r: transitions.cancel(r, now))
        match reminder.state:
            case State.SENT | State.DELIVERED | State.UNDELIVERED:
                raise Refusal(f"{self.id} has already been sent")
            case State.SENDING:
                raise Refusal(f"{self.id} is being sent right now; it will not be tried again")
            case State.UNKNOWN:
                raise Refusal(f"{self.id} may have been sent; it will not be tried again")
        return ReminderView.of(reminder)


def _find(world: World, id: str) -> Reminder:
    if reminder := world.store.get(Reminder, id):
        return reminder
    raise NotFound(f"there is no reminder {id}")
