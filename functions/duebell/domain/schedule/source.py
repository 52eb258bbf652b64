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
from typing import ClassVar, Literal, Self
from zoneinfo import ZoneInfo

from duebell.domain.channels import REPLY_CHANNEL, Channel
from duebell.domain.copying import replace
from duebell.domain.patients.contacts import Choice, choices_in
from duebell.domain.record import DAY_S, Maintained, Record
from duebell.domain.reminders.notices import DESK, TIME_AND_SITE, Notice, Quote
from duebell.domain.reminders.reminder import Purpose
from duebell.domain.statements import Statements, without

_UNDATED_S = 7 * DAY_S  # a row with no readable day stays on the call list for this long

SourceStatus = Literal["booked", "cancelled", "arrived", "no-show"]
ATTENDANCE = ("arrived", "no-show")
DoubtReason = Literal["row-rejected", "no-patient", "left-export", "sources-disagree"]
Answer = Literal["confirmed", "rebook"]
CallOutcome = Literal["told", "confirmed", "left-message", "no-answer", "wrong-number"]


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

    @property
    def is_correction(self) -> bool:
        """Then it follows a change, and `VisitHistory.is_owed` says if the patient needs it."""
        return self.purpose not in ("step", "follow-up")


def clinician_words(name: str) -> list[str]:
    """They are the same however the name is capitalised and punctuated."""
    return re.findall(r"\w+", name.casefold())


@dataclass(frozen=True)
class Override:
    """Staff called it off. That holds until the record system moves or rebooks it."""

    at: float
    by_api: bool = False  # then the same caller's next PUT undoes it too
    # For a closure:
    template: str = ""
    clinician: str = field(default="", repr=False)  # if it is only this one's visits
    ignores_quiet_hours: bool = False
    is_disputed: bool = False  # the visit was moved, perhaps after this order

    def covers_clinician(self, name: str) -> bool:
        ours, theirs = clinician_words(self.clinician), clinician_words(name)
        return not ours or ours == theirs


@dataclass(frozen=True)
class Doubt:
    """Why the front desk has to look at a visit, whatever its patient has been told."""

    reason: DoubtReason
    # Where the unreadable row, or the other source, has it. Empty if that is not known.
    start_at: float = 0
    location: str = ""
    heard_at: float = 0  # of an unreadable row, since each one may hide another change

    @property
    def may_be_any_day(self) -> bool:
        return bool(self.heard_at and not self.start_at)

    @property
    def matters_until(self) -> float:
        return self.start_at or self.heard_at + _UNDATED_S


@dataclass(frozen=True)
class Response:
    """What the patient answered. It holds until the visit's time, site or patient changes."""

    answer: Answer
    at: float
    by: Literal[Channel, "desk", "record"]
    message_at: float = 0  # when the message that it answers went
    address_key: str = ""
    is_followed_up: bool = False  # the front desk has called since


@dataclass(frozen=True, kw_only=True)
class DeskCall:
    """The front desk rang the patient. What it said can become untrue, like any message."""

    at: float
    recipient_key: str
    quote: Quote | None  # None if nothing was said, or the visit was in doubt
    missed_step: str = ""  # the template that was read out to them
    was_listed: bool = True
    outcome: CallOutcome = "told"
    by: str = field(default="", repr=False)
    address_key: str = ""  # of the phone that it blocked, as a wrong number
    # The visit had these before the call, and has them again if the call is undone.
    response_before: Response | None = None
    checked_before: str = ""
    exempt_before: tuple[str, ...] = ()  # The blocked phone's Consent had this.

    @property
    def has_told(self) -> bool:
        return self.outcome in ("told", "confirmed")

    @property
    def notice(self) -> Notice:
        """A message that was left is like a text without a receipt: they may have heard it."""
        notice = Notice("", self.at, REPLY_CHANNEL, DESK, quote=self.quote)
        return notice._replace(outcome="delivered" if self.has_told else "sent")


@dataclass(frozen=True, kw_only=True)
class Source(Maintained):
    # A change of these is a move. The rest of what a record says is a detail.
    SLOT: ClassVar[tuple[str, ...]] = ("recipient", "start_at")
    DETAILS: ClassVar[tuple[str, ...]] = ("timezone",)

    statements: Statements = field(default=(), repr=False)  # all that the record system has said
    message_ids: tuple[str, ...] = ()

    # What the statements come to. Intake works it out again with each one, so no reader has to.
    status: SourceStatus = "cancelled"
    recipient: str = ""
    recipient_key: str = ""
    start_at: float = 0
    timezone: str = ""
    data: str = field(default="{}", repr=False)
    doubt: Doubt | None = None
    updated_at: float = 0  # only to be shown

    override: Override | None = None

    revision: int = 0  # a reminder obeys only a later one than it has already seen
    planned: tuple[PlannedReminder, ...] = ()
    to_withdraw: tuple[str, ...] = ()
    first_recipient: str = ""  # before a merge of two patients, which must not change any id

    @property
    def state(self) -> Literal["booked", "cancelled", "held"]:
        if self.hold and not self.override:
            return "held"
        is_on = self.status == "booked" and not (self.override or self.has_left_export)
        return "booked" if is_on else "cancelled"

    @property
    def hold(self) -> Doubt | None:
        """No reminder goes while something that it needs is missing, or could not be read."""
        is_held = self.doubt and self.doubt.reason in ("row-rejected", "no-patient")
        return self.doubt if is_held else None

    @property
    def has_left_export(self) -> bool:
        return bool(self.doubt and self.doubt.reason == "left-export")

    @property
    def matters_until(self) -> float:
        return max(self.start_at, self.doubt.matters_until if self.doubt else 0)

    def has_slot_of(self, other: "Source") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in self.SLOT)

    def says_the_same_as(self, other: "Source") -> bool:
        names = (*self.SLOT, *self.DETAILS, "data", "status", "doubt")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def without_data(self) -> Self:
        """Template data can say much about a patient, so it goes as soon as it has served."""
        kept = without(self.statements, lambda _, name: name.partition(".")[0] == "data")
        return replace(self, data="{}", statements=kept)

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
    DETAILS = (*Source.DETAILS, "plan", "type", "clinician", "routing")
    DETAILS += ("is_confirmed", "is_outcome_read")

    location: str = ""
    plan: str = ""  # empty until it has been booked, with a patient and a time
    type: str = field(default="", repr=False)
    clinician: str = field(default="", repr=False)
    # The addresses that its own record chose, as `contacts.as_text` writes them.
    contacts: str = ""
    confidential_plan: str = ""  # If any record has given it one, it stays confidential.
    is_confirmed: bool = False  # The record system's status says so.
    # A row that was read only in part may have given the visit to another patient or site.
    is_outcome_read: bool = False
    first_seen_at: float = 0  # Its first import arrived then. It is 0 if the visit was old by then.
    is_new_booking: bool = False  # That import was no load of an existing schedule.
    booked_as: Quote | None = None  # This is its first time, site and plan, once one has changed.
    aliases: dict[str, str] = field(default_factory=dict)  # an edited step goes by its old id
    missed_steps: tuple[str, ...] = ()  # the templates of those that it was booked too late for
    earlier: tuple[str, ...] = ()  # reminders that are no longer planned, but may have gone
    response: Response | None = None
    disowned: Response | None = None  # from a phone that then wrote "wrong number"
    reopened_at: float = 0  # A reply of this time may have taken back any earlier confirmation.
    hl7_ids: tuple[str, ...] = ()  # A message back to the feed names the visit as the feed did.
    write_back_at: float = 0  # It last came to have news for the record system at this time.
    calls: tuple[DeskCall, ...] = ()
    checked: str = ""  # the `doubt` of its standing that the front desk has looked into
    to_recount: tuple[float, ...] = ()  # starts under which the report may have counted it
    assumed_site: str = ""  # where a patient was sent by a message whose notice has no place

    @property
    def is_called_off(self) -> bool:
        """Unlike one that is held, or has only left the export, it is known to be cancelled."""
        return bool(self.override or (self.status == "cancelled" and not self.hold))

    @property
    def site(self) -> str:
        """Its location, or else the one that its unreadable row gives."""
        return self.location or (self.doubt.location if self.doubt else "")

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
        slot = self.start_at, self.timezone, self.location
        return Quote(*slot, tuple(sorted(facts.items())), self.is_called_off, self.plan)

    @property
    def routing(self) -> tuple[tuple[Choice, ...], str]:
        """All about the visit, beside its plan, that decides where its messages go."""
        return choices_in(self.contacts), self.confidential_plan

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")

    @property
    def steps(self) -> tuple[PlannedReminder, ...]:
        return tuple(each for each in self.planned if each.purpose == "step")

    @property
    def corrections(self) -> tuple[PlannedReminder, ...]:
        return tuple(each for each in self.planned if each.is_correction)

    def correction(self, purpose: Purpose) -> PlannedReminder | None:
        return next((each for each in self.planned if each.purpose == purpose), None)

    @property
    def checksum(self) -> int:
        """It changes with anything that the front desk would have to look at again."""
        doubt = self.doubt and (
            self.doubt.reason,
            int(self.doubt.start_at),
            int(self.doubt.heard_at),
        )
        return zlib.crc32(repr((self.recipient, self.quote, doubt)).encode())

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
    sites: tuple[str, ...] = ()  # on whose lists it may be; empty if that may be any


SOURCE_KINDS: dict[str, type[Source]] = {kind.KIND: kind for kind in (Appointment, Series)}
