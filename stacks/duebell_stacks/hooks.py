"""The public endpoint, for providers' callbacks, emails' links and the FHIR and HL7 webhooks."""

import math
from collections.abc import Iterable, Sequence

from aws_cdk import aws_apigatewayv2 as http
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_logs as logs
from aws_cdk.aws_apigatewayv2 import HttpMethod
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from duebell.api import fhir, hl7
from duebell.api.hooks import hook_routes
from duebell.config.model import ChannelConfig
from duebell.domain.metrics import NAMESPACE
from duebell_stacks.api import add_stage
from duebell_stacks.channel import Channel
from duebell_stacks.function import Function, Shared, listener
from duebell_stacks.store import IMPORTING

_FEED_ROUTES = {"fhir": fhir.ROUTES, "hl7": hl7.ROUTES}
_MIN_RATE = 20
_REQUESTS_PER_SEND = 4  # up to three statuses, and a reply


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
        self.http = http.HttpApi(
            self, "Api", api_name=shared.config.function_name("hooks"), create_default_stage=False
        )
        self.functions: list[Function] = []
        self._informed = [channel.sender for channel in channels]
        if channels:
            self._serve_providers(shared, channels, scheduler)
        for feed, secret in shared.config.feed_secrets.items():
            self._serve_feed(shared, feed, secret, scheduler)

        texts_per_s = sum(each.rate for each in _that_call_back(channels))
        rate = max(_MIN_RATE, math.ceil(_REQUESTS_PER_SEND * texts_per_s))
        access_log = add_stage(self, self.http, shared, name="hooks", rate=rate)
        self.throttled = _count_429s(access_log, shared.config.stack_name)
        self.url = f"{self.http.api_endpoint}/hooks"
        self.announce(self.url)

    def announce(self, url: str) -> None:
        """Senders hand this address out, and signatures are checked against it."""
        for function in self._informed:
            function.add_environment("DUEBELL_HOOKS_URL", url)

    def _serve_providers(
        self, shared: Shared, channels: Sequence[Channel], scheduler: Function
    ) -> None:
        function = listener(self, shared, "hooks", scheduler)
        integration = HttpLambdaIntegration("Function", function)
        routes = (route for each in channels for route in hook_routes(each.name, each.settings))
        self._open(routes, integration)
        for secret in dict.fromkeys(p.secret for p in _that_call_back(channels) if p.secret):
            function.allow_secret(secret)  # it signs the callbacks
        self.functions.append(function)
        self._informed.append(function)

    def _serve_feed(self, shared: Shared, feed: str, secret: str, scheduler: Function) -> None:
        """A function of its own, so that none holds another's secret."""
        function = Function(self, feed.title(), shared, feed)
        shared.store.allow(function, *IMPORTING, query=("owner", "work"))
        shared.hash_key.allow(function)
        function.allow_secret(secret)
        function.allow_invoking(scheduler)
        self._open(_FEED_ROUTES[feed], HttpLambdaIntegration(feed.title(), function))
        self.functions.append(function)

    def _open(self, routes: Iterable[tuple[str, str]], integration: HttpLambdaIntegration) -> None:
        """No authoriser: a vendor proves itself by a signature, and the others by a secret."""
        for method, path in routes:
            self.http.add_routes(path=path, methods=[HttpMethod(method)], integration=integration)


def _count_429s(access_log: logs.LogGroup, stack_name: str) -> cloudwatch.Metric:
    """API Gateway's own 4xx would count every stranger's 403 and 404 too."""
    # No default value: a metric is billed only for the hours in which it has data.
    counter = access_log.add_metric_filter(
        "Throttled",
        filter_pattern=logs.FilterPattern.string_value("$.status", "=", "429"),
        metric_namespace=f"{NAMESPACE}/{stack_name}",  # a filter cannot set a fixed dimension
        metric_name="HooksThrottled",
    )
    return counter.metric(statistic="Sum")


def _that_call_back(channels: Sequence[Channel]) -> list[ChannelConfig]:
    return [p for c in channels for p in c.settings.providers if p.vendor.reports_by == "hook"]
