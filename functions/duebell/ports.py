"""What the features need from the world. AWS provides it, and so does the simulator."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, Literal, NamedTuple, Protocol, TypeVar

from duebell.config.model import Config
from duebell.domain.limits import DESK_PAGE_SIZE
from duebell.domain.metrics import Metric
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import (
    InboundText,
    Lookup,
    NotTaken,
    OutboundMessage,
    Receipt,
    SendResult,
)
from duebell.domain.record import Record, utc
from duebell.domain.schedule.source import Source
from duebell.domain.staff import Viewer
from duebell.table import Index

R = TypeVar("R", bound=Record)
T = TypeVar("T")
U = TypeVar("U")
Stated = Source | Recipient
Key = tuple[type[Record], str]  # a kind and an id

INBOX, PROGRESS, REPORTS = "in/", "progress/", "reports/"  # folders of the drop bucket
# The staff app's uploads. Each is named with its report's id.
APP_UPLOADS = f"{INBOX}staff-app/"
APP_PREVIEWS = f"{APP_UPLOADS}preview/"

MAX_WRITTEN = 100  # in one `put_all`
MAX_RESTATED = 25  # in one `restate`
_MAX_CONFLICTS = 25


class Conflict(Exception):
    """A write's condition failed. `current` is what stands in the table."""

    def __init__(self, current: Any) -> None:
        super().__init__("the record has changed")
        self.current = current


class Deleted(Exception):
    """The record was deleted, and a write must not bring it back."""


class Bound(NamedTuple):
    field: str
    lowest: float
    highest: float


class Store(Protocol):
    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None: ...

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        """Consistent reads, by id. What does not exist is left out."""

    def get_all(self, keys: Iterable[Key], *, consistent: bool = True) -> dict[Key, Any]:
        """Likewise, for records of several kinds in one call. One that may lag costs half."""

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        """As `put` for each, but all or none: None if one has changed, or was being written."""

    def restate(self, records: Sequence[Stated]) -> list[Any]:
        """As `put` for each of these stored records, of which only the statements have changed.

        It gives None for one that it has not written. It costs half as much as `put_all`.
        """

    def put(self, record: R) -> R:
        """Write, if the table still holds the record's `etag` (None: nothing).

        Else raises Conflict or Deleted, as `delete` and `add` do.
        """

    def delete(self, record: Record) -> None:
        """Delete, if the table still holds the record's `etag`."""

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        """Add to a record's numbers atomically, if it is within `bound`."""

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        """Sort keys from `start` to `stop`, both included, in order. An index lags."""

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        """A page in no order, possibly empty, and where to go on from (None at the end)."""


def update(store: Store, record: R, transition: Callable[[R], R]) -> R:
    """Apply a transition, again on the newer record after each lost race. Returns what stands."""
    for _ in range(_MAX_CONFLICTS):
        changed = transition(record)
        if changed is record:
            return record
        try:
            return store.put(changed)
        except Conflict as conflict:
            record = conflict.current
    raise Conflict(record)


def increment(store: Store, first: Record, field: str, by: int, limit: int = 10**15) -> bool:
    """Add to a counter, which starts as `first`. Returns False if that would pass its limit."""
    try:
        store.add(type(first), first.id, {field: by}, bound=Bound(field, 0, limit - by))
    except Conflict:
        return False
    except Deleted:
        with suppress(Conflict):
            store.put(first)
        return increment(store, first, field, by, limit)
    return True


def added(record: R | None, amounts: Mapping[str, float], bound: Bound) -> R:
    """What `Store.add` makes of a record, for a store in memory."""
    if record is None or not bound.lowest <= getattr(record, bound.field) <= bound.highest:
        raise Conflict(record) if record else Deleted()
    sums: dict[str, Any] = {name: getattr(record, name) + by for name, by in amounts.items()}
    return replace(record, **sums)


def put_each(store: Store, records: Sequence[Stated]) -> list[Any]:
    """What `Store.restate` does, for a store in memory."""

    def put(record: Stated) -> Stated | None:
        try:
            return store.put(record)
        except (Conflict, Deleted):
            return None

    return list(map(put, records))


class QueueDelivery(NamedTuple):
    """One receive of one queue message."""

    id: str
    handle: str
    body: str
    receives: int
    sent_at: float = 0  # Only a delivery by an event source has it.


class Depth(NamedTuple):
    ready: int  # visible or being worked on
    delayed: int


class Queue(Protocol):
    def send(self, bodies_and_delays_s: Sequence[tuple[str, int]]) -> None:
        """Up to ten messages. Raises unless all were taken."""

    def receive(self, limit: int) -> list[QueueDelivery]:
        """Up to ten messages; none only if the queue has none to give."""

    def delete(self, delivery: QueueDelivery) -> None: ...

    def return_to_queue(self, delivery: QueueDelivery, delay_s: int) -> None: ...

    def depth(self) -> Depth: ...


class EventQueues(NamedTuple):
    """They hold the events for the clinic's URL."""

    waiting: Queue
    dead: Queue


class ReceiverReply(NamedTuple):
    status: int | None  # It is None if no reply came.
    code: str  # It is safe to log.
    retry_after_s: float = 0
    body: bytes = b""

    @property
    def is_success(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


class Receiver(Protocol):
    """The clinic's URL for events."""

    def post(self, headers: Mapping[str, str], body: bytes) -> ReceiverReply:
        """Makes one request, within POST_LIMIT_S, and follows no redirect."""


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

    def send(self, message: OutboundMessage) -> SendResult:
        """Exactly one call, within CALL_LIMIT_S."""

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        """Likewise. None unless the answer is certain."""

    def answers(self) -> bool:
        """Whether a harmless request gets an answer. Only a provider with a lookup is asked."""


class ReplyList(Protocol):
    def prepare(self) -> None: ...

    def replies(self, since: float, until: float) -> Iterable[list[InboundText]]:
        """The texts of that time, newest first, with one request a page. Raises NotReady."""


@dataclass(frozen=True)
class Upload:
    key: str = field(repr=False)  # a file's name can hold a patient's
    version: str
    at: float
    size: int

    @property
    def reference(self) -> str:
        """Safe to log, and sorts by time."""
        digest = hashlib.sha256(f"{self.version}/{self.key}".encode()).hexdigest()
        return f"{utc(self.at).replace(':', '')}-{digest[:12]}"


class Bucket(Protocol):
    def waiting(self) -> list[Upload]:
        """The uploads that have no report yet, oldest first."""

    def opened(self, upload: Upload) -> AbstractContextManager[BinaryIO]: ...

    def read(self, folder: str, upload: Upload) -> bytes | None: ...

    def write(self, folder: str, upload: Upload, json: bytes) -> None: ...


class Inbox(Protocol):
    """The drop bucket, as the staff app sees it."""

    def put(self, key: str, content: bytes) -> None: ...

    def copy(self, key: str, to: str) -> None: ...


class Accounts(Protocol):
    """The staff's accounts at the stack's own identity provider. Each call may raise NotReady."""

    def invite(self, email: str) -> bool:
        """Emails a temporary password, unless they have chosen one. Returns whether it did."""

    def delete(self, email: str) -> None:
        """The password and the authenticator go with it. It need not exist."""


class Runtime(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None:
        """Returns at once for zero or less."""

    def random(self) -> float: ...

    def token(self) -> str: ...

    def gather(self, work: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """`work` on all items at once, results in order. An error is raised when all are done."""

    def log(self, event: str, **references: object) -> None: ...

    def emit(self, channel: str | None, values: Mapping[Metric, float]) -> None: ...


@dataclass(frozen=True)
class Dependencies:
    config: Config
    store: Store
    queues: Mapping[str, Queue]
    dlqs: Mapping[str, Queue]
    wake: Callable[[Literal["scheduler", "redrive"], str], None]  # starts it now, for a channel
    runtime: Runtime
    keyed_hash: Callable[[str, str], str]  # of a kind of thing and a value
    secret: Callable[[str], Secret]  # by its name
    hooks_url: str = ""  # where providers and patients reach us, if anything has to
    desk_page_size: int = DESK_PAGE_SIZE  # The simulator's small clinic has small pages.
    import_lock: str = ""  # This is the id of the lock that the running import holds, if any.
    accounts: Accounts | None = None  # It is None if the clinic's own provider keeps them.
    event_queues: EventQueues | None = None  # It is None without a URL for events.
    inbox: Inbox | None = None  # Only the staff app has it.
    viewer: Viewer | None = None  # Without one, IAM has let the caller see every site.
