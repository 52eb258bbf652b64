"""Every route, once. The handler, the stack and the OpenAPI document are all made from this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from duebell.api import actions
from duebell.api.actions import Answer, BatchResult, Fields
from duebell.importer import Call
from duebell.services.operations.people import (
    ConsentView,
    Erase,
    ErasureView,
    OptOut,
    RecipientView,
)
from duebell.services.operations.reminders import Ledger, LedgerPage
from duebell.services.operations.schedule import MOST_RECORDS, Import, SourceView
from duebell.services.operations.views import ReminderView
from duebell.services.records import (
    MODELS,
    AppointmentRecord,
    RecipientRecord,
    ReminderRecord,
    SeriesRecord,
)

OPENAPI_PATH = "/openapi.json"


@dataclass(frozen=True)
class Endpoint:
    method: Literal["GET", "PUT", "POST", "DELETE"]
    path: str
    name: str
    summary: str
    action: Callable[[Call, Fields], Answer]
    result: type
    query: type[BaseModel] | None = None
    body: type[BaseModel] | None = None

    @property
    def acts(self) -> bool:
        return self.method != "GET"


def _part(name: str, model: type[BaseModel], *without: str, **replaced: Any) -> type[BaseModel]:
    """Describes what a caller gives of a model. The operations do the checking."""
    kept = {n: f for n, f in model.model_fields.items() if n not in without}
    fields: dict[str, Any] = {n: (f.annotation, f) for n, f in kept.items()}
    return create_model(name, __config__=model.model_config, **fields | replaced)


def _record(kind: str, path: str, view: type, summary: str) -> Iterator[Endpoint]:
    body = _part(kind.title(), MODELS[kind], "id", "kind")
    yield Endpoint("PUT", path, f"put_{kind}", summary, partial(actions.put, kind), view, body=body)
    yield Endpoint(
        "GET", path, f"get_{kind}", f"Show the {kind}", partial(actions.show, kind), view
    )
    if kind != "recipient":
        cancel = partial(actions.about, "cancel", kind)
        yield Endpoint("DELETE", path, f"cancel_{kind}", f"Cancel the {kind}", cancel, view)


_AnyRecord = ReminderRecord | AppointmentRecord | SeriesRecord | RecipientRecord
_Records = Annotated[list[_AnyRecord], Field(max_length=MOST_RECORDS)]
_OneChannel = _part("OneChannel", OptOut, "by", "recipient")

ENDPOINTS = (
    *_record("reminder", "/reminders/{id}", ReminderView, "Schedule a reminder"),
    *_record("appointment", "/appointments/{id}", SourceView, "Book or move an appointment"),
    *_record("series", "/series/{id}", SourceView, "Start or change a series"),
    *_record("recipient", "/recipients/{id}", RecipientView, "Set a recipient's details"),
    Endpoint(
        "DELETE",
        "/recipients/{id}",
        "opt_out",
        "Opt a recipient out, of one channel or all. Nothing is deleted",
        partial(actions.about, "opt-out", "recipient"),
        ConsentView,
        query=_OneChannel,
    ),
    Endpoint(
        "POST",
        "/recipients/{id}/opt-in",
        "opt_in",
        "Restore a recipient's consent, for one channel or all",
        partial(actions.about, "opt-in", "recipient"),
        ConsentView,
        query=_OneChannel,
    ),
    # A path of its own: no slip of a verb reaches it, and IAM can withhold it alone.
    Endpoint(
        "POST",
        "/erasures",
        "erase",
        "Delete what is held on a person, for good",
        partial(actions.relay, "erase"),
        ErasureView,
        body=_part("Erasure", Erase, "by"),
    ),
    Endpoint(
        "POST",
        "/batch",
        "batch",
        "Take in records of any kind. A bad one costs no good one",
        actions.batch,
        BatchResult,
        body=_part("Batch", Import, "by", records=(_Records, ...)),
    ),
    Endpoint(
        "GET",
        "/ledger",
        "ledger",
        "A page of reminders, possibly empty. Pass `after` back until it is null",
        partial(actions.relay, "ledger"),
        LedgerPage,
        query=_part("LedgerQuery", Ledger, "by"),
    ),
)
