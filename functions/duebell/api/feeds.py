"""What the FHIR and HL7 webhooks share. They are for systems that cannot sign a request."""

import base64
import hashlib
import hmac
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from itertools import islice
from typing import NamedTuple

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from duebell.api.http import HttpError, as_http_error
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.metrics import Metric
from duebell.domain.schedule.imports import ImportOutcome, ImportReport, Way
from duebell.formats.export import Export
from duebell.formats.rows import Row
from duebell.intake.files.importer import Importer, RowProblem, faults_in
from duebell.intake.health import store_report
from duebell.operation import Refusal
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import Dependencies, Secret


class Taken(NamedTuple):
    counts: dict[str, int]
    problems: list[RowProblem]


def check_secret(request: APIGatewayProxyEventV2, secret: Secret) -> None:
    """Anybody can call a webhook."""
    shown = _secret_in(request.headers.get("authorization", ""))
    if not (shown and hmac.compare_digest(_digest(shown), _digest(secret.read()))):
        # Some clients send a password only once they are asked, and read only the first scheme.
        challenge = {"WWW-Authenticate": 'Basic realm="duebell", Bearer realm="duebell"'}
        detail = "needs the secret, as a bearer token or as a Basic password"
        raise HttpError(HTTPStatus.UNAUTHORIZED, detail, headers=challenge)


@contextmanager
def alarm_on_refusal(deps: Dependencies, feed: Way) -> Iterator[None]:
    """The caller is a machine, and may tell nobody."""
    try:
        yield
    except (HttpError, Refusal) as refusal:
        deps.runtime.emit(None, {Metric.REJECTED_ROWS: 1})
        _report(deps, feed, ImportOutcome(refusal=as_http_error(refusal).problem.detail))
        raise


def take_rows(deps: Dependencies, rows: Iterable[Row], feed: Way) -> Taken:
    if len(rows := list(islice(rows, MAX_RECORDS + 1))) > MAX_RECORDS:
        detail = f"the body has more than {MAX_RECORDS} records; use the drop bucket"
        raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
    problems: list[RowProblem] = []
    importer = Importer(
        call=Dispatcher(deps, "act", by=f"{feed}-webhook"),
        export=Export(rows, deps.config, deps.runtime.now(), as_of=None),
        on_problem=problems.append,
    )
    list(importer.import_rows())
    if rejected := importer.progress.counts["rejected"]:
        deps.runtime.emit(None, {Metric.REJECTED_ROWS: rejected})
        _report(deps, feed, ImportOutcome(faults=faults_in(x for x in problems if x.rejected)))
    return Taken(importer.progress.counts, problems)


def _report(deps: Dependencies, feed: Way, outcome: ImportOutcome) -> None:
    now = deps.runtime.now()
    store_report(deps, ImportReport(id=deps.runtime.token(), at=now, way=feed, outcome=outcome))


def _secret_in(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            _, _, password = base64.b64decode(token.strip(), validate=True).partition(b":")
            return password.decode()
    return token.strip() if scheme.lower() == "bearer" else ""


def _digest(text: str) -> bytes:
    """Digests are equally long, so the comparison's time does not tell the secret's length."""
    return hashlib.sha256(text.encode(errors="replace")).digest()
