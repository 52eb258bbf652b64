"""Which ended reminders the person on call is shown, and on which channel's card."""

from typing import Literal, NamedTuple

from duebell.domain.reminders.reminder import (
    ADDRESS_CAP,
    NO_ADDRESS,
    NO_PRIVATE_ADDRESS,
    Reminder,
    State,
)

# An unreachable patient has no address, or one that takes nothing. Some are found every day.
MissKind = Literal["expired", "failed", "unreachable"]


class Miss(NamedTuple):
    channel: str
    kind: MissKind
    code: str


def miss_of(reminder: Reminder) -> Miss | None:
    """A refusal counts against its own channel, even if a fallback then had nowhere to send."""
    state, channel = reminder.state, reminder.channel
    if reminder.work_list or reminder.drill or reminder.is_answer:
        return None
    if state is State.EXPIRED:
        return Miss(channel, "expired", reminder.reason)
    refusal = next(reversed(reminder.refusals), None)
    if refusal and not (state is State.SUPPRESSED and refusal.channel == channel):
        was_capped = reminder.carrier_cap and reminder.carrier_cap.code == refusal.code
        is_address = refusal.outcome == "undelivered" and not was_capped
        return Miss(refusal.channel, "unreachable" if is_address else "failed", refusal.code)
    # Any other suppression is somebody's wish.
    if state is not State.FAILED and reminder.reason != ADDRESS_CAP:
        return None
    is_address = reminder.reason in (NO_ADDRESS, NO_PRIVATE_ADDRESS)
    return Miss(channel, "unreachable" if is_address else "failed", reminder.reason)
