"""The public HTTP API invokes this, for a record system's FHIR subscription."""

from functools import cache
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.api.fhir import webhook
from duebell.aws.secret import ManagedSecret
from duebell.domain.metrics import Metric
from duebell.handlers.listening import discreetly
from duebell.handlers.wiring import emit, logger, world


@logger.inject_lambda_context(log_event=False)
def handle(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    with discreetly():
        return _app().resolve(event, context)


@cache
def _app() -> APIGatewayHttpResolver:
    name = world().config.fhir.secret
    assert name
    return webhook(world(), ManagedSecret(name), lambda n: emit(None, {Metric.REJECTED_ROWS: n}))
