"""Takes records in. Safe to repeat, and a bad record costs no good one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import ValidationError

from duebell.ports import World
from duebell.services.intake.batch import Batch, Result
from duebell.services.intake.recipients import take_recipient
from duebell.services.intake.reminders import Reminders
from duebell.services.records import InputRecord, RecipientRecord, ReminderRecord, parse_record
from duebell.validation import Problem, problems_in

Rec = TypeVar("Rec", bound=InputRecord)


@dataclass(frozen=True)
class Rejection:
    index: int  # among the records handed in
    field: str
    cause: str


@dataclass
class Taken:
    """Counts records."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    stale: int = 0
    rejected: int = 0
    rejections: list[Rejection] = field(default_factory=list)

    def count(self, index: int, result: Result | list[Problem]) -> None:
        if isinstance(result, str):
            setattr(self, result, getattr(self, result) + 1)
        else:
            self.rejected += 1
            problems = [result] if isinstance(result, Problem) else result
            self.rejections += [Rejection(index, *problem) for problem in problems]


def take_in(world: World, raw_records: Sequence[object], *, drill: bool = False) -> Taken:
    taken, batch = Taken(), Batch(world, world.runtime.now(), drill)
    records: dict[int, InputRecord] = {}
    for index, raw in enumerate(raw_records):
        try:
            records[index] = parse_record(raw, world.config)
        except ValidationError as error:
            taken.count(index, problems_in(error))

    batch.meet({record.person for record in records.values()})
    people, reminders = _of_kind(RecipientRecord, records), _of_kind(ReminderRecord, records)
    results = _take_all(world, people, lambda r: take_recipient(batch, r.id, r.contact))
    results |= _take_all(world, reminders, Reminders(batch, list(reminders.values())).take)
    batch.wake_scheduler()

    for index, result in results.items():
        taken.count(index, result)
    taken.rejections.sort(key=lambda rejection: rejection.index)
    return taken


def _of_kind(kind: type[Rec], records: Mapping[int, InputRecord]) -> dict[int, Rec]:
    return {index: record for index, record in records.items() if isinstance(record, kind)}


def _take_all(
    world: World, records: Mapping[int, Rec], take: Callable[[Rec], Result]
) -> dict[int, Result]:
    """All at once, but for records with one id, which go in their order."""
    by_id: dict[str, list[int]] = defaultdict(list)
    for index, record in records.items():
        by_id[record.id].append(index)
    parts = world.runtime.gather(lambda group: {n: take(records[n]) for n in group}, by_id.values())
    return {index: result for part in parts for index, result in part.items()}
