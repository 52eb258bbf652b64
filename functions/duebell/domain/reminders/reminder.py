"""A reminder as it is stored. `transitions` holds every way in which it changes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from duebell.domain.patients.addresses import Channel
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

ANSWER_PREFIX = "answer:"  # begins the id of an automatic answer to a patient's text


class Event(NamedTuple):
    at: float
    state: State
    reason: str


@dataclass(frozen=True, kw_only=True)
class Reminder(Maintained):
    """It has a `next_check_at` while it keeps its `data` only in case it has to go again."""

    KIND = "reminder"

    recipient: str
    recipient_key: str
    channel: Channel
    template: str
    send_at: float
    expires_at: float
    data: str = "{}"  # JSON text, so that numbers come back as they were written
    fingerprint: str = ""  # a keyed hash of `data`, which is dropped as soon as it has served
    keep_until: int | None = None  # its `purge_at`, once it is finished
    drill: bool = False  # one attempt, and no quiet hours
    any_time: bool = False  # nobody named `send_at`, so it never overrules quiet hours
    shard: int = 0
    # For one that was planned from an appointment or a series:
    source: str = ""  # its kind and id
    revision: int = 0  # of the source, as last obeyed
    quoted_at: float = 0  # the time that it tells of
    fallbacks: tuple[Channel, ...] = ()

    state: State = State.SCHEDULED
    due_at: float  # `send_at`, until a retry or quiet hours move it; once dead or unknown, when
    attempts: int = 0
    redrives: int = 0
    notices: tuple[Notice, ...] = ()
    # Tells the current queue message from older ones. Empty while it rides in another's message.
    token: str = ""
    claim: str = ""  # names the latest provider call
    spent_claim: str = ""  # a call known to have been undelivered; its late "accepted" is no news
    calling: bool = False  # the outcome of that call is still to be recorded
    # When a queued message counts as lost, a sender's lease ends, or the next lookup is due.
    held_until: float = 0
    refused_since: float | None = None  # its `due_at` when this channel first refused it
    # The last refusal that could have been about either this message or the provider's account.
    ambiguous_refusal: Event | None = None
    needs_backup: bool | None = None  # its attempts at the first provider are used up
    maybe_sent: bool = False  # some call may have been taken
    withdrawn: str = ""  # why it is not wanted; this stops any call after one under way
    history: tuple[Event, ...]

    @property
    def created_at(self) -> float:
        return self.history[0].at

    @property
    def wanted_at(self) -> float:
        """Lateness counts from here."""
        return max(self.send_at, self.created_at)

    @property
    def reason(self) -> str:
        return self.history[-1].reason

    @property
    def was_with_backup(self) -> bool:
        return bool(self.notices) and self.notices[-1].is_backup

    @property
    def unknown_call(self) -> Notice | None:
        """The call that makes it `unknown`. A repeat of it may have been rejected since."""
        last = next((each for each in reversed(self.notices) if each.outcome != "failed"), None)
        return last if self.state is State.UNKNOWN and last and last.outcome == "unknown" else None

    @property
    def refusals(self) -> tuple[Notice, ...]:
        """Those that ended it unsent, even if its next channel then had no address."""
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
    def is_answer(self) -> bool:
        return self.id.startswith(ANSWER_PREFIX) and not self.source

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
