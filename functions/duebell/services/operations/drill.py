"""The steps that the drill needs beyond an operator's own. Each is refused outside a sandbox."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from duebell.domain.reminder import Reminder, State
from duebell.domain.sandbox import Inbox, Outage
from duebell.ports import World, change
from duebell.services.fields import ConfiguredChannel, Reference
from duebell.services.intake import Taken, take_in
from duebell.services.operations.base import Operation, Refusal
from duebell.services.operations.schedule import MOST_RECORDS


@dataclass(frozen=True)
class JobView:
    state: State
    was_dead: bool
    deliveries: int  # by the sandbox's own count


class SandboxRefuse(Operation):
    NAME = "sandbox-refuse"

    channel: ConfiguredChannel
    seconds: Annotated[float, Field(ge=0, le=3600)]

    def run(self, world: World) -> dict[str, object]:
        if world.config.channels[self.channel].provider != "sandbox":
            raise Refusal(f"the provider of {self.channel} is not sandbox")
        until = world.runtime.now() + self.seconds
        outage = world.store.get(Outage, self.channel) or Outage(id=self.channel, until=0)
        change(world.store, outage, lambda found: replace(found, until=until))
        return {"channel": self.channel, "seconds": self.seconds}


class DrillJobs(Operation):
    NAME = "drill-jobs"

    records: Annotated[list[object], Field(max_length=MOST_RECORDS)]

    def run(self, world: World) -> Taken:
        if real := [name for name, c in world.config.channels.items() if c.provider != "sandbox"]:
            raise Refusal(
                f"the drill needs every provider to be sandbox; not so: {', '.join(real)}"
            )
        return take_in(world, self.records, drill=True)


class DrillCheck(Operation):
    NAME = "drill-check"
    ACTS = AUDITED = False

    ids: Annotated[list[Reference], Field(max_length=MOST_RECORDS)]

    def run(self, world: World) -> dict[str, JobView]:
        reminders = world.store.get_many(Reminder, self.ids)
        inboxes = world.store.get_many(Inbox, self.ids)
        return {
            id: JobView(
                reminder.state,
                was_dead=any(event.state is State.DEAD for event in reminder.history),
                deliveries=len(inboxes[id].claims) if id in inboxes else 0,
            )
            for id, reminder in reminders.items()
        }
