"""Reading patients' replies from Twilio's list of messages."""

from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import parse_qsl, urlsplit

import pytest
from twilio.rest import Client

from duebell.domain.providers.provider import InboundText
from duebell.ports import NotReady
from tests.providers.rig import OURS, PHONE, SID
from tests.support.builders import NOW
from tests.support.server import Answer


def entry(sid="SM1", at=NOW - 60, **more):
    date = formatdate(at).replace("-0000", "+0000")
    text = {"sid": sid, "date_created": date, "from": PHONE, "to": OURS, "body": "STOP"}
    return text | {"direction": "inbound", "status": "received"} | more


def fetch(rig, *answers, **settings):
    script = iter(answers)
    rig.server.respond = lambda _: next(script)
    twilio = rig.provider("twilio", **settings)
    twilio.prepare()
    return [text for page in twilio.replies(NOW - 600, NOW) for text in page]


def page(*entries, next_uri=None):
    return Answer(body={"messages": entries, "next_page_uri": next_uri})


def test_only_patients_texts_to_our_number_in_that_time_are_replies(rig):
    others = [
        entry(direction="outbound-api"),
        entry(to="+12025550199"),
        entry(at=NOW - 601),
        entry(at=NOW + 1),
        entry(date_created="today"),
        entry(**{"from": "+1202555XXXX"}),
    ]
    assert fetch(rig, page(*others, entry())) == [InboundText("SM1", PHONE, "STOP", at=NOW - 60)]


def test_a_messaging_service_takes_only_its_own(rig):
    listed = page(
        entry("SM1", messaging_service_sid="MG1"), entry("SM2", messaging_service_sid=None)
    )
    found = fetch(rig, listed, from_=None, messaging_service_sid="MG1")
    assert [each.id for each in found] == ["SM1"]


def test_the_next_page_is_asked_of_the_same_server(rig):
    first = page(entry("SM2"), next_uri="//elsewhere.example/Messages.json?PageToken=PA1")
    assert [each.id for each in fetch(rig, first, page(entry()))] == ["SM2", "SM1"]
    assert rig.request.path.endswith(f"{SID}/Messages.json?PageToken=PA1")


@pytest.mark.parametrize("answer", [None, Answer(401), Answer(500), Answer(body={})])
def test_a_list_that_cannot_be_read_does_not_pass_for_an_empty_one(rig, answer):
    with pytest.raises(NotReady):
        fetch(rig, answer)


def test_the_request_is_that_of_twilios_library(rig, monkeypatch):
    fetch(rig, page(), page())
    monkeypatch.delenv("http_proxy")
    client = Client(SID, "t0ken")
    client.api.base_url = rig.server.url
    after, before = (datetime.fromtimestamp(at, UTC) for at in (NOW - 600, NOW))
    client.messages.list(to=OURS, date_sent_after=after, date_sent_before=before, page_size=100)
    ours, same = (dict(parse_qsl(urlsplit(each.path).query)) for each in rig.server.requests)
    assert ours == same
