"""Attends to every record whose time to be looked at has come."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from duebell.domain.chore import CHORES, Chore
from duebell.domain.recipient import Recipient
from duebell.domain.source import Appointment, Series
from duebell.ports import Conflict, Gone, World
from duebell.services import planner
from duebell.services.indexes import batched, read_keys
from duebell.services.retention import attend_to_recipient

_CHORES: dict[type[Chore], Callable[[World, Any], object]] = {
    Recipient: attend_to_recipient,
    Appointment: planner.attend,
    Series: planner.attend,
}
_KINDS = {kind.KIND: kind for kind in _CHORES}


def upkeep(world: World, stop_at: float) -> None:
    now = world.runtime.now()
    failures: list[Exception] = []

    def attend(key: str) -> None:
        _, kind, id = key.split("/")
        try:
            record = world.store.get(_KINDS[kind], id)
            if record and record.look_at is not None and record.look_at <= now:
                with suppress(Conflict, Gone):
                    _CHORES[type(record)](world, record)
        except Exception as error:  # one that keeps failing must not hold up those behind it
            failures.append(error)

    for keys in batched(read_keys(world.store, "work", CHORES, "0", f"{int(now):010d}~"), 100):
        if world.runtime.now() >= stop_at:
            break
        world.runtime.gather(attend, keys)
    if failures:
        raise failures[0]
