"""Every route, once. The handler, the stack and the OpenAPI document are all made from this."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from duebell.api.http import HttpError
from duebell.config.validation import FieldError
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.schedule.source import ATTENDANCE
from duebell.formats.dating import Dating
from duebell.formats.records.fields import Reference, WallTime
from duebell.formats.records.models import (
    CONTACT,
    MODELS,
    AppointmentRecord,
    RecipientRecord,
    ReminderRecord,
    SeriesRecord,
)
from duebell.formats.records.notes import FileNotes, Rejection, RowNotes
from duebell.formats.records.words import status_of
from duebell.intake.batch import ERASED
from duebell.intake.operations import Import
from duebell.operation import NotFound, Operation, Refusal
from duebell.operations.call_list import CallPage, NotReached
from duebell.operations.closure_summary import Closed
from duebell.operations.closures import Close, Reopen, Reopened
from duebell.operations.dispatcher import Dispatcher
from duebell.operations.people import (
    ConsentView,
    Erase,
    ErasureView,
    OptIn,
    OptOut,
    RecipientView,
    ShowRecipient,
)
from duebell.operations.reminders import Cancel, Ledger, LedgerPage, ReminderView, Show, SourceView
from duebell.operations.replies import Replies, RepliesPage
from duebell.operations.responses import Responses, ResponsesPage

OPENAPI_PATH = "/openapi.json"
_HELD = {
    "appointment": ", and the visit is now held: no reminder goes until a good record comes",
    "series": ", and the series is now held: no reminder goes until a good record comes",
}
_USE_PATCH = ". A PUT needs every field; to change only some, use PATCH, or the client's move()"


Fields = dict[str, Any]  # from the path, the query and the body
Answer = tuple[HTTPStatus, object]


@dataclass(frozen=True)
class BatchResult:
    created: int
    updated: int
    unchanged: int
    stale: int
    expired: int
    rejected: int
    rejections: list[Rejection]
    warnings: list[Rejection]


def _relay(operation: type[Operation[Any]], call: Dispatcher, fields: Fields) -> Answer:
    return HTTPStatus.OK, call.run(operation, fields)


def _about_recipient(operation: type[Operation[Any]], call: Dispatcher, fields: Fields) -> Answer:
    """An operation on the recipient that the path names."""
    return _relay(operation, call, {"recipient": fields.pop("id")} | fields)


def _cancel(kind: str, call: Dispatcher, fields: Fields) -> Answer:
    return _relay(Cancel, call, fields | {"kind": kind, "by_api": True})


def _show(kind: str, call: Dispatcher, fields: Fields) -> Answer:
    if kind == "recipient":
        return _about_recipient(ShowRecipient, call, fields)
    return _relay(Show, call, fields | {"kind": kind})


def _put(kind: str, call: Dispatcher, fields: Fields, notes: FileNotes | None = None) -> Answer:
    named = {"kind": kind, "id": fields["id"]}
    for key, value in fields["body"].items():
        if (name := key.strip().lower()) in named and str(value) != named[name]:
            raise _invalid([FieldError(name, "must be as in the path, or left out")])
    taken = call(Import(records=[fields["body"] | named], direct=True, file=notes))
    if errors := [FieldError(each.field, each.cause) for each in taken.rejections]:
        if errors[0].field == "id" or errors[0] == ERASED:  # the record itself is well formed
            raise Refusal(": ".join(errors[0]))
        stored = _stored(kind, call, fields["id"]) if kind in _HELD else None
        if not (isinstance(stored, SourceView) and stored.state == "held"):
            raise _invalid(errors)
        raise _invalid(errors, _HELD[kind] + _USE_PATCH * (kind == "appointment" and not notes))
    if taken.stale:
        is_erased = not _stored(kind, call, fields["id"]) or any(
            w.cause == ERASED.cause for w in taken.warnings
        )
        raise Refusal(
            "its recipient or its id was erased"
            if is_erased
            else "a later version is already here, and stands"
        )
    _, view = _show(kind, call, {"id": fields["id"]})
    return HTTPStatus.CREATED if taken.created or taken.expired else HTTPStatus.OK, view


def _patch(call: Dispatcher, fields: Fields) -> Answer:
    given = {key.strip().lower(): value for key, value in fields["body"].items()}
    # With a date it takes its place among the other changes, even ones that are still to come.
    is_dated = bool(given.get("updated_at"))
    try:
        visit = call(Show(id=fields["id"], kind="appointment"))
    except NotFound:
        status = status_of(str(given.get("status")), call.deps.config.import_.statuses)
        if not is_dated and status != "cancelled":
            raise
        visit = None
    if visit and not is_dated:
        _refuse_if_off(visit, {name for name, value in given.items() if value})
    if given.keys() & set(CONTACT) and not given.get("recipient"):
        if not (visit and visit.recipient):
            raise _invalid([FieldError("recipient", "is required with a patient's details")])
        fields["body"]["recipient"] = visit.recipient
    notes = FileNotes(Dating.of_call(call.deps.runtime.now()), rows={0: RowNotes(is_patch=True)})
    return _put("appointment", call, fields, notes)


def _refuse_if_off(visit: ReminderView | SourceView, given: set[str]) -> None:
    """A change to a detail must not seem to put a visit back on."""
    is_over = visit.reason in ("cancelled", *ATTENDANCE)
    needed = ["status"] if is_over else ["start", "status"]
    if visit.reason not in ("", "closed") and given.isdisjoint(needed):
        how = f"to book it again, PUT it, or give its {' or '.join(needed)}"
        raise Refusal(f"{visit.id} is {visit.reason if is_over else visit.state}; {how}")


def _stored(kind: str, call: Dispatcher, id: str) -> object:
    with suppress(NotFound):
        return _show(kind, call, {"id": id})[1]
    return None


def _batch(call: Dispatcher, fields: Fields) -> Answer:
    r = call.run(Import, fields)
    counts = r.created, r.updated, r.unchanged, r.stale, r.expired, r.rejected
    return HTTPStatus.OK, BatchResult(*counts, r.rejections, r.warnings)


def _invalid(errors: list[FieldError], consequence: str = "") -> HttpError:
    detail = f"the record was not taken{consequence}"
    return HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, detail, errors=errors)


@dataclass(frozen=True)
class Endpoint:
    method: Literal["GET", "PUT", "PATCH", "POST", "DELETE"]
    path: str
    name: str
    summary: str
    action: Callable[[Dispatcher, Fields], Answer]
    result: type
    query: type[BaseModel] | None = None
    body: type[BaseModel] | None = None
    is_feed: bool = False  # A call to it shows that the schedule is still arriving.

    @property
    def acts(self) -> bool:
        return self.method != "GET"

    @property
    def takes_record(self) -> bool:
        return self.method in ("PUT", "PATCH")


def _part(name: str, model: type[Any], *without: str, **replaced: Any) -> type[BaseModel]:
    """Describes what a caller gives of a record or an operation. The dispatcher checks it."""
    given: dict[str, Any]
    if issubclass(model, BaseModel):
        given = {key: (field.annotation, field) for key, field in model.model_fields.items()}
    else:
        given = {
            f.name: (f.type, ... if f.default is MISSING else f.default) for f in fields(model)
        }
    kept = {key: field for key, field in given.items() if key not in without}
    return create_model(name, __config__={"extra": "forbid"}, **kept | replaced)


def _record(kind: str, path: str, view: type, summary: str) -> Iterator[Endpoint]:
    body = _part(kind.title(), MODELS[kind], "id", "kind")
    is_feed = kind == "appointment"
    put = partial(_put, kind)
    yield Endpoint("PUT", path, f"put_{kind}", summary, put, view, body=body, is_feed=is_feed)
    yield Endpoint("GET", path, f"get_{kind}", f"Show the {kind}", partial(_show, kind), view)
    if kind != "recipient":
        cancel = partial(_cancel, kind)
        yield Endpoint(
            "DELETE", path, f"cancel_{kind}", f"Cancel the {kind}", cancel, view, is_feed=is_feed
        )


_AnyRecord = ReminderRecord | AppointmentRecord | SeriesRecord | RecipientRecord
_Records = Annotated[list[_AnyRecord], Field(max_length=MAX_RECORDS)]
_Patch = _part(
    "AppointmentPatch",
    AppointmentRecord,
    *("id", "kind"),
    recipient=(Reference, None),
    start=(WallTime, None),
)
_OneChannel = _part("OneChannel", OptOut, "recipient")

ENDPOINTS = (
    *_record("reminder", "/reminders/{id}", ReminderView, "Schedule a reminder"),
    *_record("appointment", "/appointments/{id}", SourceView, "Book an appointment, or replace it"),
    Endpoint(
        "PATCH",
        "/appointments/{id}",
        "move_appointment",
        "Move or change an appointment. What is left out stays as it is",
        _patch,
        SourceView,
        body=_Patch,
        is_feed=True,
    ),
    *_record("series", "/series/{id}", SourceView, "Start or change a series"),
    *_record("recipient", "/recipients/{id}", RecipientView, "Set a recipient's details"),
    Endpoint(
        "DELETE",
        "/recipients/{id}",
        "opt_out",
        "Opt a recipient out, of one channel or all. Nothing is deleted",
        partial(_about_recipient, OptOut),
        ConsentView,
        query=_OneChannel,
    ),
    Endpoint(
        "POST",
        "/recipients/{id}/opt-in",
        "opt_in",
        "Restore a recipient's consent, for one channel or all",
        partial(_about_recipient, OptIn),
        ConsentView,
        query=_OneChannel,
    ),
    # It has its own path, so that a wrong verb cannot reach it and IAM can withhold it alone.
    Endpoint(
        "POST",
        "/erasures",
        "erase",
        "Delete what is held on a person, for good",
        partial(_relay, Erase),
        ErasureView,
        body=_part("Erasure", Erase),
    ),
    Endpoint(
        "POST",
        "/batch",
        "batch",
        "Take in records of any kind. A bad one costs no good one",
        _batch,
        BatchResult,
        body=_part("Batch", Import, "file", "direct", records=(_Records, ...)),
        is_feed=True,
    ),
    Endpoint(
        "GET",
        "/ledger",
        "ledger",
        "A page of reminders, possibly empty. Pass `after` back until it is null",
        partial(_relay, Ledger),
        LedgerPage,
        query=_part("LedgerQuery", Ledger),
    ),
    Endpoint(
        "GET",
        "/not-reached",
        "not_reached",
        "A page of a day's call list. By default, tomorrow's",
        partial(_relay, NotReached),
        CallPage,
        query=_part("CallListQuery", NotReached),
    ),
    Endpoint(
        "GET",
        "/replies",
        "replies",
        "A page of what patients wrote, oldest first",
        partial(_relay, Replies),
        RepliesPage,
        query=_part("RepliesQuery", Replies),
    ),
    Endpoint(
        "GET",
        "/responses",
        "responses",
        "A page of confirmations, requests to rebook and closures, possibly empty",
        partial(_relay, Responses),
        ResponsesPage,
        query=_part("ResponsesQuery", Responses),
    ),
    Endpoint(
        "POST",
        "/closures",
        "close",
        "Cancel a site's visits of one day, and tell each address once",
        partial(_relay, Close),
        Closed,
        body=_part("Closure", Close),
    ),
    Endpoint(
        "POST",
        "/reopenings",
        "reopen",
        "Undo a closure",
        partial(_relay, Reopen),
        Reopened,
        body=_part("Reopening", Reopen),
    ),
)
