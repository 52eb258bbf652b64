"""A reminder as it is stored. `transitions` holds every way in which it changes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from duebell.domain.channels import Channel
from duebell.domain.providers.carrier_caps import CarrierCap
from duebell.domain.record import Maintained
from duebell.domain.reminders.notices import Notice


class State(StrEnum):
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    SENDING = "sending"
    DEAD = "dead"
    UNKNOWN = "unknown"
    SENT = "sent"
    DELIVERED = "delivered"
    UNDELIVERED = "undelivered"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    SUPPRESSED = "suppressed"


ACCEPTED_STATES = (State.SENT, State.DELIVERED, State.UNDELIVERED)  # the provider took it


class WorkList(StrEnum):
    """Where an unfinished reminder is listed."""

    OPEN = "open"
    DEAD = "dead"
    UNKNOWN = "unknown"


WORK_LISTS = {
    State.SCHEDULED: WorkList.OPEN,
    State.QUEUED: WorkList.OPEN,
    State.SENDING: WorkList.OPEN,
    State.DEAD: WorkList.DEAD,
    State.UNKNOWN: WorkList.UNKNOWN,
}

Purpose = Literal["step", "follow-up", "booked", "moved", "repeat", "cancelled", "closed"]

ANSWER_PREFIX = "answer:"  # begins the id of an answer to a patient's text
STAFF_PREFIX = "staff-"  # follows it, if the answer is the desk's and not an automatic one
UNWRITABLE = "template"  # why a reminder fails when its text cannot be rendered
NO_ADDRESS, NO_PRIVATE_ADDRESS = "no-address", "no-private-address"
CALL_LIMIT, TOO_LATE_TO_CALL = "call-limit", "too-late-to-call"
ADDRESS_CAP, QUIET_HOURS = "address-daily-limit", "quiet-hours"
REVIVED, REPLANNED = "revived", "replanned"  # An import has given the reminder a fresh start.


class Event(NamedTuple):
    at: float
    state: State
    reason: str


@dataclass(frozen=True, kw_only=True)
class Reminder(Maintained):
    """One message that is to go to one recipient.

    A finished reminder may keep its `data` in case it has to go again. Upkeep drops that data at
    `next_check_at`.
    """

    KIND = "reminder"

    recipient: str
    recipient_key: str
    channel: Channel
    template: str
    send_at: float
    expires_at: float
    data: str = "{}"  # JSON text, so that numbers come back as they were written
    fingerprint: str = ""  # This keyed hash stands for `data` after that has been dropped.
    keep_until: int | None = None  # This becomes `purge_at` once the reminder is finished.
    drill: bool = False  # A drill has one attempt, and ignores quiet hours.
    any_time: bool = False  # The caller gave no `send_at`, so quiet hours always apply.
    shard: int = 0
    # The next five are set only if the reminder was planned from an appointment or a series.
    source: str = ""  # This is the primary key of the appointment or the series.
    revision: int = 0  # This is the latest revision of the source that the reminder has obeyed.
    quoted_at: float = 0  # This is the start time that the message tells the patient.
    purpose: Purpose = "step"
    fallbacks: tuple[Channel, ...] = ()
    import_lock: str = ""  # The reminder is not queued while the lock with this id is held.

    state: State = State.SCHEDULED
    # This is `send_at`, until a retry or quiet hours move it. For a dead or unknown reminder, it is
    # when the reminder became so.
    due_at: float
    attempts: int = 0
    redrives: int = 0
    notices: tuple[Notice, ...] = ()
    # The token tells the current queue message from older ones. It is empty while the reminder goes
    # as part of another reminder's message.
    token: str = ""
    claim: str = ""  # The claim names the latest call to a provider.
    spent_claim: str = ""  # This call was undelivered, so a late "accepted" for it changes nothing.
    calling: bool = False  # The outcome of the latest call is still to be recorded.
    # At this time a queued message counts as lost, a sender's lease ends, or a lookup is due.
    held_until: float = 0
    # This was `due_at` when the channel first refused the reminder.
    refused_since: float | None = None
    # This is the last refusal that could have been about either the message or the account.
    ambiguous_refusal: Event | None = None
    needs_backup: bool | None = None  # The attempts at the channel's first provider are used up.
    carrier_cap: CarrierCap | None = None  # That channel is of no use until the cap ends.
    maybe_sent: bool = False  # A provider may have taken one of the reminder's calls.
    # This says why the reminder is no longer wanted. Once it is set, no new call starts.
    withdrawn: str = ""
    history: tuple[Event, ...]

    @property
    def created_at(self) -> float:
        return self.history[0].at

    @property
    def wanted_at(self) -> float:
        """A reminder's lateness is measured from this time."""
        return max(self.send_at, self.created_at)

    @property
    def reason(self) -> str:
        return self.history[-1].reason

    @property
    def was_with_backup(self) -> bool:
        return bool(self.notices) and self.notices[-1].is_backup

    @property
    def is_untried(self) -> bool:
        """False for anything that is going again, such as an operator's resend or redrive."""
        return not (self.notices or self.attempts or self.redrives)

    @property
    def unknown_call(self) -> Notice | None:
        """Returns the call whose outcome is unknown, even if a repeat of it was rejected since."""
        last = next((each for each in reversed(self.notices) if each.outcome != "failed"), None)
        return last if self.state is State.UNKNOWN and last and last.outcome == "unknown" else None

    @property
    def refusals(self) -> tuple[Notice, ...]:
        """The refusals that ended the reminder, even if its fallback then had no address."""
        refused = tuple(each for each in self.notices if each.outcome in ("failed", "undelivered"))
        has_ended = self.state in (State.FAILED, State.UNDELIVERED, State.SUPPRESSED)
        return refused if has_ended and refused[-1:] == self.notices[-1:] else ()

    @property
    def has_its_data(self) -> bool:
        return self.data != "{}" or not self.fingerprint

    @property
    def is_occurrence(self) -> bool:
        return self.source.startswith("series/")

    @property
    def is_about_a_visit(self) -> bool:
        return self.source.startswith("appointment/")

    @property
    def is_follow_up(self) -> bool:
        return self.purpose == "follow-up"

    @property
    def is_answer(self) -> bool:
        return self.id.startswith(ANSWER_PREFIX) and not self.source

    @property
    def is_from_staff(self) -> bool:
        return self.is_answer and self.id.startswith(ANSWER_PREFIX + STAFF_PREFIX)

    @property
    def lacked_a_detail(self) -> bool:
        """Its template could not be written, and no message has gone since."""
        return not self.notices and any(each.reason == UNWRITABLE for each in self.history)

    @property
    def is_on_its_way(self) -> bool:
        return self.work_list is WorkList.OPEN

    @property
    def work_list(self) -> WorkList | None:
        return WORK_LISTS.get(self.state)

    def is_being_sent(self, now: float) -> bool:
        """A sender has claimed it, and its lease still runs."""
        return self.state is State.SENDING and now < self.held_until

    def awaits(self, token: str) -> bool:
        """Whether the queue message with this token is the one that should send it."""
        return self.state is State.QUEUED and self.token == token
