"""The function that turns the table's stream into events for the clinic's own systems."""

from aws_cdk import Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from duebell.domain.reminders.reminder import Reminder
from duebell.publishing.events import HEARTBEAT_KEY, WATCHED_KINDS, WATCHED_STATES
from duebell.table import primary_key
from duebell_stacks.function import Function, Shared


class Publisher(Construct):
    def __init__(self, scope: Construct, id: str, *, shared: Shared) -> None:
        super().__init__(scope, id)
        self.function = Function(self, "Function", shared, "publish")
        self.bus_arn = bus = shared.config.events.bus
        if bus and not bus.startswith("arn:"):
            self.bus_arn = Stack.of(self).format_arn(service="events", resource=f"event-bus/{bus}")
        stream_arn = shared.store.table.table_stream_arn or ""

        shared.store.allow(self.function, query=("owner",))
        if self.bus_arn:
            self._allow("events:PutEvents", on=self.bus_arn)
        reads = ("DescribeStream", "GetRecords", "GetShardIterator")
        self._allow(*(f"dynamodb:{action}" for action in reads), on=stream_arn)
        self._allow("dynamodb:ListStreams", on="*")  # it takes no resource

        kinds = [{"prefix": primary_key(kind, "")} for kind in WATCHED_KINDS]
        ended = {
            "Keys": {"pk": {"S": [{"prefix": primary_key(Reminder, "")}]}},
            "NewImage": {"state": {"S": [state.value for state in WATCHED_STATES]}},
        }
        # With no limit on retries, a change is tried until it leaves the stream, a day later.
        self.function.add_event_source_mapping(
            "Source",
            event_source_arn=stream_arn,
            starting_position=lambda_.StartingPosition.TRIM_HORIZON,
            batch_size=100,
            max_batching_window=Duration.seconds(1),
            bisect_batch_on_error=True,
            filters=[
                lambda_.FilterCriteria.filter({"dynamodb": each})
                for each in ({"Keys": {"pk": {"S": [*kinds, HEARTBEAT_KEY]}}}, ended)
            ],
        )

    def _allow(self, *actions: str, on: str) -> None:
        iam.Grant.add_to_principal(grantee=self.function, actions=list(actions), resource_arns=[on])
