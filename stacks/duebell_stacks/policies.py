"""Managed policies for the people and systems that use a deployment. None reaches the table."""

import re

from aws_cdk import ArnFormat, RemovalPolicy, Stack
from aws_cdk import aws_iam as iam
from constructs import Construct

from duebell.api.endpoints import ENDPOINTS, OPENAPI_PATH
from duebell.config.model import Config
from duebell.domain.channels import CHANNELS
from duebell.ports import REPORTS
from duebell_stacks.alarms import Alarms
from duebell_stacks.api import Api
from duebell_stacks.dashboards import Dashboards
from duebell_stacks.drop import Drop
from duebell_stacks.key import Key
from duebell_stacks.operations import Operations
from duebell_stacks.publisher import Publisher

_ANY = "*"  # only for reads that AWS does not let a policy narrow

# Never edit these. IAM cannot change a description, so CloudFormation would make a new policy, and
# those who have the old one attached would get no later right.
_DESCRIPTIONS = {
    "Viewer": "may see how the channels are doing",
    "FrontDesk": "may look up who was told, and their replies",
    "Operator": "may do everything that duebell's commands do",
    "Integrator": "may use the API and the drop bucket",
}


class Policies(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config,
        key: Key,
        operations: Operations,
        dashboards: Dashboards,
        alarms: Alarms,
        api: Api,
        drop: Drop,
        publisher: Publisher | None,
    ) -> None:
        super().__init__(scope, id)
        self._config, self._key = config, key
        self.viewer = self._policy("Viewer")
        self.front_desk = self._policy("FrontDesk")
        self.operator = self._policy("Operator")
        self.integrator = self._policy("Integrator")

        for policy in (self.viewer, self.operator):
            _allow(policy, "lambda:InvokeFunction", on=operations.read.function_arn)
            _allow(policy, "cloudwatch:GetDashboard", on=dashboards.on_call.dashboard_arn)
            _allow(policy, "cloudwatch:GetMetricData", "cloudwatch:DescribeAlarms", on=_ANY)
            _allow(policy, "cloudwatch:ListDashboards", on=_ANY)
        for policy in (self.front_desk, self.operator):
            _allow(policy, "lambda:InvokeFunction", on=operations.desk.function_arn)
            _allow(policy, "lambda:InvokeFunction", on=operations.desk_act.function_arn)
        _allow(self.operator, "lambda:InvokeFunction", on=operations.act.function_arn)
        self._let_investigate(self.operator, alarms)
        if publisher and publisher.bus_arn:
            _allow(self.operator, "events:DescribeEventBus", on=publisher.bus_arn)
        self._let_call(self.integrator, api)
        drop.allow_upload(self.integrator)
        for policy in (self.integrator, self.operator):
            self._let_read_reports(policy, drop)

    def _policy(self, id: str) -> iam.ManagedPolicy:
        description = f"{self._config.stack_name}: {_DESCRIPTIONS[id]}"
        policy = iam.ManagedPolicy(self, id, description=description)
        # IAM refuses to delete a policy that is attached, which would fail a destroy.
        policy.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)
        return policy

    def _let_investigate(self, policy: iam.ManagedPolicy, alarms: Alarms) -> None:
        """The logs that the runbook points to, and what `doctor` reads, short of secrets."""
        stack = Stack.of(self)
        groups = stack.format_arn(
            service="logs",
            resource="log-group",
            resource_name=f"/aws/lambda/{self._config.function_name('*')}",
            arn_format=ArnFormat.COLON_RESOURCE_NAME,
        )
        reads = ("DescribeLogStreams", "FilterLogEvents", "GetLogEvents")
        queries = ("StartQuery", "GetQueryResults")
        _allow(policy, *(f"logs:{action}" for action in reads + queries), on=groups)
        self._key.allow(policy, "Decrypt", via="logs")
        _allow(policy, "cloudformation:DescribeStacks", on=stack.stack_id)
        _allow(policy, "sns:ListSubscriptionsByTopic", on=alarms.topic.topic_arn)
        _allow(policy, "logs:DescribeLogGroups", "lambda:GetAccountSettings", on=_ANY)
        for channel in CHANNELS:  # also one that is about to be added
            sender = stack.format_arn(
                service="lambda",
                resource="function",
                resource_name=self._config.function_name(f"send-{channel}"),
                arn_format=ArnFormat.COLON_RESOURCE_NAME,
            )
            _allow(policy, "lambda:GetFunctionConcurrency", on=sender)
        _allow(policy, "ses:GetAccount", "sms-voice:DescribeAccountAttributes", on=_ANY)
        # Neither a number's ARN nor its pool's can be derived from the number.
        two_way = ("DescribePhoneNumbers", "DescribePools", "DescribeKeywords")
        _allow(policy, *(f"sms-voice:{action}" for action in two_way), on=_ANY)

    def _let_call(self, policy: iam.ManagedPolicy, api: Api) -> None:
        """Every route but erasure, which cannot be undone."""
        routes = [f"{e.method}{e.path}" for e in ENDPOINTS if e.name != "erase"]
        api.allow(policy, f"GET{OPENAPI_PATH}", *(re.sub(r"{[a-z]+}", "*", r) for r in routes))

    def _let_read_reports(self, policy: iam.ManagedPolicy, drop: Drop) -> None:
        _allow(policy, "s3:ListBucket", on=drop.bucket.bucket_arn)
        _allow(policy, "s3:GetObject", on=drop.bucket.arn_for_objects(f"{REPORTS}*"))
        self._key.allow(policy, "Decrypt", via="s3")


def _allow(policy: iam.ManagedPolicy, *actions: str, on: str) -> None:
    policy.add_statements(iam.PolicyStatement(actions=list(actions), resources=[on]))
