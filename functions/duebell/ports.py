"""What the services need from the world. AWS provides it, and so does the simulator."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from duebell.config import Config
from duebell.domain.letter import Letter
from duebell.domain.pacer import Line
from duebell.domain.record import Index, Record
from duebell.domain.reply import Reply

R = TypeVar("R", bound=Record)
T = TypeVar("T")
U = TypeVar("U")

_MOST_CONFLICTS = 25


class Conflict(Exception):
    """A write's condition failed. `current` is what stands in the table."""

    def __init__(self, current: Any) -> None:
        super().__init__("the record has changed")
        self.current = current


class Gone(Exception):
    """The record was deleted, and a write must not bring it back."""


class Store(Protocol):
    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None: ...

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        """Consistent reads, by id. What does not exist is left out."""

    def put(self, record: R) -> R:
        """Write, if the table still holds the record's `stamp` (None: nothing).

        Else raises Conflict or Gone, as `delete` and `extend` do.
        """

    def delete(self, record: Record) -> None:
        """Delete, if the table still holds the record's `stamp`."""

    def extend(self, id: str, *, by_s: float, units: int, earliest: float, latest: float) -> Line:
        """Add a slot to a line atomically, if its end is between the two times."""

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        """Sort keys from `start` to `stop`, both included, in order. An index lags."""

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        """A page in no order, possibly empty, and where to go on from (None at the end)."""


def change(store: Store, record: R, transition: Callable[[R], R]) -> R:
    """Apply a transition, again on the newer record after each lost race. Returns what stands."""
    for _ in range(_MOST_CONFLICTS):
        changed = transition(record)
        if changed is record:
            return record
        try:
            return store.put(changed)
        except Conflict as conflict:
            record = conflict.current
    raise Conflict(record)


class Envelope(NamedTuple):
    """One receive of one queue message."""

    id: str
    handle: str
    body: str
    receives: int


class Depth(NamedTuple):
    ready: int  # visible or being worked on
    delayed: int


class Queue(Protocol):
    def send(self, bodies_and_delays_s: Sequence[tuple[str, int]]) -> None:
        """Up to ten messages. Raises unless all were taken."""

    def receive(self, most: int) -> list[Envelope]:
        """Up to ten messages; none only if the queue has none to give."""

    def delete(self, envelope: Envelope) -> None: ...

    def hand_back(self, envelope: Envelope, delay_s: int) -> None: ...

    def depth(self) -> Depth: ...


class NotReady(Exception):
    """A provider cannot make any call. Its one argument is a code that is safe to log."""


class Secret(Protocol):
    def read(self) -> str:
        """From a cache, mostly. Raises NotReady."""

    def forget(self) -> None:
        """It was refused, so it may have been rotated."""


class Provider(Protocol):
    def prepare(self) -> None:
        """Do what is slow or can fail, such as fetching a secret, before anything is claimed."""

    def send(self, letter: Letter) -> Reply:
        """Exactly one call, within CALL_LIMIT_S."""


class Runtime(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None:
        """Returns at once for zero or less."""

    def random(self) -> float: ...

    def token(self) -> str: ...

    def gather(self, work: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """`work` on all items at once, results in order. An error is raised when all are done."""

    def log(self, event: str, **references: object) -> None: ...


class Waker(Protocol):
    """Starts a function now, ahead of its schedule."""

    def scheduler(self, channel: str) -> None: ...

    def redrive(self, channel: str) -> None: ...


@dataclass(frozen=True)
class World:
    config: Config
    store: Store
    queues: Mapping[str, Queue]
    dlqs: Mapping[str, Queue]
    wake: Waker
    runtime: Runtime
    digest: Callable[[str, str], str]  # a keyed hash, of a kind of thing and a value
    hooks_url: str = ""  # where providers and patients reach us, if anything has to
