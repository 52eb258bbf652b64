"""Health, for viewers. Its role cannot write, so looking can never act."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.console import answer
from duebell.handlers.wiring import logger, world


@logger.inject_lambda_context
def handle(event: dict[str, Any], context: LambdaContext) -> Any:
    return answer(world(), event, job="read", arn=context.invoked_function_arn)
