"""What people invoke, from the command line or a dashboard. Only `act` and `desk_act` can write."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.handlers.wiring import deps, logger
from duebell.operation import Role
from duebell.operations.dispatcher import serve_event
from duebell.ports import Dependencies


@logger.inject_lambda_context
def read(event: object, context: LambdaContext) -> object:
    return route(deps(), "read", event, context.invoked_function_arn)


@logger.inject_lambda_context
def desk(event: object, context: LambdaContext) -> object:
    return route(deps(), "desk", event, context.invoked_function_arn)


@logger.inject_lambda_context
def desk_act(event: object, context: LambdaContext) -> object:
    return route(deps(), "desk-act", event, context.invoked_function_arn)


@logger.inject_lambda_context
def act(event: object, context: LambdaContext) -> object:
    return route(deps(), "act", event, context.invoked_function_arn)


def route(deps: Dependencies, role: Role, event: object, arn: str) -> object:
    fields = event if isinstance(event, dict) else {}
    if "describe" in fields or "widget" in fields:
        from duebell.console import widgets  # the command line should not wait for Jinja

        return widgets.serve(deps, role, fields, arn)
    return serve_event(deps, role, fields)
