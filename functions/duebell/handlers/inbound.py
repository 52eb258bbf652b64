"""The ways in for providers and patients. Their input holds addresses and patients' own words."""

from functools import cache

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.api.hooks import hooks_app
from duebell.domain.channels import REPLY_CHANNEL
from duebell.handlers.wiring import LambdaEvent, deps, ends_at, logger, redact_errors
from duebell.inbound.missed_replies import fetch_missed_replies
from duebell.inbound.receipts import apply_events
from duebell.providers.adapter import connect, read_event


@logger.inject_lambda_context(log_event=False)
def hooks(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    with redact_errors():
        return _hooks().resolve(event, context)


@logger.inject_lambda_context(log_event=False)
def events(event: LambdaEvent, context: LambdaContext) -> None:
    """The events topic invokes this. Its policy vouches for the source."""
    with redact_errors():
        for record in event["Records"]:
            apply_events(deps(), read_event(record["Sns"]["Message"]))


@logger.inject_lambda_context(log_event=False)
def fetch_replies(event: LambdaEvent, context: LambdaContext) -> None:
    """A schedule invokes this."""
    with redact_errors():
        providers = deps().config.channels[REPLY_CHANNEL].providers
        lists = [connect(deps(), each) for each in providers]
        fetch_missed_replies(deps(), lists, ends_at(context))


_hooks = cache(lambda: hooks_app(deps()))
