"""Asking a provider what became of a call."""

from email.utils import formatdate
from urllib.parse import parse_qsl, urlsplit

import pytest
from twilio.rest import Client

from duebell.config.model import ChannelConfig
from duebell.domain.providers.lookups import text_checksum
from duebell.domain.providers.provider import Lookup
from tests.providers.rig import PHONE, SID, CachedSecret, adapter, twilio_secret
from tests.support.builders import NOW
from tests.support.server import Answer

TEXT = "It\u2019s at 2:30"
SOON, LONG = 120, 2700


def ask(rig, provider, answer, *, after_s=SOON, id="v.1:a", to=PHONE):
    rig.server.respond = lambda _: answer
    settings = ChannelConfig(
        provider=provider, url=rig.server.url, secret="s", lookup_url=f"{rig.server.url}/m/{{id}}"
    )
    secret = CachedSecret(twilio_secret() if provider == "twilio" else "t0ken")
    asked = adapter(settings, secret, lambda: NOW + after_s)
    asked.prepare()
    found = asked.look_up(Lookup(id, "c-1", NOW, to, text_checksum(TEXT)))
    return found and found.code


def entry(at=1, body="It's at 2:30", status="sent", **more):
    date = formatdate(NOW + at).replace("-0000", "+0000")
    return {"date_created": date, "body": body, "status": status, "error_code": None} | more


def listing(*entries, more=False):
    return Answer(body={"messages": entries, "next_page_uri": "/next" if more else None})


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (200, "lookup"),
        (404, "lookup-not-taken"),
        (202, None),
        (302, None),
        (401, None),
        (500, None),
    ],
)
def test_only_200_and_404_are_a_webhooks_answers(rig, status, code):
    assert ask(rig, "webhook", Answer(status)) == code
    (request,) = rig.server.requests
    assert (request.path, request.headers["Authorization"]) == ("/m/v.1:a", "Bearer t0ken")


def test_an_id_that_a_url_cannot_carry_is_not_asked_about(rig):
    assert ask(rig, "webhook", Answer(404), id="..") is None


@pytest.mark.parametrize(
    ("answer", "soon", "later"),
    [
        (listing(entry()), "twilio-sent", "twilio-sent"),
        (listing(entry(status="delivered")), "twilio-delivered", "twilio-delivered"),
        (listing(), None, "lookup-not-taken"),
        (listing(entry(at=-3600), entry(at=3600)), None, "lookup-not-taken"),  # that very day
        (listing(entry(body="Other words")), None, None),
        (listing(entry(body="")), None, None),  # redacted
        (listing(entry(status="undelivered", error_code=30034)), None, "twilio-30034"),
        (listing(entry(at=-5, status="failed"), entry()), "twilio-sent", "twilio-sent"),
        (listing(entry(at=3600), more=True), None, None),
        (listing(entry(at=-200_000), more=True), None, "lookup-not-taken"),
        (listing(entry(date_created="today")), None, None),
        (Answer(body={}), None, None),
        (Answer(404, body={"messages": []}), None, None),
    ],
)
def test_what_twilios_list_shows(rig, answer, soon, later):
    assert [ask(rig, "twilio", answer, after_s=each) for each in (SOON, LONG)] == [soon, later]


def test_a_changed_phone_is_not_looked_up(rig):
    assert ask(rig, "twilio", listing(), after_s=LONG, to="") is None


def test_the_request_and_the_date_are_those_of_twilios_library(rig, monkeypatch):
    assert ask(rig, "twilio", listing(entry())) == "twilio-sent"
    monkeypatch.delenv("http_proxy")
    client = Client(SID, "t0ken")
    client.api.base_url = rig.server.url
    (theirs,) = client.messages.list(to=PHONE, page_size=100)
    assert theirs.date_created.timestamp() == NOW + 1
    ours, same = (urlsplit(request.path) for request in rig.server.requests)
    assert (ours.path, dict(parse_qsl(ours.query))) == (same.path, dict(parse_qsl(same.query)))


@pytest.mark.parametrize("provider", ["twilio", "webhook"])
@pytest.mark.parametrize(
    ("answer", "answers"),
    [(Answer(200), True), (Answer(404), True), (Answer(502), False), (None, False)],
)
def test_a_check_sends_nothing_and_takes_no_5xx_for_an_answer(rig, provider, answer, answers):
    rig.server.respond = lambda _: answer
    asked = rig.provider(provider, lookup_url=f"{rig.server.url}/m/{{id}}")
    asked.prepare()
    assert (asked.answers(), rig.request.body) == (answers, b"")
