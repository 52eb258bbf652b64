"""A channel's queue invokes this."""

import os
from functools import cache
from typing import Any, cast

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.secret import ManagedSecret
from duebell.config import Channel
from duebell.domain.metrics import Metric
from duebell.domain.reply import Outcome
from duebell.handlers.wiring import emit, ends_at, logger, world
from duebell.ports import Envelope, Provider
from duebell.providers.http import Http
from duebell.providers.sandbox import Sandbox
from duebell.providers.webhook import Webhook
from duebell.services.send import Sender


@logger.inject_lambda_context
def handle(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    channel = cast(Channel, os.environ["DUEBELL_CHANNEL"])
    envelopes = [
        Envelope(
            record["messageId"],
            record["receiptHandle"],
            record["body"],
            int(record["attributes"]["ApproximateReceiveCount"]),
        )
        for record in event["Records"]
    ]
    result = Sender(world(), channel, _provider(channel), ends_at(context)).handle(envelopes)
    emit(
        channel,
        {
            Metric.CALLS: result.outcomes.total(),
            Metric.THROTTLED: result.outcomes[Outcome.THROTTLED],
            Metric.ACCOUNT_PROBLEMS: result.outcomes[Outcome.ACCOUNT_PROBLEM],
            Metric.FAILED: result.outcomes[Outcome.REJECTED],
            Metric.EXPIRED: result.expired,
            Metric.ERRORS: result.errors,
        },
    )
    return {"batchItemFailures": [{"itemIdentifier": id} for id in sorted(result.unfinished)]}


@cache
def _provider(channel: Channel) -> Provider:
    settings = world().config.channels[channel]
    match settings.provider:
        case "sandbox":
            return Sandbox(world().store, world().runtime)
        case "webhook":
            assert settings.url
            secret = ManagedSecret(settings.secret) if settings.secret else None
            return Webhook(settings.url, secret, Http())
