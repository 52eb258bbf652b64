"""The stack that `cdk deploy` makes, on AWS and in the local cloud alike."""

from pathlib import Path

from aws_cdk import CfnOutput, Environment, IStackSynthesizer, Stack
from constructs import Construct

from duebell.config.model import Config
from duebell.config_file.loading import digest
from duebell_stacks.service import Duebell


class DuebellStack(Stack):
    def __init__(
        self,
        scope: Construct,
        config: Config,
        *,
        bundle: Path | None = None,
        synthesizer: IStackSynthesizer | None = None,
    ) -> None:
        super().__init__(
            scope,
            config.stack_name,
            description="duebell: patient reminders by email, SMS and push",
            env=Environment(region=config.region),  # no account, so synth needs no credentials
            synthesizer=synthesizer,
        )
        self.duebell = duebell = Duebell(self, "Duebell", config=config, bundle=bundle)
        CfnOutput(self, "AlarmTopic", value=duebell.alarms.topic.topic_arn)
        CfnOutput(self, "ApiUrl", value=duebell.api.url)
        CfnOutput(self, "DropBucket", value=duebell.drop.bucket.bucket_name)
        CfnOutput(self, "StaffUrl", value=duebell.staff.url)
        CfnOutput(self, "Table", value=duebell.store.table.table_name)
        self.config_digest = CfnOutput(self, "ConfigDigest", value=digest(config))  # for `doctor`
        policies = duebell.policies
        for policy in policies.viewer, policies.front_desk, policies.operator, policies.integrator:
            CfnOutput(self, f"{policy.node.id}Policy", value=policy.managed_policy_arn)
        if duebell.staff.users:
            CfnOutput(self, "StaffUserPool", value=duebell.staff.users.pool.user_pool_id)
        if duebell.hooks:
            CfnOutput(self, "HooksUrl", value=duebell.hooks.url)
        if duebell.events:
            CfnOutput(self, "EventsTopic", value=duebell.events.topic.topic_arn)
