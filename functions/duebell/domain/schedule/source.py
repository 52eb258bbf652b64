"""Appointments and series: the sources that reminders are planned from.

A source says which reminders it wants, in the same write that changes it, and a sender asks it
before every call. So a move or a cancellation holds at once, however many reminders there are.
Writing and withdrawing them follows, and is finished by upkeep if the import dies.
"""

import hashlib
import json
import re
import zlib
from dataclasses import dataclass, field
from typing import ClassVar, Literal
from zoneinfo import ZoneInfo

from duebell.domain.patients.addresses import Channel
from duebell.domain.record import DAY_S, Maintained, Record
from duebell.domain.reminders.notices import DESK, TIME_AND_SITE, Notice, Quote
from duebell.domain.schedule.exports import Version, short_hash
from duebell.domain.schedule.feeds import FeedHistory

_UNDATED_S = 7 * DAY_S  # a row with no readable day stays on the call list for this long

SourceStatus = Literal["booked", "cancelled", "arrived", "no-show"]
ATTENDANCE = ("arrived", "no-show")
Answer = Literal["confirmed", "rebook"]
# Anything but a step is a correction. `VisitHistory.is_owed` says whether the patient needs it.
Purpose = Literal["step", "moved", "repeat", "cancelled", "closed"]


@dataclass(frozen=True, kw_only=True)
class PlannedReminder:
    id: str
    step: str = ""
    channels: tuple[Channel, ...]
    template: str
    send_at: float
    expires_at: float
    purpose: Purpose = "step"
    catch_up: bool = True
    is_late: bool = False  # its own time had passed when it was planned
    ignores_quiet_hours: bool = False
    unless_confirmed: bool = False
    merges_at: float | None = None  # from then on, the next step is near enough to speak for both


@dataclass(frozen=True)
class Override:
    """Staff called it off. That holds until the record system moves or rebooks it."""

    at: float
    by_api: bool = False  # then the same caller's next PUT undoes it too
    # For a closure:
    template: str = ""
    clinician: str = field(default="", repr=False)  # if it is only this one's visits
    ignores_quiet_hours: bool = False

    def covers_clinician(self, name: str) -> bool:
        ours, theirs = (re.findall(r"\w+", each.casefold()) for each in (self.clinician, name))
        return not ours or ours == theirs


@dataclass(frozen=True)
class Hold:
    """Its latest row could not be read, and may have been a move or a cancellation."""

    version: Version
    start_at: float = 0  # in that row; 0 if that could not be read either
    awaits_patient: bool = False  # the row is sound, but names a patient who has not come yet
    slot_hash: str = ""  # if the row lacks only its template's data, which a file may bring

    @property
    def reason(self) -> Literal["row-rejected", "no-patient"]:
        return "no-patient" if self.awaits_patient else "row-rejected"

    @property
    def matters_until(self) -> float:
        return self.start_at or self.version.as_of + _UNDATED_S


@dataclass(frozen=True)
class Response:
    """What the patient answered. It holds until the visit's time, site or patient changes."""

    answer: Answer
    at: float
    by: Literal["sms", "email", "desk"]
    message_at: float = 0  # when the message that it answers went
    address_key: str = ""
    is_followed_up: bool = False  # the front desk has called since


@dataclass(frozen=True, kw_only=True)
class DeskCall:
    """The front desk told the patient this. It can become untrue, like any message."""

    at: float
    recipient_key: str
    quote: Quote | None  # None while the visit was in doubt
    missed_step: str = ""  # the template that was read out to them
    was_listed: bool = True

    @property
    def notice(self) -> Notice:
        return Notice("", self.at, "sms", DESK, quote=self.quote, outcome="delivered")


@dataclass(frozen=True, kw_only=True)
class Source(Maintained):
    # A change of these is a move. The rest of what a record says is a detail.
    SLOT: ClassVar[tuple[str, ...]] = ("recipient", "start_at")
    DETAILS: ClassVar[tuple[str, ...]] = ("timezone",)

    # What the record system says. All empty for a cancellation of an id that was not seen before.
    status: SourceStatus = "cancelled"
    version: Version = Version()  # its `changed_at` is the record's own `updated_at`
    recipient: str = ""
    recipient_key: str = ""
    start_at: float = 0
    timezone: str = ""
    data: str = field(default="{}", repr=False)
    feed: FeedHistory | None = None

    # What stops its reminders although it is booked.
    override: Override | None = None
    hold: Hold | None = None
    vanished_at: float = 0  # when a snapshot lacked it: a guess, which a later export overrules

    revision: int = 0  # a reminder obeys only a later one than it has already seen
    planned: tuple[PlannedReminder, ...] = ()
    to_withdraw: tuple[str, ...] = ()
    first_recipient: str = ""  # before a merge of two patients, which must not change any id

    @property
    def state(self) -> Literal["booked", "cancelled", "held"]:
        if self.hold and not self.override:
            return "held"
        is_on = self.status == "booked" and not (self.override or self.vanished_at)
        return "booked" if is_on else "cancelled"

    @property
    def updated_at(self) -> float:
        return self.version.at

    @property
    def slot_hash(self) -> str:
        """Equal for two with the same patient, time and site, or that are over in the same way."""
        parts = f"{self.start_at:.0f}", self.recipient, getattr(self, "location", "")
        return short_hash(*parts) if self.status == "booked" else self.status

    @property
    def hashes(self) -> list[str]:
        """Of its slot, and of that with its details: a feed may change either."""
        details = (getattr(self, name) for name in (*self.DETAILS, "data"))
        return [self.slot_hash, short_hash(self.slot_hash, *details)]

    def has_slot_of(self, other: "Source") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in self.SLOT)

    def says_the_same_as(self, new: "Source") -> bool:
        """Once it is over, its `data` has been dropped and no longer matters."""
        same_data = self.purge_at is not None or self.data == new.data
        same_details = all(getattr(self, name) == getattr(new, name) for name in self.DETAILS)
        return same_data and same_details and self.has_slot_of(new)

    def planned_as(self, id: str) -> PlannedReminder | None:
        return next((planned for planned in self.planned if planned.id == id), None)

    def reminder_id(self, *what: object) -> str:
        """The same for the same visit and step, which is why nothing is ever planned twice."""
        whose = self.first_recipient or self.recipient
        digest = hashlib.sha256(repr((self.KIND, self.id, whose, *what)).encode())
        return f"{self.id[:100]}.{digest.hexdigest()[:12]}"


@dataclass(frozen=True, kw_only=True)
class Appointment(Source):
    KIND = "appointment"
    SLOT = (*Source.SLOT, "location")
    DETAILS = (*Source.DETAILS, "plan", "type", "clinician")

    location: str = ""
    plan: str = ""  # empty until a row of it has been read whole
    type: str = field(default="", repr=False)
    clinician: str = field(default="", repr=False)
    aliases: dict[str, str] = field(default_factory=dict)  # an edited step goes by its old id
    missed_steps: tuple[str, ...] = ()  # the templates of those that it was booked too late for
    earlier: tuple[str, ...] = ()  # reminders that are no longer planned, but may have gone
    response: Response | None = None
    disowned: Response | None = None  # from a phone that then wrote "wrong number"
    calls: tuple[DeskCall, ...] = ()
    checked: str = ""  # the `doubt` of its standing that the front desk has looked into
    to_recount: tuple[float, ...] = ()  # starts under which the report may have counted it
    # Format 1 kept neither `earlier`, nor the site that a message quoted.
    knows_earlier: bool = True
    site_in_format_1: str = ""

    @property
    def is_called_off(self) -> bool:
        """Unlike one that is held, or has only left the export, it is known to be cancelled."""
        return bool(self.override or (self.status == "cancelled" and not self.hold))

    @property
    def is_closed(self) -> bool:
        return bool(self.override and self.override.template)

    @property
    def quote(self) -> Quote:
        """What a true message says of it."""
        details = {"type": self.type, "clinician": self.clinician} | json.loads(self.data)
        facts = {
            name: zlib.crc32(repr((self.id, str(value).casefold().split())).encode()) % 2**20
            for name, value in details.items()
            if value not in (None, "")
        } | dict.fromkeys(TIME_AND_SITE, 0)
        where = self.timezone, self.location
        return Quote(self.start_at, *where, tuple(sorted(facts.items())), self.is_called_off)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")

    @property
    def steps(self) -> tuple[PlannedReminder, ...]:
        return tuple(each for each in self.planned if each.purpose == "step")

    @property
    def corrections(self) -> tuple[PlannedReminder, ...]:
        return tuple(each for each in self.planned if each.purpose != "step")

    @property
    def checksum(self) -> int:
        """Of all that the front desk goes by."""
        return zlib.crc32(repr((self.recipient, self.quote, self.hold, self.vanished_at)).encode())

    def is_counted(self, now: float) -> bool:
        """By the report, once it has begun. A row that was never read whole may be no visit."""
        has_begun = self.plan and self.state != "cancelled" and self.start_at <= now
        return bool(self.start_at and (has_begun or self.status in ATTENDANCE))

    @property
    def reminder_ids(self) -> tuple[str, ...]:
        return (*self.earlier, *(each.id for each in self.planned))


@dataclass(frozen=True, kw_only=True)
class Series(Source):
    KIND = "series"
    SLOT = (*Source.SLOT, "channel", "template", "start", "rrule")

    channel: Channel = "sms"
    template: str = ""
    start: str = ""  # on the wall clock: `start_at` would lose a time that a clock change skips
    rrule: str = ""
    planned_until: float = 0


@dataclass(frozen=True, kw_only=True)
class Listing(Record):
    """Has the call list look at a visit on a day on which the calendar does not show it."""

    KIND = "listing"

    at: float  # 0: on any day
    visit: str
    recipient_key: str


SOURCE_KINDS: dict[str, type[Source]] = {kind.KIND: kind for kind in (Appointment, Series)}
