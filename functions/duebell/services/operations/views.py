"""A reminder as people and programs are shown it."""

from dataclasses import dataclass
from typing import Self

from duebell.domain.record import utc
from duebell.domain.reminder import Reminder, State


@dataclass(frozen=True)
class ReminderView:
    id: str
    state: State
    reason: str
    attempts: int
    recipient: str
    channel: str
    template: str
    send_at: str
    expires_at: str
    source: str  # such as "appointment/a-9"
    history: list[dict[str, str]]

    @classmethod
    def of(cls, r: Reminder) -> Self:
        history = [{"at": utc(e.at), "state": e.state, "reason": e.reason} for e in r.history]
        what = r.recipient, r.channel, r.template, utc(r.send_at), utc(r.expires_at)
        return cls(r.id, r.state, r.reason, r.attempts, *what, r.source, history)
