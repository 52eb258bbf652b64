from duebell.domain.providers.provider import OutboundMessage, Outcome, SendResult
from duebell.domain.reminders.reminder import Event, Reminder, State

NOW = 1_803_913_200.0  # 2027-03-01T15:00:00Z

ACCEPTED = SendResult(Outcome.ACCEPTED, "http-200")
THROTTLED = SendResult(Outcome.THROTTLED, "http-429")
UNAVAILABLE = SendResult(Outcome.UNAVAILABLE, "no-connection")
BAD_ACCOUNT = SendResult(Outcome.ACCOUNT_PROBLEM, "http-401")
REJECTED = SendResult(Outcome.REJECTED, "http-422")
LOST = SendResult(Outcome.UNKNOWN, "reply-lost")


def retry_after(seconds):
    return SendResult(Outcome.THROTTLED, "http-429", seconds)


def reminder(id="r-1", **changes):
    fields = {
        "recipient": "p-1",
        "recipient_key": "p-1",
        "channel": "sms",
        "template": "visit",
        "send_at": NOW,
        "due_at": NOW,
        "expires_at": NOW + 3600,
        "history": (Event(NOW, State.SCHEDULED, ""),),
    }
    return Reminder(id=id, **fields | changes)


def message(**changes):
    fields = {
        "id": "r-1",
        "claim": "c-1",
        "recipient": "p-1",
        "channel": "sms",
        "template": "visit",
    }
    return OutboundMessage(**fields | {"deliver_by": NOW + 3600} | changes)
