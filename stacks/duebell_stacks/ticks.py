"""The functions that run every minute: the scheduler, the redrive and the upkeep."""

from collections.abc import Sequence

from aws_cdk import Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_scheduler as scheduler
from aws_cdk import aws_scheduler_targets as targets
from constructs import Construct

from duebell_stacks.channel import CONSUME, Channel
from duebell_stacks.function import Function, Shared
from duebell_stacks.store import INDEXES


class Ticks(Construct):
    def __init__(
        self, scope: Construct, id: str, *, shared: Shared, channels: Sequence[Channel]
    ) -> None:
        super().__init__(scope, id)
        # Not reserved: overlapping ticks do no harm, and a throttled wake-up would be late.
        self.scheduler = Function(self, "Scheduler", shared, "scheduler")
        self.redrive = Function(self, "Redrive", shared, "redrive")
        self.upkeep = Function(self, "Upkeep", shared, "upkeep")
        shared.store.allow(self.scheduler, "PutItem", query=("work", "calendar"))
        shared.store.allow(self.redrive, "PutItem", query=("work",))
        # Upkeep scans once after an upgrade, to give older items their new index keys.
        shared.store.allow(self.upkeep, "PutItem", "DeleteItem", "Scan", query=INDEXES)
        shared.hash_key.allow(self.upkeep)
        self._schedule_role = _schedule_role(self)
        for tick in (self.scheduler, self.redrive, self.upkeep):
            self.run_every(60, tick, f"{tick.node.id}Schedule")
        for channel in channels:
            channel.allow_queue(self.scheduler, "SendMessage", "GetQueueAttributes")
            channel.allow_dlq(self.redrive, *CONSUME)
        self.redrive.allow_invoking(self.scheduler)
        self.upkeep.allow_invoking(self.scheduler)

    def run_every(self, seconds: int, tick: Function, id: str) -> None:
        # The next tick is the retry. By default, both layers would pile up hours of stale ones.
        minute = Duration.minutes(1)
        tick.configure_async_invoke(retry_attempts=0, max_event_age=minute)
        iam.Grant.add_to_principal(
            grantee=self._schedule_role,
            actions=["lambda:InvokeFunction"],
            resource_arns=[tick.function_arn],
        )
        schedule = scheduler.Schedule(
            self,
            id,
            schedule=scheduler.ScheduleExpression.rate(Duration.seconds(seconds)),
            target=targets.LambdaInvoke(
                tick,
                role=self._schedule_role.without_policy_updates(),  # CDK would add a wildcard
                input=scheduler.ScheduleTargetInput.from_object({}),
                retry_attempts=0,
                max_event_age=minute,
            ),
        )
        schedule.node.add_dependency(self._schedule_role)  # and so on its policy


def _schedule_role(scope: Construct) -> iam.Role:
    stack = Stack.of(scope)
    group = stack.format_arn(service="scheduler", resource="schedule-group/default")
    ours = {"StringEquals": {"aws:SourceAccount": stack.account, "aws:SourceArn": group}}
    principal = iam.ServicePrincipal("scheduler.amazonaws.com", conditions=ours)
    return iam.Role(scope, "ScheduleRole", assumed_by=principal)
