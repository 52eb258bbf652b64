"""The forwarder and the Twilio stand-in, without a cloud behind them."""

import json
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from twilio.request_validator import RequestValidator

from duebell.config.model import ChannelConfig, Config
from duebell_tools.local import twilio
from duebell_tools.local.forwarder import Forwarder
from duebell_tools.local.loopback import Request, call, serving
from tests.support.deployment import eventually
from tests.support.server import Answer, Server


def post(url, target, body=b""):
    return call(urlsplit(url).port, Request("POST", target, {"x-test": "kept"}, body))


def test_the_forwarder_picks_an_api_by_path_and_changes_only_the_host():
    forwarder = Forwarder()
    with Server() as emulator, serving(forwarder) as url:
        emulator.respond = lambda request: Answer(418, body=request.headers["Host"].encode())
        hooks, rest = (f"{id}.execute-api.127.0.0.1:{emulator.server_port}" for id in "ab")
        forwarder.add(f"http://{hooks}/hooks")
        assert post(url, "/status").status == 404
        forwarder.add(f"http://{rest}")
        assert post(url, "/hooksmith").body.decode() == rest

        response = post(url, "/hooks/twilio?id=a%3Ab", b"Body=hi")
        assert (response.status, response.body.decode()) == (418, hooks)
        seen = emulator.requests[-1]
        assert (seen.path, seen.body) == ("/hooks/twilio?id=a%3Ab", b"Body=hi")
        assert seen.headers["X-Test"] == "kept"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"sec-fetch-site": "none"}, 200),  # typed into the address bar
        ({"host": "rebound.example.com:8000"}, 403),
        ({"origin": "https://example.com"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_the_forwarder_signs_for_anyone_here_but_a_website(headers, status):
    forwarder = Forwarder()
    with Server() as emulator, serving(forwarder) as url:
        emulator.respond = lambda _: Answer(200)
        forwarder.add(f"http://a.execute-api.127.0.0.1:{emulator.server_port}", signed_for="here")
        assert call(urlsplit(url).port, Request("POST", "/batch", headers, b"{}")).status == status
        signed = ["/here/execute-api/" in r.headers["Authorization"] for r in emulator.requests]
        assert signed == [True] * (status == 200)


def test_the_stand_in_signs_its_receipts_as_twilio_does():
    with Server() as hooks, serving(twilio.answer) as url:
        callback = f"{hooks.url}/hooks/twilio?id=r-1"
        form = urlencode({"To": "+12025550143", "StatusCallback": f"{callback}#rc=3"}).encode()
        response = post(url, f"/2010-04-01/Accounts/{twilio.ACCOUNT_SID}/Messages.json", form)
        assert response.status == 201
        eventually(lambda: len(hooks.requests) == 2)
    for request, status in zip(hooks.requests, ("sent", "delivered"), strict=True):
        fields, signature = (
            dict(parse_qsl(request.body.decode())),
            request.headers["X-Twilio-Signature"],
        )
        assert fields["MessageSid"] == json.loads(response.body)["sid"]
        assert fields["MessageStatus"] == status
        assert RequestValidator(twilio.AUTH_TOKEN).validate(callback, fields, signature)


def test_it_stands_in_only_for_a_twilio_channel_without_a_url():
    config = Config(
        name="t", region="us-east-1", channels={"sms": ChannelConfig(provider="twilio")}
    )
    assert twilio.is_needed(config)
    assert not twilio.is_needed(twilio.redirected(config, "http://127.0.0.1:9"))
