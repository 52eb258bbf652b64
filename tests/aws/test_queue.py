import uuid

import pytest

from duebell.aws.queue import NotEnqueued, SqsQueue


@pytest.fixture
def sqs(aws):
    client = aws("sqs")
    return client, SqsQueue(client, client.create_queue(QueueName=uuid.uuid4().hex)["QueueUrl"])


def test_a_message_goes_round(sqs):
    _, queue = sqs
    queue.send([("now", 0), ("later", 600)])
    (first,) = queue.receive(10)
    assert queue.depth() == (1, 1)
    queue.return_to_queue(first, 0)
    (second,) = queue.receive(10)
    assert (second.body, second.receives) == ("now", 2)
    queue.delete(second)
    assert queue.depth() == (0, 1)


def test_a_failed_entry_in_a_200_is_sent_again_and_then_raised(sqs):
    client, queue = sqs

    def fail_one(parsed, **_):
        parsed["Failed"] = [{"Id": "1", "Code": "InternalError"}]

    client.meta.events.register("after-call.sqs.SendMessageBatch", fail_one)
    with pytest.raises(NotEnqueued):
        queue.send([("taken", 0), ("refused", 0)])
    assert sorted(e.body for e in queue.receive(10)) == ["refused"] * 3 + ["taken"]
