"""The FHIR webhook, for record systems that cannot sign a request. Anyone can call it."""

import hashlib
import hmac
from collections.abc import Callable
from http import HTTPStatus
from itertools import islice

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from duebell.api.http import FieldError, HttpError, json_object, resolver, respond
from duebell.files import fhir_rows
from duebell.importer import Importer, RejectedRow
from duebell.ports import Secret, World
from duebell.services.operations.caller import caller
from duebell.services.operations.schedule import MOST_RECORDS

# A subscription appends the resource's type and id to the address that it was given.
ROUTES = (
    ("POST", "/hooks/fhir"),
    ("POST", "/hooks/fhir/Appointment"),
    ("PUT", "/hooks/fhir/Appointment/{id}"),
    ("PUT", "/hooks/fhir/Patient/{id}"),
)


def webhook(
    world: World, secret: Secret, on_rejected: Callable[[int], None]
) -> APIGatewayHttpResolver:
    app = resolver()

    def serve(id: str = "") -> Response[str]:  # the resource says its own id
        _check_bearer(app.current_event, secret)
        return _take(world, json_object(app.current_event), on_rejected)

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


def _take(world: World, resource: object, on_rejected: Callable[[int], None]) -> Response[str]:
    rows = list(islice(fhir_rows(resource, world.config), MOST_RECORDS + 1))
    if len(rows) > MOST_RECORDS:
        detail = f"the bundle has more than {MOST_RECORDS} entries; use the drop bucket"
        raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
    rejected: list[RejectedRow] = []
    importer = Importer(
        call=caller(world, by="fhir-webhook"),
        on_rejected=rejected.append,
        as_of=world.runtime.now(),
    )
    list(importer.take(rows))
    counts = importer.progress.counts
    if rejected:
        on_rejected(counts["rejected"])  # the caller is a machine, and may tell nobody
        errors = [FieldError(f"{r.number}.{r.column}".rstrip("."), r.cause) for r in rejected]
        detail = f"{counts['rejected']} of {len(rows)} entries were not taken; any others were"
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, detail, errors=errors)
    return respond(HTTPStatus.OK, counts)
