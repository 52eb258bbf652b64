"""Looks after the events that wait for the clinic's URL."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from duebell.operation import Operation, Refusal
from duebell.ports import Dependencies, EventQueues
from duebell.publishing.posting import redrive

_REDRIVEN_AT_ONCE = 1000


@dataclass(frozen=True)
class EventDepths:
    waiting: int
    dead: int


@dataclass(frozen=True)
class EventsRedriven:
    redriven: int
    left: int


class EventBacklog(Operation[EventDepths], name="event-backlog", role="read"):
    def run(self, deps: Dependencies) -> EventDepths:
        queues = _queues(deps)
        return EventDepths(queues.waiting.depth().ready, queues.dead.depth().ready)


class RedriveEvents(Operation[EventsRedriven], name="redrive-events", role="act"):
    """A caller passes `left` back as `most`, so events that die again cannot keep it going."""

    most: Annotated[int, Field(ge=1)] | None = None

    def run(self, deps: Dependencies) -> EventsRedriven:
        queues = _queues(deps)
        wanted = self.most or queues.dead.depth().ready
        redriven = redrive(deps, queues, min(wanted, _REDRIVEN_AT_ONCE))
        return EventsRedriven(redriven, wanted - redriven if redriven else 0)


def _queues(deps: Dependencies) -> EventQueues:
    if not deps.event_queues:
        raise Refusal("the deployed duebell.toml has no url under [events]")
    return deps.event_queues
