"""Takes records in. Safe to repeat, and a bad record costs no good one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import ValidationError

from duebell.domain.record import utc
from duebell.ports import World
from duebell.services.intake.batch import Batch, Result
from duebell.services.intake.recipients import take_recipient
from duebell.services.intake.reminders import Reminders
from duebell.services.intake.sources import Sources
from duebell.services.records import (
    AppointmentRecord,
    Doubt,
    InputRecord,
    RecipientRecord,
    ReminderRecord,
    SourceRecord,
    doubt_in,
    parse_record,
)
from duebell.validation import Problem, problems_in

Rec = TypeVar("Rec", bound=InputRecord)


@dataclass(frozen=True)
class Rejection:
    index: int  # among the records handed in
    field: str
    cause: str


@dataclass
class Seen:
    """The appointments that the records name, good or bad: what a snapshot must leave alone."""

    ids: list[str] = field(default_factory=list)
    locations: list[str] = field(default_factory=list)
    span: list[str] = field(default_factory=list)  # the first start and the last
    nameless: int = 0


@dataclass
class Taken:
    """Counts records."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    stale: int = 0
    rejected: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    seen: Seen = field(default_factory=Seen)

    def count(self, index: int, result: Result | list[Problem]) -> None:
        if isinstance(result, str):
            setattr(self, result, getattr(self, result) + 1)
        else:
            self.rejected += 1
            problems = [result] if isinstance(result, Problem) else result
            self.rejections += [Rejection(index, *problem) for problem in problems]


def take_in(
    world: World,
    raw_records: Sequence[object],
    *,
    as_of: float | None = None,
    catch_up: bool = True,
    drill: bool = False,
) -> Taken:
    taken, now = Taken(), world.runtime.now()
    batch = Batch(world, now, as_of or now, catch_up, drill)
    records: dict[int, InputRecord] = {}
    for index, raw in enumerate(raw_records):
        try:
            records[index] = parse_record(raw, world.config)
        except ValidationError as error:
            taken.count(index, problems := problems_in(error))
            if doubt := doubt_in(raw, problems, world.config):
                records[index] = doubt
            else:
                taken.seen.nameless += any(p.field in ("", "id", "kind") for p in problems)
    _survey(world, records, taken.seen)

    batch.meet({record.person for record in records.values() if record.person})
    people, reminders = _of_kind(RecipientRecord, records), _of_kind(ReminderRecord, records)
    sources = _of_kind(SourceRecord, records)
    results = _take_all(world, people, lambda r: take_recipient(batch, r.id, r.contact))
    results |= _take_all(world, reminders, Reminders(batch, list(reminders.values())).take)
    results |= _take_sources(batch, sources)
    batch.wake_scheduler()

    for index, result in results.items():
        if not isinstance(records[index], Doubt):
            taken.count(index, result)
    taken.rejections.sort(key=lambda rejection: rejection.index)
    return taken


def _take_sources(batch: Batch, records: dict[int, SourceRecord]) -> dict[int, Result]:
    """A row of a table is an appointment and its recipient. A stale one changes neither."""
    sources = Sources(batch, list(records.values()))
    contacts: dict[str, dict[str, str]] = defaultdict(dict)
    for row in _of_kind(AppointmentRecord, records).values():
        if row.contact and not sources.is_stale(row):
            known = contacts[row.recipient]  # one row's blank does not undo another's number
            known |= {key: value or known.get(key, "") for key, value in row.contact.items()}
    # Before the appointments: one that is due at once must find its address.
    outcomes = batch.world.runtime.gather(lambda p: take_recipient(batch, p, contacts[p]), contacts)
    changed = {p for p, r in zip(contacts, outcomes, strict=True) if r in ("created", "updated")}
    results = _take_all(batch.world, records, sources.take)
    for index, record in records.items():
        if record.person in changed and results[index] == "unchanged":
            results[index] = "updated"
        changed.discard(record.person)
    return results


def _survey(world: World, records: Mapping[int, InputRecord], seen: Seen) -> None:
    seen.ids = [r.id for r in _of_kind(SourceRecord, records).values() if r.kind == "appointment"]
    visits = _of_kind(AppointmentRecord, records).values()
    seen.locations = sorted({visit.location for visit in visits})
    if starts := [visit.start_in(world.config).timestamp() for visit in visits]:
        seen.span = [utc(min(starts)), utc(max(starts))]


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
