"""Where unfinished work stands in the `work` index.

A lane's keys sort by the minute in which work falls due, and within that *cohort* by deadline. So
one index finds what is due and serves it earliest deadline first, and a reminder keeps one key from
import to outcome: changing a key costs two index writes.
"""

import math
from enum import StrEnum
from typing import NamedTuple, Self


class Lane(StrEnum):
    OPEN = "open"  # scheduled, queued or sending
    DEAD = "dead"
    UNKNOWN = "unknown"

    def partition_key(self, channel: str, shard: int) -> str:
        return f"{channel}/{self}/{shard}"


class Entry(NamedTuple):
    """Whole seconds, rounded so that an entry is never found due too late or overdue too soon."""

    expires_at: int
    due_at: int
    id: str

    @classmethod
    def of(cls, id: str, due_at: float, expires_at: float) -> Self:
        return cls(math.ceil(expires_at), math.floor(due_at), id)

    @classmethod
    def parse(cls, key: str) -> Self:
        _, expires_at, due_at, id = key.split("/")
        return cls(int(expires_at), int(due_at), id)

    @property
    def cohort(self) -> int:
        return cohort_of(self.due_at)

    @property
    def key(self) -> str:
        return f"{key_prefix(self.cohort, self.expires_at)}/{self.due_at}/{self.id}"


END_OF_TIME = 9_999_999_999


def cohort_of(at: float) -> int:
    return int(at // 60)


def key_prefix(cohort: int, expires_at: float) -> str:
    return f"{cohort:09d}/{int(expires_at):010d}"
