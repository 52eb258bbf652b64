"""Stands in for Twilio, so that the local cloud texts and calls nobody."""

import threading
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate
from http import HTTPStatus
from urllib.parse import parse_qsl, urlsplit

from duebell.config.model import ChannelConfig, Config, ProviderConfig
from duebell.domain.patients import addresses
from duebell.providers.twilio_account import RETRY
from duebell_tools.local.loopback import Request, Response
from duebell_tools.local.phones import Phones, Text
from duebell_tools.local.switchboard import Switchboard
from duebell_tools.local.twilio_wire import ACCOUNT_SID, HookError, as_json, post, refusal

_TEXTS, _CALLS = "twilio", "twilio-voice"  # These name its rows among the vendors.
_DELIVERY_S = 0.5
_SERVICE_NUMBER = "+12025550100"  # fictional: the config of a messaging service names none


def stands_in_for(config: Config) -> list[ProviderConfig]:
    return [p for channel in config.channels.values() for p in channel.providers if _is_ours(p)]


def takes_texts(config: Config) -> bool:
    return any(each.provider == _TEXTS for each in stands_in_for(config))


def redirected(config: Config, url: str) -> Config:
    channels = {name: _redirected(each, url) for name, each in config.channels.items()}
    return replace(config, channels=channels)


def _redirected(channel: ChannelConfig, url: str) -> ChannelConfig:
    if channel.backup and _is_ours(channel.backup):
        channel = replace(channel, backup=replace(channel.backup, url=url))
    return replace(channel, url=url) if _is_ours(channel) else channel


def _is_ours(provider: ProviderConfig) -> bool:
    return provider.provider in (_TEXTS, _CALLS) and provider.url is None


class StandIn:
    def __init__(self, config: Config, hooks_url: str) -> None:
        self.phones = Phones()
        self.calls = Switchboard(self.phones)
        self._country, self._hook_url = config.country, f"{hooks_url}/twilio{RETRY}"
        texting = (each for each in stands_in_for(config) if each.provider == _TEXTS)
        ours = next(texting, ProviderConfig(provider=_TEXTS))
        self._own_number = ours.from_ or _SERVICE_NUMBER
        self._service_sid = ours.messaging_service_sid

    def __call__(self, request: Request) -> Response:
        target, form = urlsplit(request.target), request.form()
        path = target.path.removeprefix(f"/2010-04-01/Accounts/{ACCOUNT_SID}/")
        query = dict(parse_qsl(target.query))
        match request.method, path.split("/"):
            case "GET", ["Messages.json"]:
                return self._list(query.get("To"))
            case "GET", ["Calls.json"]:
                return self.calls.list(query)
            case "POST", ["Calls", name] if name.endswith(".json"):
                return self.calls.update(name.removesuffix(".json"), form)
            case "POST", [("Messages.json" | "Calls.json") as resource]:
                try:
                    number = addresses.phone(form.get("To", ""), self._country)
                except ValueError:
                    return refusal(21211, "Invalid 'To' phone number")
                create = self.calls.create if resource == "Calls.json" else self._text
                return create(number, form)
        return Response(HTTPStatus.NOT_FOUND)

    def reply(self, number: str, body: str) -> None:
        """Raises HookError. A STOP blocks the number even then, as at Twilio."""
        text = self.phones.reply_from(number, body)
        fields = {"MessageSid": text.sid, "From": number, "To": self._own_number, "Body": text.body}
        try:
            post(self._hook_url, fields | {"NumMedia": "0", "SmsStatus": "received"})
        except HookError:
            text.status = "not taken"
            raise
        text.status = "received"

    def _text(self, number: str, form: dict[str, str]) -> Response:
        text = self.phones.text_to(number, form.get("Body", ""))
        if text.status == "refused":
            return refusal(int(text.error_code), "The recipient has opted out")
        timer = threading.Timer(_DELIVERY_S, _deliver, (text, number, form.get("StatusCallback")))
        timer.daemon = True
        timer.start()
        return as_json(HTTPStatus.CREATED, sid=text.sid, status="queued")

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
        return as_json(
            HTTPStatus.OK, messages=[each for each in listed if to in (None, each["to"])]
        )


def _deliver(text: Text, number: str, callback_url: str | None) -> None:
    text.status = "undelivered" if text.error_code else "delivered"
    if not callback_url:
        return
    error = {"ErrorCode": text.error_code} if text.error_code else {}
    for report in ({"MessageStatus": "sent"}, {"MessageStatus": text.status, **error}):
        with suppress(HookError):  # such as when the local cloud is going down
            post(callback_url, {"MessageSid": text.sid, "To": number, **report})
