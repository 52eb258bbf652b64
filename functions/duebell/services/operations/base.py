"""What every operation has in common."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from duebell.ports import World

After = Annotated[str, Field(pattern=r"^[ -}]{1,512}$")] | None  # what the last page gave
_REFERENCES = {
    *("by", "id", "kind", "recipient", "appointment", "channel", "location", "state", "verdict"),
    *("dry_run", "slice"),
}


class Refusal(Exception):
    """The operation was not carried out. The text says why, and holds references only."""


class NotFound(Refusal):
    pass


class BadRequest(Refusal):
    pass


class Operation(BaseModel):
    """A typed request that knows how to run. Validate with the Config as context."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    NAME: ClassVar[str]
    ACTS: ClassVar[bool] = True  # False for what only reads
    AUDITED: ClassVar[bool] = True  # False for what neither acts nor shows a patient

    by: Annotated[str, Field(max_length=2048)] = ""  # who asks, for the audit log

    def references(self) -> dict[str, Any]:
        """What the audit log may say of the request: never a record, an address or a text."""
        return self.model_dump(mode="json", include=_REFERENCES, exclude_none=True)

    @abstractmethod
    def run(self, world: World) -> object:
        """A dataclass, which becomes the JSON result."""
