"""The table's stream invokes this. Its input holds whole items, and so patients' details."""

from functools import cache
from typing import TYPE_CHECKING

import boto3
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.bus import changes_in, publish
from duebell.aws.clients import QUICK
from duebell.handlers.wiring import LambdaEvent, deps, logger, redact_errors
from duebell.publishing.events import events_of
from duebell.publishing.posting import enqueue

if TYPE_CHECKING:
    from types_boto3_events import EventBridgeClient


@logger.inject_lambda_context(log_event=False)
def handle(event: LambdaEvent, context: LambdaContext) -> None:
    with redact_errors():
        config, events = deps().config, events_of(deps(), changes_in(event["Records"]))
        # The bus is first, or each retry for its sake would have the events posted again.
        if config.events.bus:
            publish(_client(), config.events.bus, config.name, events)
        if queues := deps().event_queues:
            enqueue(deps(), queues, events)


@cache
def _client() -> "EventBridgeClient":
    return boto3.client("events", config=QUICK)
