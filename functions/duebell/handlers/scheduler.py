"""The schedule invokes this each minute for all channels; intake wakes it for one."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.config import CHANNELS
from duebell.domain.limits import TICK_WRAP_UP_S
from duebell.domain.metrics import Metric
from duebell.handlers.wiring import emit, ends_at, logger, world
from duebell.services.admit import tick
from duebell.services.health import health


@logger.inject_lambda_context
def handle(event: dict[str, Any], context: LambdaContext) -> None:
    stop_at = ends_at(context) - TICK_WRAP_UP_S
    if event.get("channel") in CHANNELS:
        return tick(world(), event["channel"], stop_at)

    gather, configured = world().runtime.gather, world().config.channels
    # Health comes first, so that a tick that fails or runs long does not blind the alarms.
    for channel, found in gather(lambda channel: (channel, health(world(), channel)), configured):
        emit(
            channel,
            {
                Metric.BACKLOG_AGE: found.oldest_age_s,
                Metric.DEAD_AGE: found.dlq_oldest_age_s,
                Metric.UNKNOWN: found.unknown,
            },
        )
    gather(lambda channel: tick(world(), channel, stop_at), CHANNELS)
    for channel in configured:
        emit(channel, {Metric.TICKS: 1})
    return None
