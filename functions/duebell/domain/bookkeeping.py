"""Records that duebell keeps for its own work. None is about a patient's visit."""

import zlib
from dataclasses import dataclass, replace
from typing import Literal, Self

from duebell.domain.record import Record


@dataclass(frozen=True, kw_only=True)
class Lock(Record):
    """The job `id` is under way, and whatever must not overlap it waits."""

    KIND = "turn"

    held_until: float = 0
    served_to: float = 0  # This is when the last finished pass began.


ADMISSION_LOCK = "admit/{}"  # It is filled in with a channel's name.
IMPORT_LOCK = "import/{}"  # It is filled in with a hash that names the import.


@dataclass(frozen=True, kw_only=True)
class Wakeup(Record):
    """The scheduler has been woken for the channel `id`, and looks for work until `until`."""

    KIND = "wakeup"

    until: float = 0


@dataclass(frozen=True, kw_only=True)
class GaugeWindow(Record):
    """The gauges of the channel `id` are sent until `until`, even if the channel is healthy."""

    KIND = "gauge-window"

    until: float = 0  # It is reset to 0 once the last gauges have been sent.


@dataclass(frozen=True, kw_only=True)
class AddressCount(Record):
    """The reminders that one address has had today. Naming them keeps a retry from counting."""

    KIND = "tally"

    reminders: tuple[int, ...] = ()  # These are checksums of the reminders' ids.

    def has(self, id: str) -> bool:
        return zlib.crc32(id.encode()) in self.reminders

    def plus(self, id: str, limit: int) -> Self:
        if self.has(id) or len(self.reminders) >= limit:
            return self
        return replace(self, reminders=(*self.reminders, zlib.crc32(id.encode())))

    def minus(self, id: str) -> Self:
        others = tuple(each for each in self.reminders if each != zlib.crc32(id.encode()))
        return replace(self, reminders=others)


@dataclass(frozen=True, kw_only=True)
class DailyCount(Record):
    """The reminders that a channel has claimed today, against its `daily_limit`."""

    KIND = "daily-count"

    reminders: int = 0


@dataclass(frozen=True, kw_only=True)
class Redrive(Record):
    """The latest redrive of the channel `id`."""

    KIND = "redrive"

    # A redrive is "stopped" if a slice died again, and "halted" if an operator ended it.
    state: Literal["running", "done", "stopped", "halted"] = "running"
    automatic: bool = False
    dead_by: float | None = None  # Reminders that died after this time are left alone.
    started_at: float = 0
    ended_at: float = 0
    slice_size: int
    last_slice: tuple[str, ...] = ()
    slices: int = 0
    redriven: int = 0
    discarded: int = 0
    unreadable: int = 0  # These are counted in `discarded` too.

    def ended(self, state: Literal["done", "stopped", "halted"], now: float) -> "Redrive":
        return replace(self, state=state, ended_at=now) if self.state == "running" else self


@dataclass(frozen=True, kw_only=True)
class UnreadableMessage(Record):
    """A DLQ message that is not duebell's. It may say anything, so it is kept out of the logs."""

    KIND = "set-aside"

    channel: str
    body: str


@dataclass(frozen=True, kw_only=True)
class DropState(Record):
    """Where the import of dropped files stands."""

    KIND = "drop"

    id: str = "state"
    last_good_at: float  # Until there has been a good export, this is the time of the first tick.
    held_until: float = 0  # This lock outlasts the invocation that is importing.
    upload: str = ""
    tries: int = 0  # This counts the invocations in a row that began `upload` and then crashed.


@dataclass(frozen=True, kw_only=True)
class Backfill(Record):
    """How far upkeep has come in giving older items the index keys of format 4."""

    KIND = "backfill"

    id: str = "4"
    began_at: float = 0
    done: int = 0  # This counts the passes over the table that are complete.
    after: str | None = None  # The current pass goes on from here.
    is_done: bool = False


@dataclass(frozen=True, kw_only=True)
class ReplyCursor(Record):
    """Every reply that the provider `id` had before `since` has been taken in."""

    KIND = "reply-cursor"

    since: float
    step_s: int = 0  # This is set while the list is too long to be read in the usual steps.


@dataclass(frozen=True, kw_only=True)
class Acknowledgement(Record):
    """Somebody on call has seen the reminders that the channel `id` missed before `until`."""

    KIND = "acknowledgement"

    until: float = 0


@dataclass(frozen=True, kw_only=True)
class SandboxOutage(Record):
    """The sandbox answers 429 on the channel `id` until then."""

    KIND = "sandbox-outage"

    until: float


@dataclass(frozen=True, kw_only=True)
class SandboxInbox(Record):
    """The calls that the sandbox took for the reminder `id`, by claim."""

    KIND = "sandbox-inbox"

    claims: tuple[str, ...] = ()
