"""How the Twilio stand-in speaks: its made-up account, its replies and its signed requests."""

import json
from http import HTTPStatus
from http.client import HTTPException
from urllib.parse import urlencode, urlsplit

from duebell.providers.twilio_account import signature
from duebell_tools.local.loopback import Request, Response, call

ACCOUNT_SID = "AC" + "0" * 32
AUTH_TOKEN = "duebell-local"
SECRET = json.dumps({"account_sid": ACCOUNT_SID, "auth_token": AUTH_TOKEN})


class HookError(Exception):
    """The deployment did not take what was posted to it."""


def post(url: str, fields: dict[str, str]) -> bytes:
    """Returns the body of the answer. Whatever host the URL names, this calls loopback."""
    parts = urlsplit(url)
    if not parts.port:
        raise HookError("its address is not the local cloud's")
    form = [("AccountSid", ACCOUNT_SID), *fields.items()]
    headers = {
        "content-type": "application/x-www-form-urlencoded",
        "x-twilio-signature": signature(url, form, AUTH_TOKEN),
    }
    target = f"{parts.path}?{parts.query}".removesuffix("?")
    try:
        answer = call(parts.port, Request("POST", target, headers, urlencode(form).encode()))
    except (OSError, HTTPException):
        raise HookError("it gave no answer") from None
    if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise HookError(f"it answered {answer.status}")
    return answer.body


def as_json(http_status: HTTPStatus, **body: object) -> Response:
    return Response(http_status, {"Content-Type": "application/json"}, json.dumps(body).encode())


def refusal(code: int, message: str) -> Response:
    return as_json(HTTPStatus.BAD_REQUEST, code=code, message=message)
