"""The steps that the drill needs beyond an operator's own. Each is refused outside a sandbox."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from duebell.domain.bookkeeping import SandboxInbox, SandboxOutage
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.reminders.reminder import Reminder, State
from duebell.formats.dating import Dating
from duebell.formats.records.fields import ConfiguredChannel, Reference
from duebell.intake.batch import Batch
from duebell.intake.upserts import ImportResult, import_records
from duebell.operation import Operation, Refusal
from duebell.ports import Dependencies, update


@dataclass(frozen=True)
class DrillOutcome:
    state: State
    was_dead: bool
    deliveries: int  # by the sandbox's own count


class SandboxRefuse(Operation[dict[str, float]], name="sandbox-refuse", role="act"):
    channel: ConfiguredChannel
    seconds: Annotated[float, Field(ge=0, le=3600)]

    def run(self, deps: Dependencies) -> dict[str, float]:
        if deps.config.channels[self.channel].provider != "sandbox":
            raise Refusal(f"the provider of {self.channel} is not sandbox")
        until = deps.runtime.now() + self.seconds
        outage = deps.store.get(SandboxOutage, self.channel) or SandboxOutage(
            id=self.channel, until=0
        )
        update(deps.store, outage, lambda found: replace(found, until=until))
        return {"seconds": self.seconds}


class DrillJobs(Operation[ImportResult], name="drill-jobs", role="act"):
    records: Annotated[list[object], Field(max_length=MAX_RECORDS)]

    def run(self, deps: Dependencies) -> ImportResult:
        if real := [name for name, c in deps.config.channels.items() if c.provider != "sandbox"]:
            raise Refusal(
                f"the drill needs every provider to be sandbox; not so: {', '.join(real)}"
            )
        now = deps.runtime.now()
        return import_records(
            Batch(deps=deps, now=now, dating=Dating.of_call(now), drill=True), self.records
        )


class DrillCheck(Operation[dict[str, DrillOutcome]], name="drill-check", role="read"):
    ids: Annotated[list[Reference], Field(max_length=MAX_RECORDS)]

    def run(self, deps: Dependencies) -> dict[str, DrillOutcome]:
        reminders = deps.store.get_many(Reminder, self.ids)
        inboxes = deps.store.get_many(SandboxInbox, self.ids)
        return {
            id: DrillOutcome(
                reminder.state,
                was_dead=any(event.state is State.DEAD for event in reminder.history),
                deliveries=len(inboxes[id].claims) if id in inboxes else 0,
            )
            for id, reminder in reminders.items()
        }
