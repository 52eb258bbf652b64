"""What all of duebell's functions have in common."""

from dataclasses import dataclass

from aws_cdk import ArnFormat, Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from duebell.config.model import Config
from duebell.domain.channels import CHANNELS
from duebell_stacks.bundle import LAMBDA_PYTHON
from duebell_stacks.key import HashKey, Key, log_group_name
from duebell_stacks.log_groups import log_group
from duebell_stacks.store import Store

_DESCRIPTIONS = {  # by job
    **{f"send-{name}": f"Sends {name} reminders at the provider's pace" for name in CHANNELS},
    "api-read": "The API's GET routes",
    "api-act": "The API's other routes",
    "drop": "Imports the files in the drop bucket, and leaves a report on each",
    "events": "Takes receipts, bounces, complaints and replies from SES and AWS SMS",
    "fetch-replies": "Fetches the replies that Twilio could not hand over",
    "fhir": "Takes appointments and patients from a FHIR subscription",
    "hl7": "Takes HL7 v2 scheduling and patient messages",
    "publish": "Turns changes in the table into events for the clinic's own systems",
    "post": "Posts events to the clinic's URL, until each is accepted",
    "hooks": "Takes providers' receipts and replies, and emails' links",
    "read": "How the channels are doing, for viewers",
    "desk": "The front desk's lookups: who was told, who was not, and their replies",
    "desk-act": "The front desk's changes: calls, replies, confirmations and opt-outs",
    "staff": "The staff app: its pages, and signing in to it",
    "act": "Operations that change things, such as import, cancel and pause",
    "scheduler": "Lets due reminders into the queues, earliest deadline first",
    "redrive": "Carries on a redrive of the DLQs, a slice at a time",
    "upkeep": "Finishes what an operation left to do, such as an erasure",
}


@dataclass(frozen=True)
class Shared:
    config: Config
    code: lambda_.Code
    key: Key
    hash_key: HashKey
    store: Store


class Function(lambda_.Function):
    """A function that may write its own log, and nothing else until it is allowed to."""

    def __init__(
        self, scope: Construct, id: str, shared: Shared, job: str, reserved: int | None = None
    ) -> None:
        spec = shared.config.size_of(job)
        name = log_group_name(shared.config, job)
        logs = log_group(scope, f"{id}Logs", name=name, config=shared.config, key=shared.key)
        # CDK's default role may write to every log group in the account.
        role = iam.Role(scope, f"{id}Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        logs.grant_write(role)
        shared.key.allow(role, "Decrypt", "DescribeKey", "GenerateDataKey", via="logs")
        super().__init__(
            scope,
            id,
            function_name=shared.config.function_name(job),
            description=_DESCRIPTIONS[job],
            runtime=lambda_.Runtime(f"python{LAMBDA_PYTHON}", lambda_.RuntimeFamily.PYTHON),
            architecture=lambda_.Architecture.ARM_64,
            code=shared.code,
            handler=f"duebell.handlers.{spec.handler}",
            memory_size=spec.memory_mb,
            timeout=Duration.seconds(spec.timeout_s),
            reserved_concurrent_executions=reserved,
            environment={"DUEBELL_TABLE": shared.store.table.table_name},
            role=role,
            log_group=logs,
        )
        self.job, self._key = job, shared.key

    def allow_queue(self, queue: sqs.Queue, variable: str, *actions: str) -> None:
        """A function learns a queue's URL together with the right to use it."""
        self.add_environment(variable, queue.queue_url)
        iam.Grant.add_to_principal(
            grantee=self,
            actions=[f"sqs:{action}" for action in actions],
            resource_arns=[queue.queue_arn],
        )
        if "SendMessage" in actions:
            self._key.allow(self, "Decrypt", "GenerateDataKey", via="sqs")
        elif "ReceiveMessage" in actions:
            self._key.allow(self, "Decrypt", via="sqs")

    def allow_secret(self, name: str) -> None:
        # Secrets Manager ends every ARN with six random characters, also when the name seems to
        # have them already. `-*` would match other secrets that begin with this name.
        arn = Stack.of(self).format_arn(
            service="secretsmanager",
            resource="secret",
            resource_name=f"{name}-??????",
            arn_format=ArnFormat.COLON_RESOURCE_NAME,
        )
        iam.Grant.add_to_principal(
            grantee=self, actions=["secretsmanager:GetSecretValue"], resource_arns=[arn]
        )

    def allow_invoking(self, *callees: "Function") -> None:
        """Unlike `grant_invoke`, this names no wildcard for versions, of which there are none."""
        iam.Grant.add_to_principal(
            grantee=self,
            actions=["lambda:InvokeFunction"],
            resource_arns=[callee.function_arn for callee in callees],
        )


def listener(scope: Construct, shared: Shared, job: str, scheduler: Function) -> Function:
    """For receipts and replies. Outsiders write its input, so it can neither scan nor delete."""
    function = Function(scope, "Function", shared, job)
    shared.store.allow(function, "PutItem", query=("owner",))
    shared.hash_key.allow(function)
    function.allow_invoking(scheduler)
    return function
