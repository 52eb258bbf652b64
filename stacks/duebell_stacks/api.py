"""The HTTP API for the clinic's own systems. Every request must be signed."""

import json

from aws_cdk import Stack
from aws_cdk import aws_apigatewayv2 as http
from aws_cdk import aws_iam as iam
from aws_cdk import aws_logs as logs
from aws_cdk.aws_apigatewayv2_authorizers import HttpIamAuthorizer
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from duebell.api.endpoints import ENDPOINTS, OPENAPI_PATH
from duebell_stacks.function import Function, Shared
from duebell_stacks.key import access_log_name
from duebell_stacks.log_groups import log_group
from duebell_stacks.store import IMPORTING, INDEXES

RATE = 50  # requests a second, on each route


class Api(Construct):
    def __init__(self, scope: Construct, id: str, *, shared: Shared, scheduler: Function) -> None:
        super().__init__(scope, id)
        self.read = Function(self, "Read", shared, "api-read")
        self.act = Function(self, "Act", shared, "api-act")
        shared.store.allow(self.read, "Scan", query=INDEXES)
        shared.store.allow(self.act, *IMPORTING, "DeleteItem", query=INDEXES)
        shared.hash_key.allow(self.read)
        shared.hash_key.allow(self.act)
        self.act.allow_invoking(scheduler)

        read, act = (
            HttpLambdaIntegration(function.node.id, function, scope_permission_to_route=False)
            for function in (self.read, self.act)
        )
        self.http = api = http.HttpApi(
            self,
            "Api",
            api_name=shared.config.function_name("api"),
            create_default_stage=False,
            default_authorizer=HttpIamAuthorizer(),
            # Answers an unknown route with a problem. It needs a permission of its own shape.
            default_integration=HttpLambdaIntegration("Otherwise", self.read),
        )
        api.add_routes(path=OPENAPI_PATH, methods=[http.HttpMethod.GET], integration=read)
        for endpoint in ENDPOINTS:
            api.add_routes(
                path=endpoint.path,
                methods=[http.HttpMethod(endpoint.method)],
                integration=act if endpoint.acts else read,
            )
        add_stage(self, api, shared, name="api", rate=RATE, also_log=("identity.userArn",))
        self.id, self.url = api.api_id, api.api_endpoint

    def allow(self, grantee: iam.IGrantable, *routes: str) -> None:
        """Each route is a method and a path, such as GET/reminders/*."""
        arns = [
            Stack.of(self).format_arn(
                service="execute-api", resource=self.id, resource_name=f"$default/{route}"
            )
            for route in routes
        ]
        iam.Grant.add_to_principal(
            grantee=grantee, actions=["execute-api:Invoke"], resource_arns=arns
        )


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
) -> logs.LogGroup:
    """Returns its access log."""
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
    return access_log
