"""What each kind of request asks of the operations."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from duebell.api.http import FieldError, HttpError
from duebell.importer import Call
from duebell.services.intake import Rejection
from duebell.services.operations.base import Refusal

Fields = dict[str, Any]  # from the path, the query and the body
Answer = tuple[HTTPStatus, object]


@dataclass(frozen=True)
class BatchResult:
    created: int
    updated: int
    unchanged: int
    stale: int
    rejected: int
    rejections: list[Rejection]


def relay(operation: str, call: Call, fields: Fields) -> Answer:
    return HTTPStatus.OK, call(operation, **fields)


def about(operation: str, kind: str, call: Call, fields: Fields) -> Answer:
    """An operation on the record that the path names."""
    others = {name: value for name, value in fields.items() if name != "id"}
    named = (
        {"recipient": fields["id"]} if kind == "recipient" else {"id": fields["id"], "kind": kind}
    )
    return relay(operation, call, others | named)


def show(kind: str, call: Call, fields: Fields) -> Answer:
    return about("recipient" if kind == "recipient" else "show", kind, call, fields)


def put(kind: str, call: Call, fields: Fields) -> Answer:
    named = {"kind": kind, "id": fields["id"]}
    for key, value in fields["body"].items():
        if (name := key.strip().lower()) in named and str(value) != named[name]:
            raise _invalid([FieldError(name, "must be as in the path, or left out")])
    taken = call("import", records=[fields["body"] | named])
    if errors := [FieldError(each["field"], each["cause"]) for each in taken["rejections"]]:
        if errors[0].field == "id":  # it is well formed, so another reminder has it
            raise Refusal(f"id: {errors[0].cause}")
        raise _invalid(errors)
    if taken["stale"]:
        raise Refusal("a later version is already here, or its recipient or id was erased")
    _, view = show(kind, call, {"id": fields["id"]})
    return HTTPStatus.CREATED if taken["created"] else HTTPStatus.OK, view


def batch(call: Call, fields: Fields) -> Answer:
    taken = call("import", **fields)
    del taken["seen"]  # for snapshots, which only files have
    return HTTPStatus.OK, BatchResult(**taken)


def _invalid(errors: list[FieldError]) -> HttpError:
    return HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, "the record was not taken", errors=errors)
