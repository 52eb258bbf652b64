"""The routes of the local page's Phones tab."""

import re
from unittest.mock import Mock
from urllib.parse import urlencode

import pytest

from duebell.config.model import ChannelConfig, Config
from duebell_tools.local.console.site import Site
from duebell_tools.local.loopback import Request
from duebell_tools.local.twilio import StandIn
from duebell_tools.local.twilio_wire import ACCOUNT_SID
from tests.support.deployment import eventually
from tests.support.server import Answer, Server

CONFIG = Config(name="test", region="us-east-1", channels={"sms": ChannelConfig(provider="twilio")})
OURS = {"host": "127.0.0.1:4000", "origin": "http://127.0.0.1:4000"}
ANA = "+13125550143"


@pytest.fixture
def hooks():
    with Server() as server:
        yield server


@pytest.fixture
def stand_in(hooks):
    return StandIn(CONFIG, f"{hooks.url}/hooks")


@pytest.fixture
def site(stand_in):
    return Site(CONFIG, Mock(), stand_in)


def get(site, path="phones/conversations"):
    response = site(Request("GET", site.root + path, OURS, b""))
    assert response.status == 200
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    return response.body.decode()


def post(site, action, headers=OURS, root=None, **form):
    target = f"{root or site.root}phones/{action}"
    response = site(Request("POST", target, headers, urlencode({"number": ANA} | form).encode()))
    return response.status, response.body.decode()


def test_conversations_are_named_as_dialled_with_the_newest_first(site, stand_in):
    assert post(site, "add", number=" 312.555.0143") == (200, ANA)
    post(site, "add", number="+44 20 7946 0123")
    post(site, "add", number="303 555 0145")
    stand_in.phones.text_to(ANA, "See you at 9")
    names = re.findall(r'role="region" aria-label="(.*?)"', get(site))
    assert names == ["(312) 555-0143", "(303) 555-0145", "+44 20 7946 0123"]


def test_texts_and_replies_stay_text(site, stand_in):
    stand_in.phones.text_to(ANA, "<b>ours</b>")
    assert post(site, "reply", body="<b>theirs</b>")[0] == 200
    assert re.findall(r"&lt;b&gt;(\w+)", get(site)) == ["ours", "theirs"]
    assert "<b>" not in get(site)


def test_it_says_when_the_hook_did_not_take_a_reply(site, hooks):
    hooks.respond = lambda _: Answer(500)
    said = "The hook did not take this reply: it answered 500."
    assert post(site, "reply", body="C") == (502, said)
    assert "not taken" in get(site)


def call_forms(site):
    return re.findall(r'data-action="call" aria-label="(\w+)" >', get(site))


def test_a_call_rings_is_answered_and_its_words_stay_text(site, stand_in, hooks):
    say = b'<Say language="&quot;&gt;&lt;b&gt;">&lt;b&gt;ours</Say>'
    hooks.respond = lambda _: Answer(body=b"<Response><Gather>%b</Gather></Response>" % say)
    form = urlencode({"To": ANA, "From": "+13125550100", "Url": hooks.url}).encode()
    stand_in(Request("POST", f"/2010-04-01/Accounts/{ACCOUNT_SID}/Calls.json", {}, form))
    assert "Call from (312) 555-0100" in get(site)
    assert (call_forms(site), post(site, "call", button="1")[0]) == (["Ringing"], 409)

    assert post(site, "call", button="person") == (200, ANA)
    eventually(lambda: "&lt;b&gt;ours" in get(site))
    assert "<b>" not in get(site)
    assert (call_forms(site), post(site, "call", button="busy")[0]) == (["Keypad"], 409)

    assert [post(site, "call", button=each)[0] for each in ("3", "hang-up")] == [200, 200]
    eventually(lambda: not call_forms(site))
    assert re.search(r"You answered.*Pressed 3.*You hung up", get(site), re.DOTALL)


def test_a_number_fails_and_is_mended(site, stand_in):
    post(site, "delivery", failure="30006")
    assert 'value="30006" selected' in get(site)
    assert stand_in.phones.text_to(ANA, "One").error_code == "30006"
    post(site, "delivery", failure="")
    assert stand_in.phones.text_to(ANA, "Two").error_code == ""


@pytest.mark.parametrize(
    ("action", "how", "status"),
    [
        ("add", {"number": ""}, 400),
        ("add", {"number": "555"}, 400),
        ("reply", {"body": " "}, 400),
        ("reply", {"body": "x" * 1601}, 400),
        ("delivery", {"failure": "30007"}, 400),
        ("call", {"button": "person"}, 409),
        ("call", {"button": "1"}, 409),
        ("call", {"button": "12"}, 400),
        ("call", {}, 400),
        ("erase", {}, 404),
        ("reply", {"body": "STOP", "root": "/"}, 403),
        ("reply", {"body": "STOP", "headers": OURS | {"origin": "https://example.com"}}, 403),
    ],
)
def test_a_bad_request_changes_nothing(site, stand_in, hooks, action, how, status):
    assert post(site, action, **how)[0] == status
    assert not stand_in.phones.newest_first()
    assert not hooks.requests


def test_without_the_stand_in_it_says_what_to_configure(site, stand_in):
    assert "Phone number" in get(site, "phones")
    page = get(Site(Config(name="t", region="us-east-1", channels={}), Mock(), stand_in), "phones")
    assert 'provider = "twilio"' in page
    assert "<form" not in page


@pytest.mark.parametrize("script", ["phones.js", "ask.js"])
def test_its_scripts_are_served(site, script):
    assert get(site, script)
