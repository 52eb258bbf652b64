"""One thing that a channel's card says."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["bad", "warn", "note", "good"]
    what: str
    advice: str
