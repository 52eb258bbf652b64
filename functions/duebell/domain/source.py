"""Appointments and series: the sources that reminders are planned from.

A source says which reminders it wants, in the same write that changes it, and a sender asks it
before every call. So a move or a cancellation holds at once, however many reminders there are.
Writing and withdrawing them follows, and is finished by upkeep if the import dies.
"""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

from duebell.domain.channel import Channel
from duebell.domain.chore import Chore
from duebell.domain.record import IndexKeys

CALENDAR = "appointments"  # their partition of the `calendar` index

Status = Literal["booked", "cancelled", "held"]  # held: its latest row could not be taken


@dataclass(frozen=True, kw_only=True)
class Wanted:
    id: str
    step: str = ""
    channels: tuple[Channel, ...]
    template: str
    send_at: float
    expires_at: float


@dataclass(frozen=True, kw_only=True)
class Source(Chore):
    status: Status = "cancelled"
    updated_at: float = 0
    vanished_at: float = 0  # when a snapshot lacked it: a guess, which any later export overrules
    # All empty for a cancellation of an id that was not seen before.
    recipient: str = ""
    owner: str = ""
    start_at: float = 0
    timezone: str = ""
    data: str = field(default="{}", repr=False)

    fingerprint: str = ""  # a keyed hash of all that its record said, which outlives `data`

    revision: int = 0  # a reminder obeys only a later one than it has already seen
    wanted: tuple[Wanted, ...] = ()
    unwanted: tuple[str, ...] = ()  # still to be withdrawn

    def wants(self, id: str) -> bool:
        return any(wanted.id == id for wanted in self.wanted)

    def reminder_id(self, *what: object) -> str:
        """The same for the same visit and step, which is why nothing is ever planned twice."""
        digest = hashlib.sha256(repr((self.KIND, self.id, self.recipient, *what)).encode())
        return f"{self.id[:100]}.{digest.hexdigest()[:12]}"

    def index_keys(self) -> IndexKeys:
        keys = super().index_keys()
        if self.owner:
            keys["owner"] = self.owned_by(self.owner)
        return keys


@dataclass(frozen=True, kw_only=True)
class Appointment(Source):
    KIND = "appointment"

    location: str = ""
    plan: str = ""
    aliases: dict[str, str] = field(default_factory=dict)  # an edited step goes by its old id

    def index_keys(self) -> IndexKeys:
        keys = super().index_keys()
        if self.status != "cancelled" and self.start_at:
            keys["calendar"] = (CALENDAR, f"{int(self.start_at):010d}/{self.location}/{self.id}")
        return keys


@dataclass(frozen=True, kw_only=True)
class Series(Source):
    KIND = "series"

    channel: Channel = "sms"
    template: str = ""
    start: str = ""  # on the wall clock: `start_at` would lose a time that a clock change skips
    rrule: str = ""
    planned_until: float = 0


SOURCES: dict[str, type[Source]] = {kind.KIND: kind for kind in (Appointment, Series)}
