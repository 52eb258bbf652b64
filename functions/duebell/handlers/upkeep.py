"""The schedule invokes this each minute."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.domain.limits import TICK_WRAP_UP_S
from duebell.handlers.wiring import ends_at, logger, world
from duebell.services.upkeep import upkeep


@logger.inject_lambda_context
def handle(event: dict[str, Any], context: LambdaContext) -> None:
    upkeep(world(), ends_at(context) - TICK_WRAP_UP_S)
