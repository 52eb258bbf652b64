from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import ANY
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from twilio.request_validator import RequestValidator

from duebell.api.hooks import hooks_app
from duebell.config.model import ChannelConfig, Config, ProviderConfig
from duebell.domain.patients.consent import Consent
from duebell.domain.providers.provider import AddressBlocked, DeliveryStatus, InboundText, Receipt
from duebell.domain.replies.reply import PatientReply
from duebell.ports import NotReady
from duebell.providers.adapter import Callback, Forged
from duebell.providers.twilio_account import RETRY, signature
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore
from tests.providers.rig import HOOKS, OURS, PHONE, CachedSecret, adapter, twilio_secret
from tests.support.builders import NOW
from tests.support.docs import ROOT

INBOUND = f"{HOOKS}/twilio"
STATUS = f"{INBOUND}?id=v.1%3Aa&claim=c-1"
DELIVERED = {"MessageSid": "SM1", "MessageStatus": "delivered", "To": PHONE, "From": OURS}

names = st.sampled_from([*DELIVERED, "Body", "ErrorCode", "OptOutType"]) | st.text()
forms = st.dictionaries(names, st.sampled_from(["failed", "21610", PHONE, "STOP"]) | st.text())


def twilio(secret=None, now=lambda: NOW):
    return adapter(ChannelConfig(provider="twilio"), secret or CachedSecret(twilio_secret()), now)


def callback(url, fields, signed):
    return Callback(url, {"x-twilio-signature": signed}, urlencode(fields))


def post(url, fields, token="t0ken", hook=None, signed_url=None):
    signed = RequestValidator(token).compute_signature(signed_url or url, fields)
    return (hook or twilio()).read_callback(callback(url, fields, signed)).events


@given(forms)
def test_signatures_are_those_of_twilios_library(fields):
    theirs = RequestValidator("t0ken").compute_signature(STATUS, fields)
    assert signature(STATUS + RETRY, list(fields.items()), "t0ken") == theirs


def test_the_port_may_be_signed_or_not():
    with_port = STATUS.replace(".com", ".com:443")
    assert post(STATUS, DELIVERED, signed_url=with_port)
    assert post(with_port, DELIVERED, signed_url=STATUS)


@pytest.mark.parametrize(
    ("status", "error", "meaning", "code"),
    [
        ("queued", "", DeliveryStatus.ACCEPTED, "twilio-queued"),
        ("sent", "", DeliveryStatus.ACCEPTED, "twilio-sent"),
        ("delivered", "", DeliveryStatus.DELIVERED, "twilio-delivered"),
        ("undelivered", "30005", DeliveryStatus.UNDELIVERED, "twilio-30005"),
        ("failed", PHONE[1:], DeliveryStatus.UNDELIVERED, "twilio-failed"),
    ],
)
def test_a_status_is_a_receipt(status, error, meaning, code):
    fields = DELIVERED | {"MessageStatus": status, "ErrorCode": error}
    assert post(STATUS, fields) == [Receipt("v.1:a", "c-1", meaning, code, cause=ANY)]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        *((code, "account-problem") for code in (30002, 30032, 30033, 30034, 30035)),
        *((code, "carrier-cap") for code in (30023, 30027)),
        *((code, "throttled") for code in (30001, 30022)),
        *((code, "bad-address") for code in (30003, 30005, 30006)),
        *((code, "rejected") for code in (30007, 39999)),
    ],
)
def test_whose_fault_an_undelivered_text_is(error, cause):
    (receipt,) = post(STATUS, DELIVERED | {"MessageStatus": "undelivered", "ErrorCode": str(error)})
    assert receipt.cause == cause


def test_a_late_opt_out_error_blocks_the_phone():
    _, block = post(STATUS, DELIVERED | {"MessageStatus": "failed", "ErrorCode": "21610"})
    assert block == AddressBlocked("sms", PHONE, "stop")


def test_a_status_that_we_cannot_place_is_nothing():
    assert post(INBOUND, DELIVERED) == post(STATUS, DELIVERED | {"MessageStatus": "new"}) == []


@pytest.mark.parametrize(
    ("kind", "keyword"), [("STOP", "STOP"), ("START", "START"), ("HELP", "HELP"), ("x", "")]
)
def test_an_inbound_text(kind, keyword):
    fields = {"MessageSid": "SM2", "From": PHONE, "To": OURS, "Body": "Olá", "OptOutType": kind}
    assert post(INBOUND, fields) == [InboundText("SM2", PHONE, "Olá", keyword)]


def test_a_signature_is_good_for_one_reminder_only():
    with pytest.raises(Forged):
        post(STATUS.replace("v.1", "v.2"), DELIVERED, signed_url=STATUS)


def test_a_rotated_token_is_found_but_forgeries_fetch_little():
    clock = SimpleNamespace(time=lambda: NOW)
    secret = CachedSecret(twilio_secret())
    hook = twilio(secret, lambda: clock.time())
    for _ in range(50):
        with pytest.raises(Forged):
            post(STATUS, DELIVERED, "guess", hook)
    assert post(STATUS, DELIVERED, "t0ken", hook)
    assert secret.fetches == 2

    secret.value, clock.time = twilio_secret("new"), lambda: NOW + 30
    assert post(STATUS, DELIVERED, "new", hook)


def test_a_malformed_secret_lets_nothing_in():
    hook = twilio(secret := CachedSecret(twilio_secret("")))
    for _ in range(5):
        with pytest.raises(NotReady):
            post(STATUS, DELIVERED, "", hook)
    assert secret.fetches == 2


@given(st.sampled_from([STATUS, "http://[", "http://h:port/"]) | st.text(), forms, st.text())
def test_whatever_is_unsigned_is_forged(url, fields, claimed):
    with pytest.raises(Forged):
        twilio().read_callback(callback(url, fields, claimed))


@given(st.sampled_from([STATUS, INBOUND]), forms)
def test_whatever_is_signed_is_read(url, fields):
    assert PHONE[1:] not in repr([f.code for f in post(url, fields) if isinstance(f, Receipt)])


@pytest.mark.parametrize(
    ("token", "first", "status"),
    [("t0ken", "t0ken", 200), ("spare", "t0ken", 200), ("guess", "t0ken", 403), ("spare", "", 200)],
)
def test_a_stop_is_heard_through_a_backups_account_too(token, first, status):
    sms = ChannelConfig(
        provider="twilio", secret="first", backup=ProviderConfig(provider="twilio", secret="spare")
    )
    config = Config(name="t", region="us-east-1", channels={"sms": sms})
    tokens = {"first": first, "spare": "spare"}
    deps = replace(
        offline(config, StillRuntime(NOW), MemoryStore()),
        hooks_url=HOOKS,
        secret=lambda name: CachedSecret(twilio_secret(tokens[name])),
    )
    fields = {"MessageSid": "SM1", "From": PHONE, "Body": "STOP"}
    request = {
        "rawPath": "/hooks/twilio",
        "rawQueryString": "",
        "headers": {
            "x-twilio-signature": RequestValidator(token).compute_signature(INBOUND, fields)
        },
        "requestContext": {"stage": "$default", "http": {"method": "POST"}},
        "body": urlencode(fields),
    }
    app = hooks_app(deps)
    for _ in range(4):  # Twilio tries again after any error, or a lost answer
        assert app.resolve(request, None)["statusCode"] == status
        assert len(deps.store.all(Consent)) == len(deps.store.all(PatientReply)) == (status == 200)


@pytest.mark.parametrize("page", ["deploying", "providers"])
def test_the_documented_inbound_url_asks_for_retries(page):
    assert f"`<HooksUrl>/twilio{RETRY}`" in (ROOT / f"docs/{page}.md").read_text()
