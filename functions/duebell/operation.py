"""What every operation has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    Protocol,
    TypeVar,
    dataclass_transform,
)

from pydantic import Field

from duebell.config.model import KEYWORD_ALIASES
from duebell.domain.record import KEY_PATTERN
from duebell.domain.staff import StaffRole
from duebell.ports import Dependencies, T

Role = Literal["read", "desk", "desk-act", "act"]
After = Annotated[str, Field(pattern=r"^[ -}]{1,512}$")] | None  # what the last page gave
HashKey = Annotated[str, Field(pattern=KEY_PATTERN)]

_REFERENCES = {
    *("id", "kind", "recipient", "appointment", "channel", "location", "state", "verdict"),
    *("dry_run", "slice", "day", "template", "month", "code", "reason", "since", "until"),
    *("about", "texts", "confirmed", "allowed", "about_all", "outcome", "undo", "patient"),
    *("conversation", "role", "locations", "language", "file"),
}


def may(role: Role, needed: Role) -> bool:
    return role in (needed, "act") or (role, needed) == ("desk-act", "desk")


class Refusal(Exception):
    """The operation was not carried out. The text says why, and holds references only."""


class NotFound(Refusal):
    pass


class Forbidden(Refusal):
    pass


class BadRequest(Refusal):
    pass


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Operation(ABC, Generic[T]):
    """A request whose result is a T. Each subclass is a dataclass, which the dispatcher validates.

    Its `role` says who may call it: `read` for health, `desk` for what shows a patient,
    `desk-act` for the little that the front desk may change, and `act` for any other change. Each
    role is a Lambda function, and `act` may call all.

    Its `staff` is the least role that may call it in the staff app. Without that, nobody there may.
    """

    __pydantic_config__: ClassVar = {"extra": "forbid", **KEYWORD_ALIASES}

    NAME: ClassVar[str]
    ROLE: ClassVar[Role]
    STAFF: ClassVar[StaffRole | None]

    def __init_subclass__(cls, *, name: str, role: Role, staff: StaffRole | None = None) -> None:
        cls.NAME, cls.ROLE, cls.STAFF = name, role, staff
        OPERATIONS[name] = dataclass(frozen=True, kw_only=True)(cls)

    @abstractmethod
    def run(self, deps: Dependencies) -> T: ...

    def fields(self) -> dict[str, Any]:
        """As they are named in an event."""
        return {name.rstrip("_"): value for name, value in vars(self).items() if value is not None}

    def references(self) -> dict[str, Any]:
        """What the audit log may say of the request: never a record, an address or a text."""
        given = {"verdict" if key == "as" else key: value for key, value in self.fields().items()}
        return {name: value for name, value in given.items() if name in _REFERENCES}

    def references_in(self, result: T) -> dict[str, Any]:
        """What the audit log should add, once the result is known."""
        return {}


OPERATIONS: dict[str, type[Operation[Any]]] = {}


class Dispatch(Protocol):
    def __call__(self, operation: Operation[T], /) -> T:
        """Run it, in this process or in a deployment. A refusal is raised."""


class _Page(Protocol):
    @property
    def after(self) -> str | None: ...


P = TypeVar("P", bound=_Page)


def pages(call: Dispatch, request: Callable[[str | None], Operation[P]]) -> Iterator[P]:
    """`request` makes the operation from the `after` of the page before."""
    yield (page := call(request(None)))
    while page.after:
        yield (page := call(request(page.after)))
