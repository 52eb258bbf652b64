"""A channel's queue invokes this."""

import os
from functools import cache
from typing import cast

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.domain.channels import Channel
from duebell.handlers.wiring import LambdaEvent, deps, ends_at, logger
from duebell.ports import Provider, QueueDelivery
from duebell.providers.adapter import connect
from duebell.sending.batch import Sender


@logger.inject_lambda_context
def handle(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    channel = cast(Channel, os.environ["DUEBELL_CHANNEL"])
    deliveries = [
        QueueDelivery(
            record["messageId"],
            record["receiptHandle"],
            record["body"],
            int(record["attributes"]["ApproximateReceiveCount"]),
        )
        for record in event["Records"]
    ]
    unfinished = Sender(deps(), channel, _providers(channel), ends_at(context)).handle(deliveries)
    return {"batchItemFailures": [{"itemIdentifier": id} for id in sorted(unfinished)]}


@cache
def _providers(channel: Channel) -> list[Provider]:
    return [connect(deps(), each) for each in deps().config.channels[channel].providers]
