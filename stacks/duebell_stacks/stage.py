"""What both HTTP APIs have in common: a throttle, and an access log with nothing personal."""

import json

from aws_cdk import aws_apigatewayv2 as http
from constructs import Construct

from duebell_stacks.function import Shared
from duebell_stacks.key import access_log_name
from duebell_stacks.log_groups import log_group

# A path holds a token or an id, and a caller's address can be a patient's. `routeKey` is a pattern.
_LOGGED = ("requestId", "requestTime", "routeKey", "status", "responseLatency")


def add_stage(
    scope: Construct,
    api: http.HttpApi,
    shared: Shared,
    *,
    name: str,
    rate: int,
    also_log: tuple[str, ...] = (),
) -> None:
    log_name = access_log_name(shared.config, name)
    access_log = log_group(scope, "AccessLogs", name=log_name, config=shared.config, key=shared.key)
    http.CfnStage(
        scope,
        "Stage",
        api_id=api.api_id,
        stage_name="$default",
        auto_deploy=True,
        default_route_settings=http.CfnStage.RouteSettingsProperty(
            throttling_rate_limit=rate, throttling_burst_limit=2 * rate
        ),
        access_log_settings=http.CfnStage.AccessLogSettingsProperty(
            destination_arn=access_log.log_group_arn,
            format=json.dumps({field: f"$context.{field}" for field in (*_LOGGED, *also_log)}),
        ),
    )
