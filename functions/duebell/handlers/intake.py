"""The ways in for a clinic's own systems. Their input holds patients' details."""

import os
from functools import cache, partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.api.app import api_app
from duebell.api.fhir import fhir_app
from duebell.api.hl7 import hl7_app
from duebell.aws.bucket import S3Bucket
from duebell.handlers.wiring import LambdaEvent, deps, ends_at, logger, redact_errors
from duebell.intake.files.drop import Drop
from duebell.operations.dispatcher import Dispatcher


@logger.inject_lambda_context(log_event=False)
def api(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    """Deployed as `api-read`, whose role cannot write, and as `api-act`."""
    with redact_errors():
        return _api().resolve(event, context)


@logger.inject_lambda_context(log_event=False)
def fhir(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    with redact_errors():
        return _fhir().resolve(event, context)


@logger.inject_lambda_context(log_event=False)
def hl7(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    with redact_errors():
        return _hl7().resolve(event, context)


@logger.inject_lambda_context(log_event=False)
def drop(event: LambdaEvent, context: LambdaContext) -> None:
    """An upload wakes this, and so does a schedule. Neither says which file."""
    with redact_errors():
        Drop(deps(), _bucket(), partial(Dispatcher, deps(), "act"), ends_at(context)).run()


_api = cache(lambda: api_app(deps()))
_fhir = cache(lambda: fhir_app(deps()))
_hl7 = cache(lambda: hl7_app(deps()))


@cache
def _bucket() -> S3Bucket:
    return S3Bucket(os.environ["DUEBELL_DROP_BUCKET"])
