"""What everything in the table has in common."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar, Literal

Index = Literal["work", "owner", "calendar"]
IndexKeys = dict[Index, tuple[str, str]]  # partition and sort key

DAY_S = 86_400


@dataclass(frozen=True, kw_only=True)
class Record:
    KIND: ClassVar[str]

    id: str
    stamp: str | None = None  # names the write that this copy was read from; None until stored
    purge_at: int | None = None  # the table deletes it some time after this

    def index_keys(self) -> IndexKeys:
        return {}

    def owned_by(self, owner: str) -> tuple[str, str]:
        """Keys for the `owner` index, which finds all that belongs to a recipient or a phone."""
        return owner, f"{self.KIND}/{self.id}"


def utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
