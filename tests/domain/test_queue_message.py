import json

import pytest

from duebell.domain.reminders.queue_message import QueueMessage
from tests.support.builders import reminder


def test_a_message_holds_references_only():
    message = QueueMessage.about(reminder(token="m", data='{"room":"4"}'))
    assert set(json.loads(message.body)) >= {"id", "recipient", "template", "channel", "send_at"}
    assert "room" not in message.body
    assert QueueMessage.parse(message.body) == message


@pytest.mark.parametrize("body", ["", "hello", "[]", '{"id": "r-1"}', "[" * 100_000])
def test_anything_else_is_unreadable(body):
    assert QueueMessage.parse(body) is None
