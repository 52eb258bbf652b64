"""What holds for all four vendors."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from duebell.config.model import ChannelConfig, Config
from duebell.providers.adapter import connect
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore
from tests.providers.rig import ADDRESSES, SUCCESS
from tests.support.builders import NOW
from tests.support.server import Answer

pytestmark = pytest.mark.parametrize("name", ADDRESSES)


@pytest.mark.parametrize(
    ("status", "headers", "outcome", "wait_s"),
    [
        (200, {}, "unknown", None),
        (302, {"Location": "/login"}, "account-problem", None),
        (307, {"Location": "/again"}, "account-problem", None),
        (403, {}, "account-problem", None),
        (404, {}, "account-problem", None),
        (413, {}, "rejected", None),
        (429, {"Retry-After": "7"}, "throttled", 7),
        (500, {}, "unknown", None),
        (503, {}, "unknown", None),
        (503, {"Retry-After": "90"}, "unavailable", 90),
    ],
)
def test_a_page_from_something_in_between(rig, name, status, headers, outcome, wait_s):
    result = rig.result_of(name, Answer(status, headers, b"<html><body>Sorry</body></html>"))
    assert (result.outcome, result.retry_after_s, result.code) == (
        outcome,
        wait_s,
        f"http-{status}",
    )


@pytest.mark.parametrize("body", [b"", b"[]", b"null", b"\xff", b"{}", b"[" * 5000], ids=len)
def test_success_without_a_message_id_is_unknown(rig, name, body):
    assert rig.result_of(name, Answer(200, body=body)).outcome == "unknown"


def test_an_address_in_place_of_a_code_is_dropped(rig, name):
    address = ADDRESSES[name].lstrip("+").replace("device:", "device ")
    code = int(address) if address.isdigit() else address
    body = {"code": code, "__type": address, "error": {"status": address}}
    assert rig.result_of(name, Answer(400, body=body)).code == "http-400"


def drip(stream):
    with suppress(OSError):
        stream.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        for _ in range(2000):
            stream.write(b"x")
            time.sleep(0.02)


@pytest.mark.parametrize(
    ("answer", "limit_s", "code"), [(None, 10, "reply-lost"), (drip, 2, "timeout")]
)
def test_no_reply_is_unknown(rig, name, answer, limit_s, code):
    result = rig.result_of(name, answer, limit_s=limit_s)
    assert (result.outcome, result.code) == ("unknown", code)


def test_a_refused_connection_is_certainly_not_sent(rig, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        provider = rig.provider(name, url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert rig.send(name, provider).outcome == "unavailable"


def test_a_bad_certificate_is_an_account_problem(rig, name, impostor):
    result = rig.send(name, rig.provider(name, url=impostor.url))
    assert (result.outcome, result.code) == ("account-problem", "bad-certificate")
    assert not impostor.requests


def test_the_factory_builds_it_from_the_config(rig, name):
    settings = ChannelConfig(provider=name, url=rig.server.url, from_="us@example.com")
    config = Config(name="clinic", region="eu-west-1", channels={"sms": settings})
    secret = rig.secret(name)
    deps = replace(offline(config, StillRuntime(NOW), MemoryStore()), secret=lambda _: secret)
    rig.server.respond = lambda _: Answer(body=SUCCESS)
    assert rig.send(name, connect(deps, settings)).outcome == "accepted"
    if name in ("ses", "aws-sms"):
        assert rig.json["ConfigurationSetName"] == "duebell-clinic"
        assert "/eu-west-1/" in rig.request.headers["Authorization"]


def test_it_loads_no_other_vendors_library(name):
    module = f"duebell.providers.{name.replace('-', '_')}"
    script = f"import sys, duebell.providers.adapter, {module}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    own = {"fcm": {"google.auth"}, "ses": {"boto3"}, "aws-sms": {"boto3"}}.get(name, set())
    assert loaded & {"boto3", "google.auth", "pydantic", "twilio"} == own
