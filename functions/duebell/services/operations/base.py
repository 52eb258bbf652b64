"""What every operation has in common."""

from abc import abstractmethod
from datetime import UTC, datetime
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from duebell.ports import World


class Refusal(Exception):
    """The operation was not carried out. The text says why, and holds references only."""


class Operation(BaseModel):
    """A typed request that knows how to run. Validate with the Config as context."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    NAME: ClassVar[str]
    ACTS: ClassVar[bool] = True  # False for what only reads

    @abstractmethod
    def run(self, world: World) -> object:
        """A dataclass, which becomes the JSON result."""


def utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
