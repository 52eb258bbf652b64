"""The OpenAPI document, from the endpoints and the types that the operations really use.

Powertools makes one only for models that it validates itself, and ours need the Config to do so.
"""

from functools import cache
from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter

from duebell.api.endpoints import ENDPOINTS, Endpoint
from duebell.api.http import JSON, PROBLEM_JSON, Problem
from duebell.formats.records.fields import REFERENCE_PATTERN

Json = dict[str, Any]

_SIGV4 = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "description": "AWS Signature Version 4, for the service execute-api",
    "x-amazon-apigateway-authtype": "awsSigv4",
}
_GATEWAY = {
    "403": {"description": "From API Gateway: unsigned, or not allowed by IAM"},
    "429": {"description": "From API Gateway: throttled"},
}


@cache
def document() -> Json:
    used = {kind for e in ENDPOINTS for kind in (e.body, e.result, Problem) if kind}
    references, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in used],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {kind: schema for (kind, _), schema in references.items()}
    paths: dict[str, Json] = {}
    for endpoint in ENDPOINTS:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "duebell", "version": "1"},
        "paths": paths,
        "components": {"schemas": definitions["$defs"], "securitySchemes": {"sigv4": _SIGV4}},
        "security": [{"sigv4": []}],
    }


def _operation(endpoint: Endpoint, schemas: dict[type, Json]) -> Json:
    def response(status: HTTPStatus) -> Json:
        media_type, kind = (JSON, endpoint.result) if status < 400 else (PROBLEM_JSON, Problem)
        return {"description": status.phrase, "content": {media_type: {"schema": schemas[kind]}}}

    responses = {str(status.value): response(status) for status in _statuses(endpoint)}
    operation: Json = {
        "operationId": endpoint.name,
        "summary": endpoint.summary,
        "parameters": _parameters(endpoint),
        "responses": dict(sorted((responses | _GATEWAY).items())),
    }
    if endpoint.body:
        content = {JSON: {"schema": schemas[endpoint.body]}}
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _statuses(endpoint: Endpoint) -> list[HTTPStatus]:
    statuses = [HTTPStatus.OK, HTTPStatus.BAD_REQUEST]
    if "{id}" in endpoint.path:
        statuses += [HTTPStatus.NOT_FOUND]
    if endpoint.acts:
        statuses += [HTTPStatus.CONFLICT]
    if endpoint.body:
        statuses += [HTTPStatus.REQUEST_ENTITY_TOO_LARGE]
    if endpoint.method == "PUT":
        statuses += [HTTPStatus.CREATED]
    if endpoint.takes_record:
        statuses += [HTTPStatus.UNPROCESSABLE_ENTITY]
    return statuses


def _parameters(endpoint: Endpoint) -> list[Json]:
    parameters: list[Json] = []
    if "{id}" in endpoint.path:
        schema = {"type": "string", "pattern": REFERENCE_PATTERN}
        parameters.append({"name": "id", "in": "path", "required": True, "schema": schema})
    if endpoint.query:
        query = endpoint.query.model_json_schema(ref_template="#/components/schemas/{model}")
        for name, given in query["properties"].items():
            schema = given.get("anyOf", [given])[0]  # a query has no way to say null
            parameters.append({"name": name, "in": "query", "schema": schema})
    return parameters
