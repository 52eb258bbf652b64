"""The schedule invokes this each minute for all channels; `redrive` wakes it for one."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.domain.limits import TICK_WRAP_UP_S
from duebell.handlers.wiring import ends_at, logger, world
from duebell.services.redrive import carry_on


@logger.inject_lambda_context
def handle(event: dict[str, Any], context: LambdaContext) -> None:
    stop_at = ends_at(context) - TICK_WRAP_UP_S
    channels = [name for name in world().config.channels if event.get("channel") in (None, name)]
    world().runtime.gather(lambda channel: carry_on(world(), channel, stop_at), channels)
