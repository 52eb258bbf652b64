"""Takes records in. Safe to repeat, and a bad record costs no good one."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import ValidationError

from duebell.domain import transitions
from duebell.domain.limits import LOOK_AHEAD_S, shards_for
from duebell.domain.reminder import Event, Reminder, State
from duebell.ports import Conflict, World
from duebell.services.records import ReminderRecord, data_as_text
from duebell.validation import Problem, problems_in

DEFAULT_LIFE_S = 6 * 3600

_CONTENT = ("recipient", "channel", "template", "send_at", "expires_at", "data")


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

    def reject(self, index: int, problems: Sequence[Problem]) -> None:
        self.rejected += 1
        self.rejections += [Rejection(index, *problem) for problem in problems]


class _Row(NamedTuple):
    number: int
    record: ReminderRecord


_Result = Literal["created", "unchanged"] | Problem


def take_in(world: World, records: Sequence[object], *, drill: bool = False) -> Taken:
    taken, now = Taken(), world.runtime.now()
    rows_by_id: dict[str, list[_Row]] = defaultdict(list)
    for number, raw in enumerate(records):
        try:
            record = ReminderRecord.model_validate(raw, context=world.config)
        except ValidationError as error:
            taken.reject(number, problems_in(error))
        else:
            rows_by_id[record.id].append(_Row(number, record))

    # Reading first makes a repeated import cost reads, where failed writes cost five times more.
    stored = world.store.get_many(Reminder, rows_by_id)
    due_soon: set[str] = set()

    def take_rows(id: str) -> list[tuple[int, _Result]]:
        """Rows with one id go in order, so that the first wins."""
        results, current = [], stored.get(id)
        for number, record in rows_by_id[id]:
            result, current = _take(world, record, current, now, drill)
            results.append((number, result))
        if current and current.state is State.SCHEDULED and current.due_at < now + LOOK_AHEAD_S:
            due_soon.add(current.channel)
        return results

    for results in world.runtime.gather(take_rows, rows_by_id):
        for number, result in results:
            if isinstance(result, Problem):
                taken.reject(number, [result])
            else:
                setattr(taken, result, getattr(taken, result) + 1)
    for channel in sorted(due_soon):
        world.wake.scheduler(channel)
    taken.rejections.sort(key=lambda rejection: rejection.index)
    return taken


def _take(
    world: World, record: ReminderRecord, current: Reminder | None, now: float, drill: bool
) -> tuple[_Result, Reminder | None]:
    if current is None:
        new = _reminder(world, record, now, drill)
        if new.expires_at <= new.send_at:
            return Problem("expires_at", "must be after send_at"), None
        try:
            return "created", world.store.put(transitions.lapse(new, now, idempotent=False))
        except Conflict as conflict:
            current = conflict.current
            assert current
    # "Now", the default for send_at, means the time of the first import.
    again = _reminder(world, record, current.created_at, drill)
    if differs := [name for name in _CONTENT if getattr(again, name) != getattr(current, name)]:
        return Problem("id", f"is taken by a reminder with another {differs[0]}"), current
    return "unchanged", current


def _reminder(world: World, record: ReminderRecord, now: float, drill: bool) -> Reminder:
    now = round(now, 3)
    send_at = record.send_at or now
    return Reminder(
        id=record.id,
        recipient=record.recipient,
        channel=record.channel,
        template=record.template,
        send_at=send_at,
        expires_at=record.expires_at or send_at + DEFAULT_LIFE_S,
        data=data_as_text(record.data),
        drill=drill,
        shard=zlib.crc32(record.id.encode())
        % shards_for(world.config.channels[record.channel].rate),
        due_at=send_at,
        history=(Event(now, State.SCHEDULED, ""),),
    )
