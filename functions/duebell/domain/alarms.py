"""When a channel's alarms ring. The stack deploys these, and the simulation checks them."""

from typing import Literal, NamedTuple

from duebell.domain.metrics import Metric

PERIOD_S = 300  # ticks can be two minutes apart, so a shorter period would have gaps


class AlarmRule(NamedTuple):
    metric: Metric
    # A gauge's alarm keeps its state while no data comes: a silent scheduler is no all-clear.
    kind: Literal["count", "gauge"]
    least: int = 1
    periods: int = 1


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
    "expired": AlarmRule(Metric.EXPIRED, "count"),
    "faults": AlarmRule(Metric.ERRORS, "count"),
    "account": AlarmRule(Metric.ACCOUNT_PROBLEMS, "count"),
    "unread-replies": AlarmRule(Metric.OVERDUE_REPLIES, "gauge"),
}
