"""A channel's queue invokes this."""

import os
from functools import cache
from typing import cast

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.queue import batch_failures, deliveries_in
from duebell.domain.channels import Channel
from duebell.handlers.wiring import LambdaEvent, deps, ends_at, logger
from duebell.ports import Provider
from duebell.providers.adapter import connect
from duebell.sending.batch import Sender


@logger.inject_lambda_context
def handle(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    channel = cast(Channel, os.environ["DUEBELL_CHANNEL"])
    sender = Sender(deps(), channel, _providers(channel), ends_at(context))
    return batch_failures(sender.handle(deliveries_in(event)))


@cache
def _providers(channel: Channel) -> list[Provider]:
    return [connect(deps(), each) for each in deps().config.channels[channel].providers]
