"""When a provider is asked what became of an `unknown` reminder."""

import math
import re
import zlib

from duebell.domain.record import DAY_S
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import Reminder

# From its claim, a sender has 30 s to live. The rest is for a request that is held up on its way.
REQUEST_ENDS_S = 120
GIVE_UP_S = DAY_S
# The reminder came from a backup, which does not know what calls were made since.
RESTORED = "restored"


def call_to_look_up(reminder: Reminder) -> Notice | None:
    """Returns the call to ask the provider about. A shared message has one, on its leader."""
    return reminder.unknown_call if reminder.token and not was_restored(reminder) else None


def was_restored(reminder: Reminder) -> bool:
    return any(event.reason == RESTORED for event in reminder.history)


def next_lookup_at(reminder: Reminder) -> float:
    if not (call := call_to_look_up(reminder)):
        return math.inf
    at = max(call.at + REQUEST_ENDS_S, reminder.held_until)
    return at if at < call.at + GIVE_UP_S else math.inf


def lookup_after(call: Notice, at: float) -> float:
    """Returns the time of the next lookup. The gaps grow as the call gets older."""
    return at + max(REQUEST_ENDS_S, (at - call.at) / 4)


def text_checksum(text: str) -> int:
    """Covers only letters and digits, since a provider may straighten quotes. It is never 0."""
    return zlib.crc32(re.sub(r"\W", "", text).encode()) % 2**20 + 1
