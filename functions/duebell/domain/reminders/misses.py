"""Which ended reminders the person on call is shown, and on which channel's card."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from duebell.domain.reminders.reminder import (
    ADDRESS_CAP,
    NO_ADDRESS,
    NO_PRIVATE_ADDRESS,
    QUIET_HOURS,
    REPLANNED,
    REVIVED,
    TOO_LATE_TO_CALL,
    UNWRITABLE,
    Reminder,
    State,
)

# An unreachable patient has no address, or one that takes nothing. Some are found every day.
MissKind = Literal["expired", "failed", "unreachable"]

# For these reasons duebell itself withholds a message that the patient wants.
_WITHHELD = (ADDRESS_CAP, UNWRITABLE, QUIET_HOURS, TOO_LATE_TO_CALL)


class Miss(NamedTuple):
    channel: str
    kind: MissKind
    code: str


def miss_of(reminder: Reminder) -> Miss | None:
    """A failure counts against its own channel, even if a fallback then had nowhere to send."""
    state, channel = reminder.state, reminder.channel
    if reminder.drill or reminder.is_answer:
        return None
    if state is State.EXPIRED:
        return Miss(channel, "expired", reminder.reason)
    if state not in (State.FAILED, State.UNDELIVERED, State.SUPPRESSED):
        return None
    withheld = next(
        (Miss(c, "failed", why) for c, why in _endings(reminder) if why in _WITHHELD), None
    )
    refusal = next(reversed(reminder.refusals), None)
    if refusal and not (state is State.SUPPRESSED and refusal.channel == channel):
        was_capped = reminder.carrier_cap and reminder.carrier_cap.code == refusal.code
        if refusal.outcome == "failed" or was_capped:
            return Miss(refusal.channel, "failed", refusal.code)
        return withheld or Miss(refusal.channel, "unreachable", refusal.code)
    if withheld:
        return withheld
    if state is State.SUPPRESSED:  # That was somebody's wish.
        return None
    is_address = state is State.UNDELIVERED or reminder.reason in (NO_ADDRESS, NO_PRIVATE_ADDRESS)
    return Miss(channel, "unreachable" if is_address else "failed", reminder.reason)


def _endings(reminder: Reminder) -> Iterator[tuple[str, str]]:
    """Each channel that it has tried, the latest first, and why that came to nothing."""
    yield reminder.channel, reminder.reason
    for event in reversed(reminder.history):
        if event.reason in (REVIVED, REPLANNED):  # What came before was another try altogether.
            return
        channel, is_fallback, reason = event.reason.partition(":")
        if is_fallback:
            yield channel, reason
