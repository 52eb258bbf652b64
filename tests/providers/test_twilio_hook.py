from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from twilio.request_validator import RequestValidator

from duebell.domain.feedback import Block, Fate, InboundText, Receipt
from duebell.ports import NotReady
from duebell.providers import twilio_hook
from duebell.providers.twilio_hook import Forged, read_callback, signature
from tests.providers.rig import HOOKS, OURS, PHONE, CachedSecret, twilio_secret
from tests.support.builders import NOW

INBOUND = f"{HOOKS}/twilio"
STATUS = f"{INBOUND}?id=v.1%3Aa&claim=c-1"
DELIVERED = {"MessageSid": "SM1", "MessageStatus": "delivered", "To": PHONE, "From": OURS}

names = st.sampled_from([*DELIVERED, "Body", "ErrorCode", "OptOutType"]) | st.text()
forms = st.dictionaries(names, st.sampled_from(["failed", "21610", PHONE, "STOP"]) | st.text())


def post(url, fields, token="t0ken", secret=None, signed_url=None):
    signed = RequestValidator(token).compute_signature(signed_url or url, fields)
    return read_callback(url, list(fields.items()), signed, secret or CachedSecret(twilio_secret()))


@given(forms)
def test_signatures_are_those_of_twilios_library(fields):
    theirs = RequestValidator("t0ken").compute_signature(STATUS, fields)
    assert signature(STATUS + "#rc=3", list(fields.items()), "t0ken") == theirs


def test_the_port_may_be_signed_or_not():
    with_port = STATUS.replace(".com", ".com:443")
    assert post(STATUS, DELIVERED, signed_url=with_port)
    assert post(with_port, DELIVERED, signed_url=STATUS)


@pytest.mark.parametrize(
    ("status", "error", "fate", "code"),
    [
        ("queued", "", Fate.ACCEPTED, "twilio-queued"),
        ("sent", "", Fate.ACCEPTED, "twilio-sent"),
        ("delivered", "", Fate.DELIVERED, "twilio-delivered"),
        ("undelivered", "30005", Fate.UNDELIVERED, "twilio-30005"),
        ("failed", PHONE[1:], Fate.UNDELIVERED, "twilio-failed"),
    ],
)
def test_a_status_is_a_receipt(status, error, fate, code):
    fields = DELIVERED | {"MessageStatus": status, "ErrorCode": error}
    assert post(STATUS, fields) == [Receipt("v.1:a", "c-1", fate, code)]


def test_a_late_opt_out_error_blocks_the_phone():
    _, block = post(STATUS, DELIVERED | {"MessageStatus": "failed", "ErrorCode": "21610"})
    assert block == Block("sms", PHONE, "stop")


def test_a_status_that_we_cannot_place_is_nothing():
    assert post(INBOUND, DELIVERED) == post(STATUS, DELIVERED | {"MessageStatus": "new"}) == []


@pytest.mark.parametrize(("kind", "keyword"), [("STOP", "STOP"), ("START", "START"), ("HELP", "")])
def test_an_inbound_text(kind, keyword):
    fields = {"MessageSid": "SM2", "From": PHONE, "To": OURS, "Body": "Olá", "OptOutType": kind}
    assert post(INBOUND, fields) == [InboundText("SM2", PHONE, "Olá", keyword)]


def test_a_signature_is_good_for_one_reminder_only():
    with pytest.raises(Forged):
        post(STATUS.replace("v.1", "v.2"), DELIVERED, signed_url=STATUS)


def test_a_rotated_token_is_found_but_forgeries_fetch_little(monkeypatch):
    clock = SimpleNamespace(time=lambda: NOW)
    monkeypatch.setattr(twilio_hook, "time", clock)
    secret = CachedSecret(twilio_secret())
    for _ in range(50):
        with pytest.raises(Forged):
            post(STATUS, DELIVERED, "guess", secret)
    assert post(STATUS, DELIVERED, "t0ken", secret)
    assert secret.fetches == 2

    secret.value, clock.time = twilio_secret("new"), lambda: NOW + 30
    assert post(STATUS, DELIVERED, "new", secret)


def test_a_malformed_secret_lets_nothing_in():
    secret = CachedSecret(twilio_secret(""))
    for _ in range(5):
        with pytest.raises(NotReady):
            post(STATUS, DELIVERED, "", secret)
    assert secret.fetches == 2


@given(st.sampled_from([STATUS, "http://[", "http://h:port/"]) | st.text(), forms, st.text())
def test_whatever_is_unsigned_is_forged(url, fields, claimed):
    with pytest.raises(Forged):
        read_callback(url, list(fields.items()), claimed, CachedSecret(twilio_secret()))


@given(st.sampled_from([STATUS, INBOUND]), forms)
def test_whatever_is_signed_is_read(url, fields):
    assert PHONE[1:] not in repr([f.code for f in post(url, fields) if isinstance(f, Receipt)])
