"""The queue of events for the clinic's URL, its DLQ, and the function that posts them."""

from aws_cdk import Duration
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from duebell.domain.limits import POST_BATCH, POST_MAX_RECEIVES, POST_TIMEOUT_S, POSTERS
from duebell_stacks.channel import CONSUME, join_vpc
from duebell_stacks.function import Function, Shared
from duebell_stacks.operations import Operations


class Poster(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        shared: Shared,
        publisher: Function,
        operations: Operations,
    ) -> None:
        super().__init__(scope, id)
        self.dlq = sqs.Queue(
            self,
            "Dlq",
            retention_period=Duration.days(14),
            encryption_master_key=shared.key.kms,
            enforce_ssl=True,
        )
        self.queue = sqs.Queue(
            self,
            "Queue",
            # It outlasts the retries, and leaves the DLQ a week for a message that SQS moves there.
            retention_period=Duration.days(7),
            visibility_timeout=Duration.seconds(6 * POST_TIMEOUT_S),
            # This is for messages that crash the function, which dead-letters the others itself.
            dead_letter_queue=sqs.DeadLetterQueue(
                queue=self.dlq, max_receive_count=POST_MAX_RECEIVES
            ),
            encryption_master_key=shared.key.kms,
            enforce_ssl=True,
        )

        self.function = Function(self, "Function", shared, "post")
        if shared.config.vpc:  # An interface engine is often on a private network.
            join_vpc(self.function, shared.config.vpc)
        self.function.add_event_source_mapping(
            "Source",
            event_source_arn=self.queue.queue_arn,
            max_concurrency=POSTERS,
            batch_size=POST_BATCH,
            max_batching_window=Duration.seconds(0),
            report_batch_item_failures=True,
        )
        self.function.allow_secret(shared.config.events.secret or "")
        if shared.config.events.format == "hl7":  # A message says how its visit stands now.
            shared.store.allow(self.function)

        self._allow_queue(publisher, "SendMessage")
        self._allow_queue(self.function, *CONSUME)
        self._allow_dlq(self.function, "SendMessage")
        self._allow_queue(operations.act, "SendMessage")
        self._allow_dlq(operations.act, "ReceiveMessage", "DeleteMessage", "GetQueueAttributes")
        self._allow_queue(operations.read, "GetQueueAttributes")
        self._allow_dlq(operations.read, "GetQueueAttributes")

    def _allow_queue(self, user: Function, *actions: str) -> None:
        user.allow_queue(self.queue, "DUEBELL_EVENT_QUEUE", *actions)

    def _allow_dlq(self, user: Function, *actions: str) -> None:
        user.allow_queue(self.dlq, "DUEBELL_EVENT_DLQ", *actions)
