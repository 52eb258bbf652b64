"""Why a reminder does not go now."""

from dataclasses import dataclass

from duebell.domain.channels import Channel
from duebell.domain.reminders.reminder import State

SHORT_WAIT_S = 5  # for another call to end


@dataclass(frozen=True)
class Stop:
    state: State
    reason: str


@dataclass(frozen=True)
class OtherChannels:
    channels: tuple[Channel, ...]  # Its appointment or series now has these, and not its own.


@dataclass(frozen=True)
class Unwanted:
    revision: int  # This is the revision of the reminder's appointment or series.


@dataclass(frozen=True)
class Wait:
    until: float
    reason: str


Blocked = Stop | OtherChannels | Unwanted | Wait
