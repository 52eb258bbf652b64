"""A Queue, on SQS."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from duebell.domain.limits import TICK_TIMEOUT_S
from duebell.ports import Depth, QueueDelivery

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

_SEND_TRIES = 3


class NotEnqueued(Exception):
    """SQS kept refusing part of a batch."""


def deliveries_in(event: Mapping[str, Any]) -> list[QueueDelivery]:
    """Reads the batch that an event source hands to a function."""
    return [
        QueueDelivery(
            record["messageId"],
            record["receiptHandle"],
            record["body"],
            int(record["attributes"]["ApproximateReceiveCount"]),
            int(record["attributes"]["SentTimestamp"]) / 1000,
        )
        for record in event["Records"]
    ]


def batch_failures(ids: Iterable[str]) -> dict[str, Any]:
    """The event source deletes every message of the batch but these."""
    return {"batchItemFailures": [{"itemIdentifier": id} for id in sorted(ids)]}


class SqsQueue:
    def __init__(self, client: "SQSClient", url: str) -> None:
        self._client, self._url = client, url

    def send(self, bodies_and_delays_s: Sequence[tuple[str, int]]) -> None:
        entries: list[Any] = [
            {"Id": str(n), "MessageBody": body, "DelaySeconds": delay_s}
            for n, (body, delay_s) in enumerate(bodies_and_delays_s)
        ]
        for _ in range(_SEND_TRIES):  # a 200 can still hold failures
            reply = self._client.send_message_batch(QueueUrl=self._url, Entries=entries)
            failed = {failure["Id"]: failure["Code"] for failure in reply.get("Failed", [])}
            if not (entries := [entry for entry in entries if entry["Id"] in failed]):
                return
        raise NotEnqueued(*set(failed.values()))

    def receive(self, limit: int) -> list[QueueDelivery]:
        reply = self._client.receive_message(
            QueueUrl=self._url,
            MaxNumberOfMessages=limit,
            WaitTimeSeconds=2,  # a short poll can be falsely empty
            VisibilityTimeout=TICK_TIMEOUT_S,
            MessageSystemAttributeNames=["ApproximateReceiveCount"],
        )
        return [
            QueueDelivery(
                message["MessageId"],
                message["ReceiptHandle"],
                message["Body"],
                int(message["Attributes"]["ApproximateReceiveCount"]),
            )
            for message in reply.get("Messages", [])
        ]

    def delete(self, delivery: QueueDelivery) -> None:
        self._client.delete_message(QueueUrl=self._url, ReceiptHandle=delivery.handle)

    def return_to_queue(self, delivery: QueueDelivery, delay_s: int) -> None:
        self._client.change_message_visibility(
            QueueUrl=self._url, ReceiptHandle=delivery.handle, VisibilityTimeout=delay_s
        )

    def depth(self) -> Depth:
        counts = self._client.get_queue_attributes(QueueUrl=self._url, AttributeNames=["All"])[
            "Attributes"
        ]
        return Depth(
            int(counts["ApproximateNumberOfMessages"])
            + int(counts["ApproximateNumberOfMessagesNotVisible"]),
            int(counts["ApproximateNumberOfMessagesDelayed"]),
        )
