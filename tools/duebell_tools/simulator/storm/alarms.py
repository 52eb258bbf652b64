"""CloudWatch's alarms, as its documentation describes them."""

from collections import defaultdict
from collections.abc import Mapping

from duebell.domain.alarms import (
    CHANNEL_ALARMS,
    PERIOD_S,
    PUBLISHER_SILENT,
    SCHEDULER_SILENT,
    AlarmRule,
)
from duebell.domain.metrics import Metric
from duebell.domain.record import Record
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.stream import passes_filters

_EXTRA_PERIODS = 2  # CloudWatch fetches this many more than it needs, in case some are missing.
_STACK_ALARMS = {"scheduler-silent": SCHEDULER_SILENT, "publish-silent": PUBLISHER_SILENT}


class Alarms:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._points: dict[tuple[str | None, str], list[tuple[float, float]]] = defaultdict(list)
        self.is_mapping_enabled = True  # This is the publisher's.
        cloud.on_metrics, cloud.store.on_write = self._record, self._stream

    def ringing(self, channel: str | None, at: float) -> set[str]:
        """A channel's, or else the stack's. The DLQ's own alarm is SQS's, and is left out."""
        rules = CHANNEL_ALARMS if channel else _STACK_ALARMS
        return {name for name, rule in rules.items() if self._rings(channel, rule, at)}

    def last_point_at(self, channel: str | None, metric: str, by: float) -> float:
        return max((at for at, _ in self._points[channel, metric] if at <= by), default=0)

    def _rings(self, channel: str | None, rule: AlarmRule, at: float) -> bool:
        if rule.kind == "gauge":  # It keeps its state while no data comes.
            at = self.last_point_at(channel, rule.metric, at)
        points = self._points[channel, rule.metric]
        periods = [
            [value for t, value in points if at - (n + 1) * PERIOD_S < t <= at - n * PERIOD_S]
            for n in range(rule.periods + _EXTRA_PERIODS)
        ]
        # A period without data gives way to an older one that has some.
        judged = [each for each in periods if each or rule.fills_gaps][: rule.periods]
        totals = [max(each) if rule.kind == "gauge" else sum(each) for each in judged]
        if rule.kind == "heartbeat":
            return all(total < rule.least for total in totals)
        return len(totals) == rule.periods and min(totals) >= rule.least

    def _record(self, channel: str | None, values: Mapping[Metric, float]) -> None:
        for metric, value in values.items():
            self._points[channel, metric].append((self._cloud.now, value))

    def _stream(self, old: Record | None, new: Record) -> None:
        if self.is_mapping_enabled and passes_filters(new):
            self._points[None, PUBLISHER_SILENT.metric].append((self._cloud.now, 1))
