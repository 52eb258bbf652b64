"""Lets one invocation at a time do a job, and lets one pass serve everybody who asked before it.

This only saves work. Every write under a turn is conditional, so two at once would do no harm.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from duebell.domain.limits import TICK_WRAP_UP_S
from duebell.domain.record import Record
from duebell.ports import Conflict, World

_POLL_S = 0.5


@dataclass(frozen=True, kw_only=True)
class Turn(Record):
    KIND = "turn"

    held_until: float = 0
    served_to: float = 0  # when the last finished pass began


@contextmanager
def take_turn(world: World, job: str, *, since: float, stop_at: float) -> Iterator[bool]:
    """Yields False if a pass that began at `since` or later is done, or no turn came in time."""
    turn = _wait_for_turn(world, job, since, stop_at)
    if turn is None:
        yield False
        return
    began_at, served_to = world.runtime.now(), turn.served_to
    try:
        yield True
        if world.runtime.now() < stop_at:
            served_to = began_at
    finally:
        with suppress(Conflict):
            world.store.put(replace(turn, held_until=0, served_to=served_to))


def _wait_for_turn(world: World, job: str, since: float, stop_at: float) -> Turn | None:
    world.runtime.sleep(since - world.runtime.now())
    while (now := world.runtime.now()) < stop_at:
        turn = world.store.get(Turn, job) or Turn(id=job)
        if turn.served_to >= since:
            return None
        if turn.held_until <= now:
            with suppress(Conflict):
                return world.store.put(replace(turn, held_until=stop_at + TICK_WRAP_UP_S))
        world.runtime.sleep(_POLL_S)
    return None
