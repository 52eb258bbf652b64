"""Keeps reminders from a phone whose reply was not understood, until somebody has read it."""

from duebell.domain.patients.consent import UNREAD_REPLY, Consent
from duebell.domain.reminders.reminder import Reminder
from duebell.sending.blocked import Blocked, Wait

# Handling the reply releases the reminder. This look only finds that the patient has a new phone.
_LOOK_AGAIN_S = 3600


def check_hold(reminder: Reminder, consent: Consent | None, now: float) -> Blocked | None:
    """An answer passes: it is from a person, or tells the writer how to reach one."""
    if not (consent and consent.is_held) or reminder.is_answer:
        return None
    return Wait(now + _LOOK_AGAIN_S, UNREAD_REPLY)
