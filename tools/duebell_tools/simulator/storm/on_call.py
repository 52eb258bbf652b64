"""The person on call looks at the dashboard now and then."""

from random import Random
from typing import NamedTuple

from duebell.console.findings import findings
from duebell.operations.status import Status
from duebell_tools.simulator.cloud import Cloud


class Look(NamedTuple):
    channel: str
    began_at: float
    ended_at: float
    is_well: bool
    missed: int  # The card shows this many reminders as missed.


class OnCall:
    def __init__(self, cloud: Cloud, random: Random) -> None:
        self._cloud, self._random = cloud, random
        self.looks: list[Look] = []

    def watch(self, until: float) -> None:
        while self._cloud.now < until:
            self._cloud.kernel.sleep(self._random.uniform(20, 200))
            self.looks += self.look()

    def look(self) -> list[Look]:
        cloud, began_at = self._cloud, self._cloud.now
        return [
            Look(name, began_at, cloud.now, verdict.level == "good", status.missed)
            for name, status in cloud.insist(Status()).channels.items()
            for verdict in findings(cloud.config, name, status, cloud.now, redriving=False)[:1]
        ]
