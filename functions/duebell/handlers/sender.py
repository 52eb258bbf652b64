"""A channel's queue invokes this."""

import os
from functools import cache
from typing import Any, cast

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.secret import ManagedSecret
from duebell.config import Channel
from duebell.domain.metrics import Metric
from duebell.domain.reminder import State
from duebell.domain.reply import Outcome
from duebell.handlers.wiring import emit, ends_at, logger, world
from duebell.ports import Envelope, Provider
from duebell.providers.factory import make_provider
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
            Metric.THROTTLED: result.calls.outcomes[Outcome.THROTTLED],
            Metric.ACCOUNT_PROBLEMS: result.calls.outcomes[Outcome.ACCOUNT_PROBLEM],
            Metric.FAILED: result.ends[State.FAILED],
            Metric.EXPIRED: result.ends[State.EXPIRED],
            Metric.ERRORS: result.errors,
            Metric.SENT: result.calls.outcomes[Outcome.ACCEPTED],
            Metric.CAPPED: result.calls.capped,
        }
        | ({} if result.calls.lateness_s is None else {Metric.LATENESS: result.calls.lateness_s}),
    )
    return {"batchItemFailures": [{"itemIdentifier": id} for id in sorted(result.unfinished)]}


@cache
def _provider(channel: Channel) -> Provider:
    settings = world().config.channels[channel]
    return make_provider(
        world(), channel, ManagedSecret(settings.secret) if settings.secret else None
    )
