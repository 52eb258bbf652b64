"""The person on call looks at the dashboard now and then, and the alarms watch the metrics."""

from collections import defaultdict
from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from duebell.console.findings import findings
from duebell.domain.alarms import CHANNEL_ALARMS, PERIOD_S
from duebell.domain.metrics import Metric
from duebell.operations.status import Status
from duebell_tools.simulator.cloud import Cloud


class Look(NamedTuple):
    channel: str
    began_at: float
    ended_at: float
    is_well: bool


class OnCall:
    def __init__(self, cloud: Cloud, random: Random) -> None:
        self._cloud, self._random = cloud, random
        self._points: dict[tuple[str | None, Metric], list[tuple[float, float]]] = defaultdict(list)
        self.looks: list[Look] = []
        cloud.on_metrics = self._record

    def watch(self, until: float) -> None:
        while self._cloud.now < until:
            self._cloud.kernel.sleep(self._random.uniform(20, 200))
            self.looks += self.look()

    def look(self) -> list[Look]:
        cloud, began_at = self._cloud, self._cloud.now
        return [
            Look(name, began_at, cloud.now, verdict.level == "good")
            for name, status in cloud.insist(Status()).channels.items()
            for verdict in findings(cloud.config, status, redriving=False)[:1]
        ]

    def ringing(self, channel: str, at: float) -> set[str]:
        """As CloudWatch would have it then. The DLQ's own alarm is SQS's, and is left out."""
        found = set()
        for name, rule in CHANNEL_ALARMS.items():
            points = [each for each in self._points[channel, rule.metric] if each[0] <= at]
            end = points[-1][0] if points and rule.kind == "gauge" else at
            periods = (
                [value for t, value in points if end - (n + 1) * PERIOD_S < t <= end - n * PERIOD_S]
                for n in range(rule.periods)
            )
            totals = (max(p, default=0) if rule.kind == "gauge" else sum(p) for p in periods)
            found |= {name} if min(totals) >= rule.least else set()
        return found

    def _record(self, channel: str | None, values: Mapping[Metric, float]) -> None:
        for metric, value in values.items():
            self._points[channel, metric].append((self._cloud.now, value))
