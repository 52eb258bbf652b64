"""Appointments and series: the sources that reminders are planned from.

A source says which reminders it wants, in the same write that changes it, and a sender asks it
before every call. So a move or a cancellation holds at once, however many reminders there are.
Writing and withdrawing them follows, and is finished by upkeep if the import dies.
"""

import hashlib
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from duebell.domain.addresses import Channel
from duebell.domain.record import Maintained

SourceStatus = Literal["booked", "cancelled", "held"]  # held: its latest row could not be taken


@dataclass(frozen=True, kw_only=True)
class PlannedReminder:
    id: str
    step: str = ""
    channels: tuple[Channel, ...]
    template: str
    send_at: float
    expires_at: float


@dataclass(frozen=True, kw_only=True)
class Source(Maintained):
    CONTENT: ClassVar[tuple[str, ...]] = ("recipient", "start_at", "timezone")  # as imported

    status: SourceStatus = "cancelled"
    updated_at: float = 0
    vanished_at: float = 0  # when a snapshot lacked it: a guess, which any later export overrules
    # All empty for a cancellation of an id that was not seen before.
    recipient: str = ""
    recipient_key: str = ""
    start_at: float = 0
    timezone: str = ""
    data: str = field(default="{}", repr=False)

    revision: int = 0  # a reminder obeys only a later one than it has already seen
    planned: tuple[PlannedReminder, ...] = ()
    to_withdraw: tuple[str, ...] = ()  # still to be withdrawn

    def says_the_same_as(self, new: Self) -> bool:
        """Once it is over, its `data` has been dropped and no longer matters."""
        same_data = self.purge_at is not None or self.data == new.data
        return same_data and all(getattr(self, name) == getattr(new, name) for name in self.CONTENT)

    def has_planned(self, id: str) -> bool:
        return any(planned.id == id for planned in self.planned)

    def reminder_id(self, *what: object) -> str:
        """The same for the same visit and step, which is why nothing is ever planned twice."""
        digest = hashlib.sha256(repr((self.KIND, self.id, self.recipient, *what)).encode())
        return f"{self.id[:100]}.{digest.hexdigest()[:12]}"


@dataclass(frozen=True, kw_only=True)
class Appointment(Source):
    KIND = "appointment"
    CONTENT = (*Source.CONTENT, "location", "plan")

    location: str = ""
    plan: str = ""
    aliases: dict[str, str] = field(default_factory=dict)  # an edited step goes by its old id


@dataclass(frozen=True, kw_only=True)
class Series(Source):
    KIND = "series"
    CONTENT = (*Source.CONTENT, "channel", "template", "start", "rrule")

    channel: Channel = "sms"
    template: str = ""
    start: str = ""  # on the wall clock: `start_at` would lose a time that a clock change skips
    rrule: str = ""
    planned_until: float = 0


SOURCE_KINDS: dict[str, type[Source]] = {kind.KIND: kind for kind in (Appointment, Series)}
