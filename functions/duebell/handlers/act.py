"""Every operation, those that change something included."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.handlers.wiring import logger, world
from duebell.services.operations import perform


@logger.inject_lambda_context
def handle(event: dict[str, Any], context: LambdaContext) -> Any:
    return perform(world(), event, may_act=True)
