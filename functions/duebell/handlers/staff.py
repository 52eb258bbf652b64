"""The staff app. Its input holds cookies, patients' names and what staff have typed."""

import gc
import os
from dataclasses import replace
from functools import cache

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.bucket import S3Bucket
from duebell.handlers.wiring import LambdaEvent, deps, logger, redact_errors
from duebell.staff.app import staff_app
from duebell.staff.oidc import Client, IdentityProvider
from duebell.staff.sign_in import SignIn


@logger.inject_lambda_context(log_event=False)
def handle(event: LambdaEvent, context: LambdaContext) -> LambdaEvent:
    with redact_errors():
        return _app().resolve(_with_cookies(event), context)


def _with_cookies(event: LambdaEvent) -> LambdaEvent:
    """API Gateway moves the Cookie header into a list, and the emulator leaves it as it came."""
    header = event.get("headers", {}).get("cookie")
    return {"cookies": header.split("; "), **event} if header else event


def _provider() -> IdentityProvider:
    settings, runtime = deps().config.staff, deps().runtime
    if settings.issuer and settings.secret:
        return IdentityProvider(runtime, settings.issuer, deps().secret(settings.secret))
    return IdentityProvider(
        runtime,
        os.environ["DUEBELL_STAFF_ISSUER"],
        Client(os.environ["DUEBELL_STAFF_CLIENT"], client_secret=""),
        discovery_url=os.environ.get("DUEBELL_STAFF_DISCOVERY_URL"),
        return_parameter="logout_uri",  # Cognito does not know the standard one.
    )


@cache
def _app() -> APIGatewayHttpResolver:
    with_inbox = replace(deps(), inbox=S3Bucket(os.environ["DUEBELL_DROP_BUCKET"]))
    app = staff_app(with_inbox, SignIn(deps(), os.environ["DUEBELL_STAFF_URL"], _provider()))
    gc.freeze()  # Otherwise a large page makes the collector walk every library that is loaded.
    return app
