"""When the alarms on duebell's own work ring. The stack deploys these, and the simulation too."""

from typing import Literal, NamedTuple

from duebell.domain.metrics import Metric

PERIOD_S = 300  # ticks can be two minutes apart, so a shorter period would have gaps


class AlarmRule(NamedTuple):
    """Where data is missing, CloudWatch judges by older points, and so rings and clears late.

    So a count and a heartbeat take a gap for a zero. A gauge keeps its state, because a silent
    scheduler is no all-clear. A heartbeat rings below `least`, and the others at it or above.
    """

    metric: str
    kind: Literal["count", "gauge", "heartbeat"]
    least: int = 1
    periods: int = 1

    @property
    def fills_gaps(self) -> bool:
        return self.kind != "gauge"


SCHEDULER_SILENT = AlarmRule(Metric.TICKS, "heartbeat", periods=2)
# Each tick writes a record that the publisher is handed, so it is never idle for this long.
PUBLISHER_SILENT = AlarmRule("Invocations", "heartbeat", periods=3)
CHANNEL_ALARMS = {
    # SQS's own age skips messages that were received three times or more.
    "dlq-age": AlarmRule(Metric.DEAD_AGE, "gauge", 60 * 60),
    "backlog-age": AlarmRule(Metric.BACKLOG_AGE, "gauge", 15 * 60),
    "unknown": AlarmRule(Metric.UNKNOWN, "gauge"),
    "provider-down": AlarmRule(Metric.TROUBLE, "gauge", 10 * 60),
    # Low, because a 429 closes the gate and few calls follow it.
    "throttled": AlarmRule(Metric.THROTTLED, "count", 25, periods=2),
    "failed": AlarmRule(Metric.FAILED, "count", 5),  # a bad address now and then is no incident
    "capped": AlarmRule(Metric.CAPPED, "count"),
    "carrier-cap": AlarmRule(Metric.CARRIER_CAPPED, "count"),
    "expired": AlarmRule(Metric.EXPIRED, "count"),
    "faults": AlarmRule(Metric.ERRORS, "count"),
    "account": AlarmRule(Metric.ACCOUNT_PROBLEMS, "count"),
    "unread-replies": AlarmRule(Metric.OVERDUE_REPLIES, "gauge"),
}
