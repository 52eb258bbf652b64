"""The events topic invokes this, with what SES and AWS SMS report."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.handlers.listening import discreetly, take_all
from duebell.handlers.wiring import logger
from duebell.providers.aws_events import read_event


@logger.inject_lambda_context(log_event=False)
def handle(event: dict[str, Any], context: LambdaContext) -> None:
    with discreetly():
        for record in event["Records"]:
            take_all(read_event(record["Sns"]["Message"]))
