"""Stands in for Twilio, so that the local cloud texts nobody. Every message is delivered."""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from http.client import HTTPException
from urllib.parse import parse_qsl, urlencode, urlsplit

from duebell.config.model import Config
from duebell.providers.twilio import signature
from duebell_tools.local.loopback import Request, Response, call

ACCOUNT_SID = "AC" + "0" * 32
AUTH_TOKEN = "duebell-local"
SECRET = json.dumps({"account_sid": ACCOUNT_SID, "auth_token": AUTH_TOKEN})

_DELIVERY_S = 0.5


def is_needed(config: Config) -> bool:
    sms = config.channels.get("sms")
    return sms is not None and sms.provider == "twilio" and sms.url is None


def redirected(config: Config, url: str) -> Config:
    sms = replace(config.channels["sms"], url=url)
    return replace(config, channels={**config.channels, "sms": sms})


def answer(request: Request) -> Response:
    if request.target != f"/2010-04-01/Accounts/{ACCOUNT_SID}/Messages.json":
        return Response(HTTPStatus.NOT_FOUND)
    sid = f"SM{uuid.uuid4().hex}"
    if callback := dict(parse_qsl(request.body.decode())).get("StatusCallback"):
        timer = threading.Timer(_DELIVERY_S, _report, (callback, sid))
        timer.daemon = True
        timer.start()
    body = json.dumps({"sid": sid, "status": "queued"}).encode()
    return Response(HTTPStatus.CREATED, {"Content-Type": "application/json"}, body)


def _report(url: str, sid: str) -> None:
    parts = urlsplit(url)
    assert parts.port
    for status in ("sent", "delivered"):
        form = [("AccountSid", ACCOUNT_SID), ("MessageSid", sid), ("MessageStatus", status)]
        headers = {
            "content-type": "application/x-www-form-urlencoded",
            "x-twilio-signature": signature(url, form, AUTH_TOKEN),
        }
        request = Request("POST", f"{parts.path}?{parts.query}", headers, urlencode(form).encode())
        with suppress(OSError, HTTPException):  # the local cloud is going down
            call(parts.port, request)
