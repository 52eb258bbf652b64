"""The public endpoint, for Twilio's callbacks and for unsubscribe links."""

import json
import math
from collections.abc import Sequence

from aws_cdk import RemovalPolicy
from aws_cdk import aws_apigatewayv2 as http
from aws_cdk import aws_logs as logs
from aws_cdk.aws_apigatewayv2 import HttpMethod
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from duebell_stacks.channel import Channel
from duebell_stacks.function import Function, Shared
from duebell_stacks.key import access_log_name
from duebell_stacks.listener import listener

# No authoriser: a Twilio request proves itself by its signature, and a link by its token.
ROUTES = {
    "twilio": ("/hooks/twilio", [HttpMethod.POST]),
    "ses": ("/hooks/unsubscribe/{token}", [HttpMethod.GET, HttpMethod.POST]),
}

_LEAST_RATE = 20
_REQUESTS_PER_SEND = 4  # up to three statuses, and a reply
# A path holds a token, and a caller's address can be a patient's. `routeKey` is only the pattern.
_LOGGED = ("requestId", "requestTime", "routeKey", "status", "responseLatency")


class Hooks(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        shared: Shared,
        channels: Sequence[Channel],
        scheduler: Function,
    ) -> None:
        super().__init__(scope, id)
        self.function = listener(
            self,
            shared,
            job="hooks",
            description="Takes Twilio's receipts and replies, and unsubscribe requests",
            scheduler=scheduler,
        )
        api = http.HttpApi(
            self, "Api", api_name=shared.config.function_name("hooks"), create_default_stage=False
        )
        integration = HttpLambdaIntegration("Function", self.function)
        sends_per_s = 0.0
        for channel in channels:
            path, methods = ROUTES[channel.settings.provider]
            api.add_routes(path=path, methods=methods, integration=integration)
            if channel.settings.provider == "twilio":
                channel.allow_secret(self.function)  # its auth token signs the callbacks
                sends_per_s += channel.settings.rate
        self._add_stage(api, shared, max(_LEAST_RATE, math.ceil(_REQUESTS_PER_SEND * sends_per_s)))

        self.url = f"{api.api_endpoint}/hooks"
        self._informed = [self.function, *(channel.sender for channel in channels)]
        self.announce(self.url)

    def announce(self, url: str) -> None:
        """Senders hand this address out, and signatures are checked against it."""
        for function in self._informed:
            function.add_environment("DUEBELL_HOOKS_URL", url)

    def _add_stage(self, api: http.HttpApi, shared: Shared, rate: int) -> None:
        access_log = logs.LogGroup(
            self,
            "AccessLogs",
            log_group_name=access_log_name(shared.config, "hooks"),
            encryption_key=shared.key.kms,
            retention=logs.RetentionDays.THREE_MONTHS,
            removal_policy=RemovalPolicy.DESTROY,
        )
        http.CfnStage(
            self,
            "Stage",
            api_id=api.api_id,
            stage_name="$default",
            auto_deploy=True,
            default_route_settings=http.CfnStage.RouteSettingsProperty(
                throttling_rate_limit=rate, throttling_burst_limit=2 * rate
            ),
            access_log_settings=http.CfnStage.AccessLogSettingsProperty(
                destination_arn=access_log.log_group_arn,
                format=json.dumps({name: f"$context.{name}" for name in _LOGGED}),
            ),
        )
