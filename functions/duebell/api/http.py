"""Bodies in, and JSON or a problem (RFC 9457) out. No problem quotes a value of the request."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import msgspec
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from duebell.config.validation import FieldError
from duebell.formats.json.value import parse_body
from duebell.operation import BadRequest, NotFound, Refusal

JSON, PROBLEM_JSON = "application/json", "application/problem+json"
MAX_BODY_BYTES = 2_000_000


@dataclass(frozen=True)
class Problem:
    title: str
    status: int
    detail: str
    errors: Sequence[FieldError]


class HttpError(Exception):
    def __init__(
        self,
        status: HTTPStatus,
        detail: str,
        *,
        errors: Sequence[FieldError] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.problem = Problem(status.phrase, status.value, detail, errors)
        self.headers = headers or {}


def problem_for(error: HttpError | Refusal) -> Response[str]:
    error = as_http_error(error)
    return respond(error.problem.status, error.problem, PROBLEM_JSON, **error.headers)


def resolver(
    on_error: Callable[[HttpError | Refusal], Response[str]] = problem_for,
) -> APIGatewayHttpResolver:
    app = APIGatewayHttpResolver(debug=False)  # debugging would print each request
    app.exception_handler([HttpError, Refusal])(on_error)
    return app


def as_http_error(error: HttpError | Refusal) -> HttpError:
    if isinstance(error, HttpError):
        return error
    statuses = {BadRequest: HTTPStatus.BAD_REQUEST, NotFound: HTTPStatus.NOT_FOUND}
    return HttpError(statuses.get(type(error), HTTPStatus.CONFLICT), str(error))


def respond(status: int, result: object, media_type: str = JSON, **headers: str) -> Response[str]:
    body = json.dumps(msgspec.to_builtins(result))
    return Response(status, media_type, body, {"Cache-Control": "no-store", **headers})


def body_of(request: APIGatewayProxyEventV2) -> bytes:
    text = request.body or ""
    raw = base64.b64decode(text) if request.is_base64_encoded else text.encode()
    if len(raw) > MAX_BODY_BYTES:
        detail = f"the body is larger than {MAX_BODY_BYTES:,} bytes"
        raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
    return raw


def json_object(request: APIGatewayProxyEventV2) -> dict[str, Any]:
    """The body, read as strictly as a file is."""
    parsed = parse_body(body_of(request))
    if parsed.fault:  # unlike a line of a file, a body may be laid out freely
        raise BadRequest(f"the body {parsed.fault.replace(' on one line', '')}")
    if not isinstance(parsed.record, dict):
        raise BadRequest("the body must be a JSON object")
    return parsed.record
