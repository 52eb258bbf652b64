"""The way back from SES and AWS SMS: a topic, and the function that reads it."""

from collections.abc import Sequence

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from constructs import Construct

from duebell_stacks.aws_senders import SesSending, SmsSending
from duebell_stacks.channel import Channel
from duebell_stacks.function import Function, Shared, listener

SENDING: dict[str, type[SesSending | SmsSending]] = {"ses": SesSending, "sms-voice": SmsSending}


class ProviderEvents(Construct):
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
        self.function = listener(self, shared, "events", scheduler)
        self.topic = sns.Topic(self, "Topic", master_key=shared.key.kms, enforce_ssl=True)
        # Events hold addresses, so no queue keeps them, not even those that failed.
        self.topic.add_subscription(subscriptions.LambdaSubscription(self.function))

        for channel, service in ((c, each) for c in channels for each in c.aws_services):
            self._admit(shared, f"{service}.amazonaws.com")
            name = shared.config.stack_name
            sending = SENDING[service](
                self, channel.name.title(), name=name, channel=channel, topic=self.topic
            )
            # Both services try the topic when it is named to them.
            sending.node.add_dependency(self.topic.node.find_child("Policy"))

    def _admit(self, shared: Shared, service: str) -> None:
        """Events carry no signature: these two policies are what makes one genuine."""
        principal = iam.ServicePrincipal(service).with_conditions(
            {"StringEquals": {"aws:SourceAccount": Stack.of(self).account}}
        )
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[principal], actions=["sns:Publish"], resources=[self.topic.topic_arn]
            )
        )
        shared.key.admit_publisher(principal)
