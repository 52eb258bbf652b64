"""The schedule invokes these each minute, for all channels. A wake-up names one channel."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.handlers.wiring import LambdaEvent, deps, ends_at, logger
from duebell.scheduling.admission import run_scheduler
from duebell.scheduling.upkeep import run_upkeep
from duebell.sending.redrive import run_redrives


@logger.inject_lambda_context
def scheduler(event: LambdaEvent, context: LambdaContext) -> None:
    run_scheduler(deps(), event.get("channel"), ends_at(context))


@logger.inject_lambda_context
def redrive(event: LambdaEvent, context: LambdaContext) -> None:
    run_redrives(deps(), event.get("channel"), ends_at(context))


@logger.inject_lambda_context
def upkeep(event: LambdaEvent, context: LambdaContext) -> None:
    run_upkeep(deps(), ends_at(context))
