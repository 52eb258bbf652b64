"""The schedule invokes this each minute for all channels; intake wakes it for one."""

from collections.abc import Sequence
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.config import CHANNELS, Channel
from duebell.domain.limits import TICK_WRAP_UP_S
from duebell.domain.metrics import Metric
from duebell.handlers.wiring import emit, ends_at, logger, world
from duebell.services.admit import tick
from duebell.services.health import health


@logger.inject_lambda_context
def handle(event: dict[str, Any], context: LambdaContext) -> None:
    stop_at = ends_at(context) - TICK_WRAP_UP_S
    if event.get("channel") in CHANNELS:
        _tick([event["channel"]], stop_at)
        return
    try:  # first, so that a tick that fails or runs long does not blind the alarms
        _report_health(list(world().config.channels))
    finally:
        _tick(CHANNELS, stop_at)
    emit(None, {Metric.TICKS: 1})  # the heartbeat, which a wake-up must not fake


def _report_health(channels: Sequence[Channel]) -> None:
    reports = world().runtime.gather(lambda channel: health(world(), channel), channels)
    for channel, report in zip(channels, reports, strict=True):
        gauges = {
            Metric.BACKLOG_AGE: report.oldest_age_s,
            Metric.DEAD_AGE: report.dlq_oldest_age_s,
            Metric.UNKNOWN: report.unknown,
            Metric.RATE: report.rate,
            Metric.CEILING: report.ceiling,
        }
        emit(channel, gauges)


def _tick(channels: Sequence[Channel], stop_at: float) -> None:
    counts = world().runtime.gather(lambda channel: tick(world(), channel, stop_at), channels)
    for channel, expired in zip(channels, counts, strict=True):
        if expired:
            emit(channel, {Metric.EXPIRED: expired})
