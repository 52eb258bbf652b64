"""Routes a signed request to its endpoint. API Gateway has already checked who is calling."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2
from pydantic import BaseModel

from duebell.api.endpoints import ENDPOINTS, OPENAPI_PATH, Endpoint, Fields
from duebell.api.http import HttpError, json_object, problem_for, resolver, respond
from duebell.api.openapi import document
from duebell.domain.schedule.feeds import API
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.intake.health import note_heard
from duebell.operation import BadRequest
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import Dependencies

_BAD_ID = "id: must be 1 to 128 of A-Z a-z 0-9 . _ : -"


def api_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app = resolver()
    for endpoint in ENDPOINTS:
        _add(app, deps, endpoint)
    app.get(OPENAPI_PATH)(lambda: respond(HTTPStatus.OK, document()))
    app.not_found(lambda _: problem_for(_no_route(app.current_event)))
    return app


def _add(app: APIGatewayHttpResolver, deps: Dependencies, endpoint: Endpoint) -> None:
    @app.route(endpoint.path.replace("{id}", "<id>"), endpoint.method)
    def serve(id: str | None = None) -> Response[str]:
        request = app.current_event
        call = Dispatcher(deps, "act" if endpoint.acts else "desk", by=_identity(request))
        answer = endpoint.action(call, _fields(endpoint, request, id))
        if endpoint.is_feed:
            note_heard(deps, API, deps.runtime.now())
        return respond(*answer)


def _fields(endpoint: Endpoint, request: APIGatewayProxyEventV2, id: str | None) -> Fields:
    fields = _only(endpoint.query, request.query_string_parameters, "query")
    if id is not None:
        fields["id"] = unquote(id)
        if not re.fullmatch(REFERENCE_PATTERN, fields["id"]):
            raise BadRequest(_BAD_ID)
    if endpoint.takes_record:
        fields["body"] = json_object(request)
    elif endpoint.body:
        fields |= _only(endpoint.body, json_object(request), "body")
    return fields


def _only(model: type[BaseModel] | None, given: Mapping[str, Any], part: str) -> Fields:
    """A misspelt filter must not be passed over, nor may a caller set what only duebell may."""
    known = model.model_fields if model else {}
    if given.keys() - known.keys():
        raise BadRequest(f"the {part} has an unknown key; it takes {', '.join(known) or 'none'}")
    return dict(given)


def _identity(request: APIGatewayProxyEventV2) -> str:
    return request.request_context.authorizer.iam.user_arn or ""


def _no_route(request: APIGatewayProxyEventV2) -> HttpError | BadRequest:
    method, path = request.http_method, request.path
    fits = [e.method for e in ENDPOINTS if re.fullmatch(e.path.replace("{id}", "[^/]+"), path)]
    if method in fits:  # the router takes only some characters in a path
        return BadRequest(_BAD_ID)
    if allowed := ", ".join(fits):
        detail = f"this path takes {allowed}"
        return HttpError(HTTPStatus.METHOD_NOT_ALLOWED, detail, headers={"Allow": allowed})
    return HttpError(HTTPStatus.NOT_FOUND, f"there is no such route; {OPENAPI_PATH} lists them")
