"""The Twilio stand-in and its phones, without a cloud behind them."""

import json
from unittest.mock import ANY
from urllib.parse import parse_qsl, urlencode

import pytest
from twilio.request_validator import RequestValidator

from duebell.config.model import ChannelConfig, Config
from duebell.providers.twilio_account import RETRY
from duebell_tools.local import twilio
from duebell_tools.local.loopback import Request
from duebell_tools.local.phones import MAX_PHONES, MAX_TEXT_CHARS, MAX_TEXTS_PER_PHONE, Phones
from duebell_tools.local.twilio_wire import ACCOUNT_SID, AUTH_TOKEN, HookError
from tests.support.deployment import eventually
from tests.support.server import Answer, Server

CLINIC, ANA, BEN = "+13125550100", "+13125550143", "+13125550144"
SMS = ChannelConfig(provider="twilio", from_=CLINIC)
CONFIG = Config(name="t", region="us-east-1", channels={"sms": SMS})


@pytest.fixture
def hooks():
    with Server() as server:
        yield server


@pytest.fixture
def stand_in(hooks):
    return twilio.StandIn(CONFIG, f"{hooks.url}/hooks")


def send(stand_in, to=ANA, **more):
    target = f"/2010-04-01/Accounts/{ACCOUNT_SID}/Messages.json"
    form = urlencode({"To": to, "Body": "See you at 9", **more}).encode()
    response = stand_in(Request("POST", target, {}, form))
    return response.status, json.loads(response.body)


def signed_fields(request, url):
    fields = dict(parse_qsl(request.body.decode()))
    signature = request.headers["X-Twilio-Signature"]
    assert RequestValidator(AUTH_TOKEN).validate(url, fields, signature)
    return fields


def statuses(stand_in):
    return [text.status for phone in stand_in.phones.newest_first() for text in phone.texts]


@pytest.mark.parametrize(
    ("code", "status"), [("", "delivered"), ("30003", "undelivered"), ("30006", "undelivered")]
)
def test_it_signs_its_receipts_as_twilio_does(stand_in, hooks, code, status):
    callback = f"{hooks.url}/hooks/twilio?id=r-1"
    stand_in.phones.set_failure(ANA, "30003")
    stand_in.phones.set_failure(ANA, code)
    http_status, body = send(stand_in, StatusCallback=f"{callback}{RETRY}")
    assert http_status == 201
    eventually(lambda: len(hooks.requests) == 2)
    reports = [signed_fields(request, callback) for request in hooks.requests]
    assert [(r["MessageSid"], r["MessageStatus"], r.get("ErrorCode", "")) for r in reports] == [
        (body["sid"], "sent", ""),
        (body["sid"], status, code),
    ]
    assert statuses(stand_in) == [status]


def test_it_posts_a_reply_as_twilio_does(stand_in, hooks):
    stand_in.reply(ANA, "Sí & gracias + 👍")
    [request] = hooks.requests
    assert request.path == "/hooks/twilio"
    assert signed_fields(request, f"{hooks.url}/hooks/twilio") == {
        "MessageSid": ANY,
        "AccountSid": ACCOUNT_SID,
        "From": ANA,
        "To": CLINIC,
        "Body": "Sí & gracias + 👍",
        "NumMedia": "0",
        "SmsStatus": "received",
    }
    assert statuses(stand_in) == ["received"]


@pytest.mark.parametrize(("answer", "why"), [(Answer(403), "answered 403"), (None, "no answer")])
def test_a_stop_holds_even_if_the_hook_does_not_take_it(stand_in, hooks, answer, why):
    hooks.respond = lambda _: answer
    with pytest.raises(HookError, match=why):
        stand_in.reply(ANA, "STOP")
    send(stand_in)
    assert statuses(stand_in) == ["not taken", "refused"]


@pytest.mark.parametrize(
    "word",
    ["STOP", " stop ", "StopAll", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"],
)
def test_a_bare_stop_word_blocks_that_number(stand_in, word):
    stand_in.reply(ANA, word)
    stand_in.reply(ANA, "yes please")
    assert send(stand_in) == (400, {"code": 21610, "message": ANY})
    assert send(stand_in, BEN)[0] == 201


@pytest.mark.parametrize("word", ["START", "unstop", "Yes"])
def test_a_bare_start_word_unblocks_it(stand_in, word):
    for body in ("STOP", word, "stop please"):
        stand_in.reply(ANA, body)
    assert send(stand_in)[0] == 201


def test_it_refuses_what_is_no_number(stand_in):
    assert send(stand_in, "+999") == (400, {"code": 21211, "message": ANY})
    assert not stand_in.phones.newest_first()


def test_memory_is_bounded_and_a_stop_or_a_failure_is_forgotten_last():
    phones = Phones()
    phones.reply_from(ANA, "STOP")
    phones.set_failure(BEN, "30006")
    for n in range(MAX_PHONES * 2):
        phones.text_to(f"+1303555{n:04}", "Hello")
    for n in range(MAX_TEXTS_PER_PHONE + 1):
        phones.text_to(CLINIC, f"{n} {'x' * MAX_TEXT_CHARS}")
    newest, *_, failing, blocked = kept = phones.newest_first()
    assert (len(kept), failing.number, blocked.number) == (MAX_PHONES, BEN, ANA)
    assert [len(text.body) for text in newest.texts] == [MAX_TEXT_CHARS] * MAX_TEXTS_PER_PHONE
    assert newest.texts[0].body.startswith("1 ")


def test_it_stands_in_only_for_a_twilio_channel_without_a_url():
    assert twilio.stands_in_for(CONFIG)
    assert not twilio.stands_in_for(twilio.redirected(CONFIG, "http://127.0.0.1:9"))
