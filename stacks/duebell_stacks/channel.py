"""One channel's queue, DLQ and sender. Channels share none of these, so none delays another."""

from aws_cdk import Duration
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from duebell.config.model import ChannelConfig, Vpc
from duebell.domain.channels import Channel as ChannelName
from duebell.domain.limits import MAX_RECEIVES, VISIBILITY_S, batch_size_for
from duebell_stacks.function import Function, Shared

CONSUME = ("ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "GetQueueAttributes")


class Channel(Construct):
    def __init__(self, scope: Construct, id: str, *, shared: Shared, name: ChannelName) -> None:
        super().__init__(scope, id)
        self.name = name
        self.settings = settings = shared.config.channels[name]
        dlq_days = shared.config.retention.dlq_days

        self.dlq = sqs.Queue(
            self,
            "Dlq",
            retention_period=Duration.days(dlq_days),
            encryption_master_key=shared.key.kms,
            enforce_ssl=True,
        )
        self.queue = sqs.Queue(
            self,
            "Queue",
            # Less than the DLQ's, because a message that SQS moves there keeps its age.
            retention_period=Duration.hours(min(4 * 24, dlq_days * 12)),
            visibility_timeout=Duration.seconds(VISIBILITY_S),
            # Only for messages that crash the sender: it dead-letters refused ones itself.
            dead_letter_queue=sqs.DeadLetterQueue(queue=self.dlq, max_receive_count=MAX_RECEIVES),
            encryption_master_key=shared.key.kms,
            enforce_ssl=True,
        )

        reserved = settings.senders if shared.config.reserve_concurrency else None
        self.sender = Function(self, "Sender", shared, f"send-{name}", reserved=reserved)
        if shared.config.vpc:
            join_vpc(self.sender, shared.config.vpc)
        self.sender.add_environment("DUEBELL_CHANNEL", name)
        self.sender.add_event_source_mapping(
            "Source",
            event_source_arn=self.queue.queue_arn,
            # Reserving alone would throttle polls, and each throttled poll uses up a receive.
            max_concurrency=settings.senders,
            batch_size=batch_size_for(settings.rate, settings.senders),
            max_batching_window=Duration.seconds(0),  # any window can hold a quiet queue for 20 s
            report_batch_item_failures=True,
        )
        shared.store.allow(self.sender, "PutItem", "UpdateItem", query=("owner",))
        self.allow_queue(self.sender, *CONSUME)
        self.allow_dlq(self.sender, "SendMessage")
        for secret in dict.fromkeys(each.secret for each in settings.providers if each.secret):
            self.sender.allow_secret(secret)

    def allow_queue(self, user: Function, *actions: str) -> None:
        user.allow_queue(self.queue, f"DUEBELL_QUEUE_{self.name.upper()}", *actions)

    def allow_dlq(self, user: Function, *actions: str) -> None:
        user.allow_queue(self.dlq, f"DUEBELL_DLQ_{self.name.upper()}", *actions)

    def providers_on(self, aws_service: str) -> list[ChannelConfig]:
        return [each for each in self.settings.providers if each.vendor.aws_service == aws_service]

    @property
    def aws_services(self) -> list[str]:
        return sorted({each.vendor.aws_service or "" for each in self.settings.providers} - {""})


_INTERFACE_ACTIONS = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]


def join_vpc(function: lambda_.Function, vpc: Vpc) -> None:
    """Ids are all it needs, so synth looks nothing up."""
    resource = function.node.default_child
    assert isinstance(resource, lambda_.CfnFunction)
    resource.vpc_config = lambda_.CfnFunction.VpcConfigProperty(
        subnet_ids=list(vpc.subnets), security_group_ids=list(vpc.security_groups)
    )
    # Lambda makes the interfaces with the function's role, and asks for these on every resource.
    function.add_to_role_policy(iam.PolicyStatement(actions=_INTERFACE_ACTIONS, resources=["*"]))
    # Only calls from the function's own code carry this key, so only Lambda keeps the rights.
    function.add_to_role_policy(
        iam.PolicyStatement(
            effect=iam.Effect.DENY,
            actions=_INTERFACE_ACTIONS,
            resources=["*"],
            conditions={"Null": {"lambda:SourceFunctionArn": "false"}},
        )
    )
