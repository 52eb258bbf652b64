"""The table: system of record and ledger."""

from typing import get_args

from aws_cdk import RemovalPolicy
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from constructs import Construct

from duebell.config.model import Config
from duebell.domain.record import Record
from duebell.table import Index, primary_key
from duebell_stacks.key import Key

INDEXES: tuple[Index, ...] = get_args(Index)
IMPORTING = ("PutItem", "PartiQLUpdate")  # the actions with which an import writes


class Store(Construct):
    def __init__(self, scope: Construct, id: str, *, key: Key, config: Config) -> None:
        super().__init__(scope, id)
        self._key = key
        self.table = dynamodb.Table(
            self,
            "Table",
            partition_key=_string("pk"),
            time_to_live_attribute="purge_at",
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            encryption=dynamodb.TableEncryption.CUSTOMER_MANAGED,
            encryption_key=key.kms,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True,
                recovery_period_in_days=config.retention.backups_days,
            ),
            stream=dynamodb.StreamViewType.NEW_AND_OLD_IMAGES if config.events.is_on else None,
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )
        for index in INDEXES:
            self.table.add_global_secondary_index(
                index_name=index,
                partition_key=_string(f"{index}_pk"),
                sort_key=_string(f"{index}_sk"),
                # An index lags, so a hit is only a hint and the item is read anyway.
                projection_type=dynamodb.ProjectionType.KEYS_ONLY,
            )

    def allow(self, grantee: iam.IGrantable, *actions: str, query: tuple[Index, ...] = ()) -> None:
        """Every user of the table may get items; anything more has to be named."""
        arn = self.table.table_arn
        iam.Grant.add_to_principal(
            grantee=grantee,
            actions=[f"dynamodb:{action}" for action in ("GetItem", "BatchGetItem", *actions)],
            resource_arns=[arn],
        )
        if query:
            iam.Grant.add_to_principal(
                grantee=grantee,
                actions=["dynamodb:Query"],
                resource_arns=[f"{arn}/index/{index}" for index in query],
            )
        self._key.allow(grantee, "Decrypt", via="dynamodb")  # writes need no more than this

    def allow_deleting(self, grantee: iam.IGrantable, kind: type[Record]) -> None:
        own_kind = {"dynamodb:LeadingKeys": [primary_key(kind, "*")]}
        iam.Grant.add_to_principal(
            grantee=grantee,
            actions=["dynamodb:DeleteItem"],
            resource_arns=[self.table.table_arn],
            conditions={"ForAllValues:StringLike": own_kind},
        )


def _string(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)
