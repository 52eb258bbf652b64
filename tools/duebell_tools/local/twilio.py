"""Stands in for Twilio, so that the local cloud texts nobody."""

import json
import threading
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate
from http import HTTPStatus
from http.client import HTTPException
from urllib.parse import parse_qsl, urlencode, urlsplit

from duebell.config.model import Config, ProviderConfig
from duebell.domain.patients import addresses
from duebell.providers.twilio_account import RETRY, signature
from duebell_tools.local.loopback import Request, Response, call
from duebell_tools.local.phones import Phones, Text

ACCOUNT_SID = "AC" + "0" * 32
AUTH_TOKEN = "duebell-local"
SECRET = json.dumps({"account_sid": ACCOUNT_SID, "auth_token": AUTH_TOKEN})

_DELIVERY_S = 0.5
_SERVICE_NUMBER = "+12025550100"  # fictional: the config of a messaging service names none


def stands_in_for(config: Config) -> list[ProviderConfig]:
    sms = config.channels.get("sms")
    return [each for each in sms.providers if _is_ours(each)] if sms else []


def redirected(config: Config, url: str) -> Config:
    sms = config.channels["sms"]
    if sms.backup and _is_ours(sms.backup):
        sms = replace(sms, backup=replace(sms.backup, url=url))
    sms = replace(sms, url=url) if _is_ours(sms) else sms
    return replace(config, channels={**config.channels, "sms": sms})


def _is_ours(provider: ProviderConfig) -> bool:
    return provider.provider == "twilio" and provider.url is None


class HookError(Exception):
    """The deployment did not take what was posted to it."""


class StandIn:
    def __init__(self, config: Config, hooks_url: str) -> None:
        self.phones = Phones()
        self._country, self._hook_url = config.country, f"{hooks_url}/twilio{RETRY}"
        ours = next(iter(stands_in_for(config)), ProviderConfig(provider="twilio"))
        self._own_number = ours.from_ or _SERVICE_NUMBER
        self._service_sid = ours.messaging_service_sid

    def __call__(self, request: Request) -> Response:
        target = urlsplit(request.target)
        if target.path != f"/2010-04-01/Accounts/{ACCOUNT_SID}/Messages.json":
            return Response(HTTPStatus.NOT_FOUND)
        if request.method == "GET":
            return self._list(dict(parse_qsl(target.query)).get("To"))
        form = request.form()
        try:
            number = addresses.phone(form.get("To", ""), self._country)
        except ValueError:
            return _json(HTTPStatus.BAD_REQUEST, code=21211, message="Invalid 'To' phone number")
        text = self.phones.text_to(number, form.get("Body", ""))
        if text.status == "refused":
            code = int(text.error_code)
            return _json(HTTPStatus.BAD_REQUEST, code=code, message="The recipient has opted out")
        timer = threading.Timer(_DELIVERY_S, _deliver, (text, number, form.get("StatusCallback")))
        timer.daemon = True
        timer.start()
        return _json(HTTPStatus.CREATED, sid=text.sid, status="queued")

    def reply(self, number: str, body: str) -> None:
        """Raises HookError. A STOP blocks the number even then, as at Twilio."""
        text = self.phones.reply_from(number, body)
        fields = {"MessageSid": text.sid, "From": number, "To": self._own_number, "Body": text.body}
        try:
            _post(self._hook_url, fields | {"NumMedia": "0", "SmsStatus": "received"})
        except HookError:
            text.status = "not taken"
            raise
        text.status = "received"

    def _list(self, to: str | None) -> Response:
        """It keeps few enough texts for one page, and duebell checks their times itself."""
        texts = ((t, phone.number) for phone in self.phones.newest_first() for t in phone.texts)
        listed = (
            {
                "sid": text.sid,
                "date_created": formatdate(text.at, usegmt=True),
                "direction": "inbound" if text.is_reply else "outbound-api",
                "from": number if text.is_reply else self._own_number,
                "to": self._own_number if text.is_reply else number,
                "messaging_service_sid": self._service_sid,
                "body": text.body,
                "status": "received" if text.is_reply else text.status,
            }
            for text, number in sorted(texts, key=lambda each: each[0].at, reverse=True)
            if text.status != "refused" and (to or text.is_reply)
        )
        return _json(HTTPStatus.OK, messages=[each for each in listed if to in (None, each["to"])])


def _deliver(text: Text, number: str, callback_url: str | None) -> None:
    text.status = "undelivered" if text.error_code else "delivered"
    if not callback_url:
        return
    error = {"ErrorCode": text.error_code} if text.error_code else {}
    for report in ({"MessageStatus": "sent"}, {"MessageStatus": text.status, **error}):
        with suppress(HookError):  # such as when the local cloud is going down
            _post(callback_url, {"MessageSid": text.sid, "To": number, **report})


def _post(url: str, fields: dict[str, str]) -> None:
    parts = urlsplit(url)
    assert parts.port
    form = [("AccountSid", ACCOUNT_SID), *fields.items()]
    headers = {
        "content-type": "application/x-www-form-urlencoded",
        "x-twilio-signature": signature(url, form, AUTH_TOKEN),
    }
    target = f"{parts.path}?{parts.query}".removesuffix("?")
    try:
        status = call(parts.port, Request("POST", target, headers, urlencode(form).encode())).status
    except (OSError, HTTPException):
        raise HookError("it gave no answer") from None
    if status >= HTTPStatus.MULTIPLE_CHOICES:
        raise HookError(f"it answered {status}")


def _json(http_status: HTTPStatus, **body: object) -> Response:
    return Response(http_status, {"Content-Type": "application/json"}, json.dumps(body).encode())
