"""The FHIR webhook. Every answer is an OperationOutcome, since a server parses it as FHIR."""

import re
from dataclasses import replace
from http import HTTPStatus

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from duebell.api.feeds import alarm_on_refusal, check_secret, take_rows
from duebell.api.http import HttpError, as_http_error, json_object, resolver, respond
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import exact_utc, short_hash
from duebell.domain.schedule.feeds import FHIR
from duebell.domain.schedule.source import Appointment
from duebell.formats.fhir.deletions import Deletion
from duebell.formats.fhir.reader import ONLY_IDS, fhir_rows
from duebell.formats.rows import Row
from duebell.intake.external_ids import reference_of
from duebell.intake.files.importer import RowProblem
from duebell.intake.health import note_heard
from duebell.operation import BadRequest, Refusal
from duebell.ports import Dependencies
from duebell.queries import owned_by

# A subscription appends the resource's type and id to the address that it was given.
ROUTES = (
    ("POST", "/hooks/fhir"),
    ("POST", "/hooks/fhir/Appointment"),
    ("POST", "/hooks/fhir/Patient"),
    ("PUT", "/hooks/fhir/Appointment/{id}"),
    ("PUT", "/hooks/fhir/Patient/{id}"),
    ("DELETE", "/hooks/fhir/Appointment/{id}"),
    ("DELETE", "/hooks/fhir/Patient/{id}"),
)
_MEDIA_TYPE = "application/fhir+json"
# These are from FHIR's IssueType codes.
_ISSUE_TYPES: dict[int, str] = {
    HTTPStatus.BAD_REQUEST: "structure",
    HTTPStatus.UNAUTHORIZED: "login",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "too-long",
}


def fhir_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app, secret = resolver(_refusal), deps.secret(deps.config.fhir.secret or "")

    def serve(id: str = "") -> Response[str]:
        check_secret(app.current_event, secret)
        now = deps.runtime.now()
        with alarm_on_refusal(deps, FHIR):
            rows = fhir_rows(_resource_in(app.current_event, id), deps.config, now)
            rows = (_completed(deps, row) if isinstance(row, Deletion) else row for row in rows)
            messages = (_as_message(row, now) for row in rows)
            counts, problems = take_rows(deps, messages, FHIR)
        note_heard(deps, FHIR, now)
        return _answer(counts, problems)

    for method, path in ROUTES:
        app.route(path.replace("{id}", "<id>"), method)(serve)
    return app


def _answer(counts: dict[str, int], problems: list[RowProblem]) -> Response[str]:
    """A server sends a refused change again and again, while later changes wait behind it.

    So a rejected visit that has an id counts as delivered: it is held, and an alarm has gone off.
    """
    issues, status = [], HTTPStatus.OK
    for each in problems:
        is_lost = each.rejected and not each.appointment
        status = HTTPStatus.UNPROCESSABLE_ENTITY if is_lost else status
        place = ", ".join(filter(None, (f"entry {each.row}", each.column)))
        code = "invalid" if each.rejected else "informational"
        issues.append(_issue("error" if is_lost else "warning", code, f"{place}: {each.cause}"))
    summary = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    issues.append(_issue("information", "informational", summary or "nothing to take"))
    return _outcome(status, issues)


def _refusal(error: HttpError | Refusal) -> Response[str]:
    error = as_http_error(error)
    status, detail = error.problem.status, error.problem.detail
    issue = _issue("error", _ISSUE_TYPES.get(status, "processing"), detail)
    return _outcome(status, [issue], **error.headers)


def _issue(severity: str, code: str, text: str) -> dict[str, str]:
    return {"severity": severity, "code": code, "diagnostics": text}


def _outcome(status: int, issues: list[dict[str, str]], **headers: str) -> Response[str]:
    outcome = {"resourceType": "OperationOutcome", "issue": issues}
    return respond(status, outcome, _MEDIA_TYPE, **headers)


def _resource_in(request: APIGatewayProxyEventV2, id: str) -> object:
    if deleted := request.headers.get("x-medplum-deleted-resource", "").strip():
        if not re.fullmatch(r"[A-Z][A-Za-z]+/[^/?\s]+", deleted):
            raise BadRequest("X-Medplum-Deleted-Resource must be a type and an id")
        return _without_body("DELETE", deleted)
    if request.http_method == "DELETE" or (id and not request.body):  # the path is all there is
        return _without_body(request.http_method, f"{request.path.split('/')[-2]}/{id}")
    if not request.body:
        raise BadRequest(f"the request has no body, and so {ONLY_IDS}")
    return json_object(request)


def _without_body(method: str, url: str) -> object:
    return {"resourceType": "Bundle", "entry": [{"request": {"method": method, "url": url}}]}


def _completed(deps: Dependencies, row: Deletion) -> Row:
    """Finds what was deleted, and holds a patient's coming visits."""
    if row.external_id:
        if (reference := reference_of(deps, row.external_id)) is None:
            return Row(row.number, is_skipped=True)
        row = row.of(reference) if reference else row
    if not (row.is_patient and row.id):
        return row
    # No merge is followed, because deleting a retired chart says nothing about its survivor.
    visits = owned_by(deps.store, Appointment, deps.keyed_hash(Recipient.KIND, row.id))
    now = deps.runtime.now()
    return replace(
        row, maybe_ids=[v.id for v in visits if v.state == "booked" and v.start_at > now]
    )


def _as_message(row: Row, now: float) -> Row:
    """A deletion has no time of its own, and nor has a resource from some servers."""
    record = row.record
    if isinstance(record, dict):
        record = {"updated_at": exact_utc(now)} | record
    return replace(
        row, record=record, notes=replace(row.notes, message_id=short_hash(repr(record)))
    )
