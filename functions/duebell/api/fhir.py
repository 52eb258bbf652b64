"""The FHIR webhook, for record systems that cannot sign a request. Anyone can call it."""

import hashlib
import hmac
from http import HTTPStatus
from itertools import islice

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from duebell.api.http import HttpError, json_object, resolver, respond
from duebell.config.validation import FieldError
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.metrics import Metric
from duebell.intake.export import Export
from duebell.intake.formats.fhir import fhir_rows
from duebell.intake.importer import Importer, RowProblem
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import Dependencies, Secret

# A subscription appends the resource's type and id to the address that it was given.
ROUTES = (
    ("POST", "/hooks/fhir"),
    ("POST", "/hooks/fhir/Appointment"),
    ("PUT", "/hooks/fhir/Appointment/{id}"),
    ("PUT", "/hooks/fhir/Patient/{id}"),
)


def fhir_app(deps: Dependencies) -> APIGatewayHttpResolver:
    app, secret = resolver(), deps.secret(deps.config.fhir.secret or "")

    def serve(id: str = "") -> Response[str]:  # the resource says its own id
        _check_bearer(app.current_event, secret)
        return _take(deps, json_object(app.current_event))

    for method, path in ROUTES:
        app.route(path.replace("{id}", "<id>"), method)(serve)
    return app


def _check_bearer(request: APIGatewayProxyEventV2, secret: Secret) -> None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    shown = token.strip() if scheme.lower() == "bearer" else ""
    if not (shown and hmac.compare_digest(_digest(shown), _digest(secret.read()))):
        challenge = {"WWW-Authenticate": "Bearer"}
        raise HttpError(HTTPStatus.UNAUTHORIZED, "needs the bearer secret", headers=challenge)


def _digest(text: str) -> bytes:
    """Equally long, so that the comparison's time does not tell the secret's length."""
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _take(deps: Dependencies, resource: object) -> Response[str]:
    rows = list(islice(fhir_rows(resource, deps.config, deps.runtime.now()), MAX_RECORDS + 1))
    if len(rows) > MAX_RECORDS:
        detail = f"the bundle has more than {MAX_RECORDS} entries; use the drop bucket"
        raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
    problems: list[RowProblem] = []
    importer = Importer(
        call=Dispatcher(deps, "act", by="fhir-webhook"),
        export=Export(rows, deps.config, deps.runtime.now(), as_of=None),
        on_problem=problems.append,
    )
    list(importer.import_rows())
    counts = importer.progress.counts
    if rejected := [problem for problem in problems if problem.rejected]:
        # The caller is a machine, and may tell nobody.
        deps.runtime.emit(None, {Metric.REJECTED_ROWS: counts["rejected"]})
        errors = [FieldError(f"{r.row}.{r.column}".rstrip("."), r.cause) for r in rejected]
        detail = f"{counts['rejected']} of {len(rows)} entries were not taken; any others were"
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, detail, errors=errors)
    return respond(HTTPStatus.OK, counts)
