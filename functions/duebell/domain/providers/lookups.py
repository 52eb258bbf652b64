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
RESTORED = "restored"  # from a backup, which does not know what calls were made since


def call_to_look_up(reminder: Reminder) -> Notice | None:
    """None for one that rode in another's message, which is asked about instead."""
    return reminder.unknown_call if reminder.token and not was_restored(reminder) else None


def was_restored(reminder: Reminder) -> bool:
    return any(event.reason == RESTORED for event in reminder.history)


def next_lookup_at(reminder: Reminder) -> float:
    if not (call := call_to_look_up(reminder)):
        return math.inf
    at = max(call.at + REQUEST_ENDS_S, reminder.held_until)
    return at if at < call.at + GIVE_UP_S else math.inf


def lookup_after(call: Notice, at: float) -> float:
    """Each comes a little later than the last."""
    return at + max(REQUEST_ENDS_S, (at - call.at) / 4)


def text_checksum(text: str) -> int:
    """Of its letters and digits, since a provider may straighten quotes. Never 0."""
    return zlib.crc32(re.sub(r"\W", "", text).encode()) % 2**20 + 1
