"""The signed HTTP API invokes this: as `api-read`, whose role cannot write, and as `api-act`."""

from functools import cache
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.api.app import api
from duebell.handlers.listening import discreetly
from duebell.handlers.wiring import logger, world


@logger.inject_lambda_context(log_event=False)
def handle(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    with discreetly():
        return _app().resolve(event, context)


@cache
def _app() -> APIGatewayHttpResolver:
    return api(world())
