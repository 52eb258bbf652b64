"""A queue message: a hint that a reminder deserves a look. It holds references only."""

from dataclasses import dataclass
from typing import Self

import msgspec

from duebell.domain.reminders.reminder import Reminder

FORMAT = 1


@dataclass(frozen=True)
class QueueMessage:
    id: str
    recipient: str
    template: str
    channel: str
    send_at: float
    token: str
    format: int = FORMAT

    @classmethod
    def about(cls, reminder: Reminder) -> Self:
        r = reminder
        return cls(r.id, r.recipient, r.template, r.channel, r.send_at, r.token)

    @classmethod
    def parse(cls, body: str) -> Self | None:
        try:
            message = msgspec.json.decode(body, type=cls)
        except (msgspec.DecodeError, RecursionError):
            return None
        return message if message.format <= FORMAT and 0 < len(message.id) <= 128 else None

    @property
    def body(self) -> str:
        return msgspec.json.encode(self).decode()
