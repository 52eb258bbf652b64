"""A text that somebody at the desk wrote to a phone."""

from dataclasses import dataclass, field

from duebell.domain.record import Record
from duebell.domain.reminders.reminder import ANSWER_PREFIX
from duebell.domain.staff import Audience

MAX_CHARACTERS = 600


@dataclass(frozen=True, kw_only=True)
class StaffText(Record):
    """Its words are stored here alone, and so are kept only as long as a reply is."""

    KIND = "staff-text"

    at: float  # It may go from this time on.
    phone_key: str
    text: str = field(repr=False)
    by: str = field(repr=False)
    # It may be about anybody who has the phone, so it goes when one of them is erased.
    recipient_keys: tuple[str, ...]
    shown_to: tuple[Audience, ...] = ()  # Empty means everybody.

    @property
    def reminder_id(self) -> str:
        return f"{ANSWER_PREFIX}{self.id}"
