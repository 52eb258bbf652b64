"""The public HTTP API invokes this, for Twilio and for unsubscribe links. Anyone can call it."""

from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.secret import ManagedSecret
from duebell.handlers.listening import discreetly, take_all
from duebell.handlers.wiring import logger, world
from duebell.providers.twilio_hook import Forged, read_callback
from duebell.services import consent

Response = dict[str, Any]

_PAGE = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>Email reminders</title>'
    "<h1>Email reminders</h1>{}</html>"
)
_PAGE_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": "default-src 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the page's address holds the token
}
_ASK = '<form method="post"><button>Stop email reminders to this address</button></form>'
_DONE = "<p>Email reminders to this address have stopped. Your appointments are unchanged.</p>"
_NOT_KNOWN = "<p>This link does not work. To stop email reminders, please contact the clinic.</p>"


@logger.inject_lambda_context(log_event=False)
def handle(event: dict[str, Any], context: LambdaContext) -> Response:
    request = APIGatewayProxyEventV2(event)
    with discreetly():
        match request.route_key:
            case "POST /hooks/twilio":
                return _twilio(request)
            case "GET /hooks/unsubscribe/{token}":  # mail scanners follow links, so only ask
                return _page(HTTPStatus.OK, _ASK)
            case "POST /hooks/unsubscribe/{token}":
                if consent.unsubscribe(world(), request.path_parameters["token"]):
                    return _page(HTTPStatus.OK, _DONE)
    return _page(HTTPStatus.NOT_FOUND, _NOT_KNOWN)


def _twilio(request: APIGatewayProxyEventV2) -> Response:
    # Twilio signed the address that we gave it. The request's own headers are the caller's word.
    query = request.raw_query_string
    url = f"{world().hooks_url}/twilio" + (f"?{query}" if query else "")
    signature = request.headers.get("x-twilio-signature", "")
    try:
        form = parse_qsl(request.decoded_body or "", keep_blank_values=True)
        items = read_callback(url, form, signature, _twilio_secret())
    except (Forged, UnicodeDecodeError):
        return {"statusCode": HTTPStatus.FORBIDDEN}
    take_all(items)
    if dict(form).get("MessageStatus", "received") != "received":  # a status, not a text
        return {"statusCode": HTTPStatus.NO_CONTENT}
    headers = {"Content-Type": "text/xml"}
    return {"statusCode": HTTPStatus.OK, "headers": headers, "body": "<Response/>"}  # no answer


@cache
def _twilio_secret() -> ManagedSecret:
    name = world().config.channels["sms"].secret
    assert name
    return ManagedSecret(name)


def _page(status: HTTPStatus, content: str) -> Response:
    return {"statusCode": status, "headers": _PAGE_HEADERS, "body": _PAGE.format(content)}
