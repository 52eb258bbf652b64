"""Events as HL7, read by an independent parser, and what happens when they come back."""

from datetime import datetime

import pytest
from hl7apy.parser import parse_message

from duebell.domain.record import utc
from tests.publishing.link import Link
from tests.support.hl7 import message, siu
from tests.support.office import DAY, PHONE
from tests.support.receiver import SECRET, ack, events_toml, parsed
from tests.support.server import Answer
from tests.support.talk import text

CLOSED = '[templates.closed]\nsms = "Closed"\n'
DAY_OFF = {"location": "east", "day": "2027-03-02"}


@pytest.fixture
def open_link(open_office, server):
    def open(more=""):
        server.respond = ack
        return Link(open_office(events_toml(server.url, "hl7") + CLOSED + more), server.url)

    return open


@pytest.fixture
def link(open_link):
    link = open_link()
    link.office.book("03-02 09:30")
    return link


@pytest.fixture
def office(link):
    return link.office


def sent(link, server):
    """Each message since it was last asked, as its trigger event, status and reason."""
    before = len(server.requests)
    link.publish()
    link.drain()
    messages = map(parsed, server.requests[before:])
    return [
        (m.msh.msh_9.msh_9_2.value, m.sch.sch_25.value, m.sch.sch_6.sch_6_1.value) for m in messages
    ]


def now_in(office):
    return f"{datetime.fromtimestamp(office.now + 1, office.config.zone):%Y%m%d%H%M%S}"


def test_a_c_is_a_valid_siu(office, link, server):
    text(office, "C")
    assert sent(link, server) == [("S14", "Confirmed", "confirmed")]
    [request] = server.requests
    found = parsed(request)
    assert (found.sch.sch_1.value, found.sch.sch_2.value) == ("a", "a")
    assert found.pid.pid_3.value == "p^^^^MR"
    assert found.sch.sch_11.sch_11_4.value == found.tq1.tq1_7.value == "20270302093000-0500"
    assert request.headers["Authorization"] == f"Bearer {SECRET}"
    assert request.headers["Content-Type"].startswith("x-application/hl7-v2+er7")
    assert PHONE[2:] not in request.body.decode()
    # The standard also asks for the patient's name, which no event holds.
    named = request.body.decode().replace("^MR\r", "^MR||Doe\r")
    assert parse_message(named, validation_level=1).validate()


def test_each_change_has_its_message(office, link, server):
    text(office, "R")
    assert sent(link, server) == [("S14", "Booked", "wants-to-rebook")]
    text(office, "C")
    assert sent(link, server) == [("S14", "Confirmed", "confirmed")]
    office.call("close", **DAY_OFF, template="closed")
    assert sent(link, server) == [("S15", "Cancelled", "closed")]
    office.call("reopen", **DAY_OFF)
    assert sent(link, server) == [("S14", "Confirmed", "confirmed")]
    text(office, "wrong number")
    assert sent(link, server) == [("S14", "Booked", "unconfirmed")]
    office.call("cancel", id="a")
    assert sent(link, server) == []  # It may be meant only to stop the reminders.


def test_other_events_are_not_queued(office, link):
    text(office, "STOP")
    link.publish()
    assert link.queues.waiting.depth().ready == 0


def test_the_start_is_on_the_sites_clock_beyond_a_clock_change(office, link, server):
    office.book("03-20 09:30", location="west")
    office.call("called", appointment="a", outcome="confirmed")
    sent(link, server)
    assert parsed(server.requests[0]).tq1.tq1_7.value == "20270320093000-0600"


@pytest.mark.parametrize(
    ("named", "chart"), [("PI", "p^^^^PI"), ("Smith & Co|1", r"p^^^Smith \T\ Co\F\1^MR")]
)
def test_the_chart_number_is_named_as_the_feed_names_it(open_link, server, named, chart):
    link = open_link(f'[hl7]\npatient_identifier = "{named}"')
    link.office.book("03-02 09:30")
    text(link.office, "C")
    sent(link, server)
    assert parsed(server.requests[0]).pid.to_er7() == f"PID|1||{chart}"


def test_a_late_message_does_not_undo_a_later_one(office, link, server):
    server.respond = lambda _: Answer(500)
    office.call("close", **DAY_OFF, template="closed")
    link.publish()
    link.post()
    server.respond = ack
    office.call("reopen", **DAY_OFF)
    assert sent(link, server) == [("S14", "Booked", "unconfirmed")] * 2


@pytest.mark.parametrize(
    "since",
    [
        lambda office: office.book("03-05 09:30"),
        lambda office: office.book("03-02 09:30", status="cancelled"),
        lambda office: office.book("03-02 09:30", status="arrived"),
        lambda office: office.call("cancel", id="a", by_api=True),
        lambda office: office.book("03-02 09:30", recipient="q"),
        lambda office: office.call("erase", recipient="p"),
        lambda office: office.wait(DAY),
    ],
)
def test_a_late_confirmation_does_not_overrule_the_record_system(office, link, server, since):
    text(office, "C")
    link.publish()
    since(office)
    assert (sent(link, server), len(link.logged("post-skipped"))) == ([], 1)


@pytest.mark.parametrize(
    ("respond", "codes"),
    [
        (lambda request: ack(request, "CA"), []),
        (lambda request: Answer(body=b"\x0b" + ack(request).body + b"\x1c\r"), []),
        (lambda _: Answer(204), []),
        (lambda request: ack(request, "AE"), ["ack-AE"]),
        (lambda request: ack(request, "AR"), ["ack-AR"]),
        (lambda request: ack(request, "Jo"), ["no-ack"]),
        (lambda _: Answer(body=message("ACK", "MSA|AA|other").encode()), ["ack-for-another"]),
        (lambda _: Answer(body=b"<html>Sign in</html>"), ["no-ack"]),
        (lambda _: Answer(body=b"MSH\xff"), ["no-ack"]),
    ],
)
def test_the_ack_decides(office, link, server, respond, codes):
    server.respond = respond
    text(office, "C")
    link.publish()
    link.post()
    assert (link.logged("post-failed"), link.queues.waiting.depth().ready) == (codes, len(codes))


def verbatim(office, posted):
    return posted


def relayed(office, posted):
    """The record system has applied it, and reports that as it reports any change."""
    found = parse_message(posted, find_groups=False)
    trigger, status = found.msh.msh_9.msh_9_2.value, found.sch.sch_25.value
    return siu(trigger, found.tq1.tq1_7.value, status=status, at=now_in(office))


def exported(office, posted):
    status = parse_message(posted, find_groups=False).sch.sch_25.value
    row = f"a,p,2027-03-02 09:30,east,{status},{utc(office.now + 1)}"
    return f"appointment,recipient,start,location,status,updated_at\n{row}\n"


@pytest.mark.parametrize("echo", [verbatim, relayed, exported])
@pytest.mark.parametrize("act", ["C", "R", "close"])
def test_what_comes_back_causes_no_event_and_no_text(office, link, server, echo, act):
    office.call("close", **DAY_OFF, template="closed") if act == "close" else text(office, act)
    office.wait(120)
    assert len(sent(link, server)) == 1

    def facts():
        shown = office.shown("a")
        return [shown[name] for name in ("state", "reason", "response", "start")], office.texts()

    before = facts()
    assert office.send_file(echo(office, server.requests[0].body.decode())).problems == []
    office.wait(120)
    assert (link.stream.said(), facts()) == ([], before)


def test_our_own_message_coming_back_late_does_not_cancel_a_reopened_visit(office, link, server):
    office.call("close", **DAY_OFF, template="closed")
    sent(link, server)
    office.call("reopen", **DAY_OFF)
    office.send_file(server.requests[0].body.decode())
    assert office.shown("a")["state"] == "booked"


def test_a_closures_echo_after_reopening_is_on_the_call_list(office, link, server):
    office.send_receipts()
    office.call("close", **DAY_OFF, template="closed")
    office.wait(120)
    sent(link, server)
    office.call("reopen", **DAY_OFF)
    office.wait(120)
    office.send_file(relayed(office, server.requests[0].body.decode()))
    assert office.calls() == {"a": "outdated"}


@pytest.mark.parametrize("echo", [relayed, exported])
@pytest.mark.parametrize("words", ["wrong number", "Sorry, I can't make it after all"])
def test_the_echo_of_a_withdrawn_confirmation_confirms_nothing(office, link, server, echo, words):
    text(office, "C")
    sent(link, server)
    text(office, words)
    office.send_file(echo(office, server.requests[0].body.decode()))
    assert office.shown("a")["response"] is None
    assert sent(link, server) == [("S14", "Booked", "unconfirmed")]


def test_a_confirmation_goes_once_its_visit_is_no_longer_held(office, link, server):
    head = "appointment,recipient,start,location,updated_at\n"
    text(office, "C")
    office.send_file(f"{head}a,p,soon,east,{utc(office.now + 1)}\n")
    link.publish()
    link.post()
    assert link.logged("post-failed") == ["visit-held"]
    office.send_file(f"{head}a,p,2027-03-02 09:30,east,{utc(office.now + 1)}\n")
    assert sent(link, server) == [("S14", "Confirmed", "confirmed")]


def test_a_closed_visit_that_moves_within_its_day_is_closed_there_too(office, link, server):
    office.call("close", **DAY_OFF, template="closed")
    sent(link, server)
    office.send_file(
        "appointment,recipient,start,location\na,p,2027-03-02 14:00,east\n",
        as_of="2027-03-01T10:02",
    )
    assert office.shown("a")["start"] == "2027-03-02T19:00:00Z"
    assert sent(link, server) == [("S15", "Cancelled", "closed")]


def test_a_closure_at_a_site_that_is_not_live_cancels_nothing(open_link, server):
    link = open_link('[live]\nlocations = ["west"]')
    link.office.book("03-02 09:30")
    link.office.call("close", **DAY_OFF, template="closed")
    assert sent(link, server) == []
    assert link.office.call("responses", since="2027-03-01T00:00")["responses"] == []


def test_a_refused_message_is_a_dead_letter_within_the_hour(office, link, server):
    server.respond = lambda request: ack(request, "AE")
    text(office, "C")
    link.publish()
    link.drain()
    assert link.logged("post-dead") == ["ack-AE"]
    assert sum(link.queues.waiting.waits_s) < 3600


def test_a_visit_is_named_as_its_feed_named_it(open_link, server):
    link = open_link()
    booking = siu("S12", "202703020930", id="x").replace("SCH|x|x|", "SCH|PL77^WEB|F900^EHR|2")
    assert link.office.send_file(booking).counts == {"created": 1}
    link.office.call("called", appointment="F900.2", outcome="confirmed")
    sent(link, server)
    assert parsed(server.requests[0]).sch.to_er7().startswith("SCH|PL77|F900|2|")


def test_a_confirmation_goes_once_its_visit_is_back_in_the_export(open_link, server):
    link = open_link()
    office, head = link.office, "appointment,recipient,start,location,phone\n"
    own = f"a,p,2027-03-02 09:30,east,{PHONE}\n"
    others = "b,q,2027-03-02 08:00,east,\nc,r,2027-03-02 17:00,east,\n"
    office.send_file(head + own + others, snapshot=True)
    office.wait(90)
    text(office, "C")
    office.send_file(head + others, snapshot=True, force=True)
    assert (office.shown("a")["reason"], sent(link, server)) == ("left-export", [])
    office.send_file(head + own + others, snapshot=True)
    assert sent(link, server) == [("S14", "Confirmed", "confirmed")]
