"""The FHIR webhook."""

from dataclasses import replace
from http import HTTPStatus

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from duebell.api.feeds import alarm_on_refusal, check_secret, take_rows
from duebell.api.http import HttpError, json_object, resolver, respond
from duebell.config.validation import FieldError
from duebell.domain.record import exact_utc, short_hash
from duebell.formats.fhir.reader import ONLY_IDS, fhir_rows
from duebell.formats.rows import Row
from duebell.intake.files.importer import RowProblem
from duebell.operation import BadRequest
from duebell.ports import Dependencies

# A subscription appends the resource's type and id to the address that it was given.
ROUTES = (
    ("POST", "/hooks/fhir"),
    ("POST", "/hooks/fhir/Appointment"),
    ("POST", "/hooks/fhir/Patient"),
    ("PUT", "/hooks/fhir/Appointment/{id}"),
    ("PUT", "/hooks/fhir/Patient/{id}"),
    ("DELETE", "/hooks/fhir/Appointment/{id}"),
)


def fhir_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app, secret = resolver(), deps.secret(deps.config.fhir.secret or "")

    def serve(id: str = "") -> Response[str]:
        check_secret(app.current_event, secret)
        now = deps.runtime.now()
        with alarm_on_refusal(deps):
            rows = fhir_rows(_resource_in(app.current_event, id), deps.config, now)
            messages = (_as_message(row, now) for row in rows)
            counts, problems = take_rows(deps, messages, by="fhir-webhook")
        if errors := [_by_entry(each) for each in problems if each.rejected]:
            detail = f"{counts['rejected']} of its entries could not be taken; any others were"
            raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, detail, errors=errors)
        warnings = [_by_entry(each) for each in problems]
        return respond(HTTPStatus.OK, {**counts, "details": warnings})

    for method, path in ROUTES:
        app.route(path.replace("{id}", "<id>"), method)(serve)
    return app


def _by_entry(problem: RowProblem) -> FieldError:
    return FieldError(f"{problem.row}.{problem.column}".rstrip("."), problem.cause)


def _resource_in(request: APIGatewayProxyEventV2, id: str) -> object:
    if request.http_method == "DELETE" or (id and not request.body):  # the path is all there is
        said = {"method": request.http_method, "url": f"{request.path.split('/')[-2]}/{id}"}
        return {"resourceType": "Bundle", "entry": [{"request": said}]}
    if not request.body:
        raise BadRequest(f"the request has no body, and so {ONLY_IDS}")
    return json_object(request)


def _as_message(row: Row, now: float) -> Row:
    """A deletion has no time of its own, and nor has a resource from some servers."""
    record = row.record
    if isinstance(record, dict):
        record = {"updated_at": exact_utc(now)} | record
    return replace(
        row, record=record, notes=replace(row.notes, message_id=short_hash(repr(record)))
    )
