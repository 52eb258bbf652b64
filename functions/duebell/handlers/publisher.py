"""The table's stream invokes this. Its input holds whole items, and so patients' details."""

from functools import cache
from typing import TYPE_CHECKING

import boto3
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.bus import changes_in, publish
from duebell.aws.clients import QUICK
from duebell.handlers.wiring import LambdaEvent, deps, logger, redact_errors
from duebell.publishing.events import events_of

if TYPE_CHECKING:
    from types_boto3_events import EventBridgeClient


@logger.inject_lambda_context(log_event=False)
def handle(event: LambdaEvent, context: LambdaContext) -> None:
    with redact_errors():
        config, events = deps().config, events_of(deps(), changes_in(event["Records"]))
        publish(_client(), config.events.bus or "", config.name, events)


@cache
def _client() -> "EventBridgeClient":
    return boto3.client("events", config=QUICK)
