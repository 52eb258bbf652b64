from duebell.domain.letter import Letter
from duebell.domain.reminder import Event, Reminder, State
from duebell.domain.reply import Outcome, Reply

NOW = 1_803_913_200.0  # 2027-03-01T15:00:00Z

ACCEPTED = Reply(Outcome.ACCEPTED, "http-200")
THROTTLED = Reply(Outcome.THROTTLED, "http-429")
UNAVAILABLE = Reply(Outcome.UNAVAILABLE, "no-connection")
BAD_ACCOUNT = Reply(Outcome.ACCOUNT_PROBLEM, "http-401")
REJECTED = Reply(Outcome.REJECTED, "http-422")
LOST = Reply(Outcome.UNKNOWN, "reply-lost")


def retry_after(seconds):
    return Reply(Outcome.THROTTLED, "http-429", seconds)


def reminder(id="r-1", **changes):
    fields = {
        "recipient": "p-1",
        "owner": "p-1",
        "channel": "sms",
        "template": "visit",
        "send_at": NOW,
        "due_at": NOW,
        "expires_at": NOW + 3600,
        "history": (Event(NOW, State.SCHEDULED, ""),),
    }
    return Reminder(id=id, **fields | changes)


def letter(**changes):
    fields = {
        "id": "r-1",
        "claim": "c-1",
        "recipient": "p-1",
        "channel": "sms",
        "template": "visit",
    }
    return Letter(**fields | {"deliver_by": NOW + 3600} | changes)
