"""What all of duebell's functions have in common."""

from dataclasses import dataclass

from aws_cdk import ArnFormat, Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from duebell.config import Config
from duebell.domain.limits import FUNCTIONS
from duebell_stacks.bundle import LAMBDA_PYTHON
from duebell_stacks.hash_key import HashKey
from duebell_stacks.key import Key, log_group_name
from duebell_stacks.log_groups import log_group
from duebell_stacks.store import Store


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
        self,
        scope: Construct,
        id: str,
        shared: Shared,
        *,
        job: str,
        handler: str,
        description: str,
        reserved: int | None = None,
    ) -> None:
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
            description=description,
            runtime=lambda_.Runtime(f"python{LAMBDA_PYTHON}", lambda_.RuntimeFamily.PYTHON),
            architecture=lambda_.Architecture.ARM_64,
            code=shared.code,
            handler=f"duebell.handlers.{handler}.handle",
            memory_size=FUNCTIONS[handler].memory_mb,
            timeout=Duration.seconds(FUNCTIONS[handler].timeout_s),
            reserved_concurrent_executions=reserved,
            environment={"DUEBELL_TABLE": shared.store.table.table_name},
            role=role,
            log_group=logs,
        )
        self.job = job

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
