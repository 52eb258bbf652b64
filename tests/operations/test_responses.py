"""The list for a record system that takes only files."""

import msgspec
import pytest
from typer.testing import CliRunner

from duebell.client import Response
from duebell.operations import responses
from duebell_tools.cli.command import Cli, app
from tests.support.office import HOUR, NEW_PHONE
from tests.support.talk import text

MORNING = "2027-03-01T09:00"


def listed(office, since=MORNING, **more):
    """As the client reads them, so that it is shown to know every kind of response."""
    lines = office.call("responses", since=since, **more)["responses"]
    return [(x.appointment, x.response, x.by) for x in msgspec.convert(lines, list[Response])]


@pytest.fixture
def run(office, monkeypatch):
    monkeypatch.setattr(Cli, "call", office.dispatch)
    return lambda *words: CliRunner().invoke(app, ["responses", "--since", MORNING, *words]).stdout


def test_each_visit_has_its_latest_response(open_office):
    office = open_office('[templates.closed]\nsms = "Closed"')
    office.book("03-02 09:30")
    office.book("03-02 09:45", id="b", recipient="q", phone=NEW_PHONE)
    for day, id in enumerate(("closed", "cancelled", "by-api", "silent"), start=3):
        office.book(f"03-0{day} 09:30", id=id, recipient=id, phone="")
    office.book("03-08 09:30", id="by-record", recipient="r", phone="", status="Confirmed")
    office.book("09-01 09:30", id="far", recipient="s", phone="")
    text(office, "R")
    text(office, "C")
    text(office, "R", NEW_PHONE)
    for id in ("closed", "far"):
        office.call("called", appointment=id, outcome="confirmed")
    office.call("close", location="east", day="2027-03-03", template="closed")
    office.call("cancel", id="cancelled")
    office.call("cancel", id="by-api", by_api=True)
    assert listed(office) == [
        ("a", "confirmed", "sms"),
        ("b", "wants-to-rebook", "sms"),
        ("closed", "closed", "staff"),
        ("far", "confirmed", "desk"),
    ]
    assert [id for id, _, _ in listed(office, days=2)] == ["a", "b", "closed"]


def test_an_earlier_answer_is_left_out_and_so_is_one_about_an_old_time(office):
    office.book("03-02 09:30")
    office.wait(HOUR)
    text(office, "C")
    assert (len(listed(office, "2027-03-01T11:00")), listed(office, "2027-03-01T11:05")) == (1, [])
    office.book("03-05 09:30")
    assert listed(office) == []


def test_the_csv_has_every_page_and_no_formula(office, run, monkeypatch):
    monkeypatch.setattr(responses, "_PAGE_VISITS", 1)
    assert run() == "Nothing to show.\n"
    for id in ("-1", "a", "b"):
        office.book("03-02 09:30", id=id, recipient="004211", location="west")
    for id in ("-1", "b"):
        office.call("called", appointment=id, outcome="confirmed")
    head, *rows = (line.split(",") for line in run("--csv").splitlines())
    assert head == ["appointment", "recipient", "location", "start", "response", "at", "by"]
    rest = ["004211", "west", "2027-03-02T09:30:00-07:00", "confirmed"]
    assert [row[:5] for row in rows] == [["'-1", *rest], ["b", *rest]]
    assert run().count("confirmed") == len(run("--json").splitlines()) == 2


def test_a_later_run_has_what_was_undone_or_came_late(open_office):
    office = open_office('[templates.closed]\nsms = "Closed"')
    office.book("03-02 09:30")
    office.book("03-03 09:30", id="reopened", recipient="q", phone=NEW_PHONE)
    text(office, "C")
    for day in ("2027-03-03", "2027-03-04"):
        office.call("close", location="east", day=day, template="closed")
    office.wait(2 * HOUR)
    text(office, "wrong number")
    office.call("reopen", location="east", day="2027-03-03")
    office.book("03-04 09:30", id="late", recipient="r", phone="")
    assert listed(office, "2027-03-01T11:30") == [
        ("a", "unconfirmed", ""),
        ("reopened", "unconfirmed", ""),
        ("late", "closed", "staff"),
    ]


def test_a_visit_that_may_be_off_is_not_listed_as_confirmed(office):
    office.book("03-02 09:30")
    text(office, "C")
    office.send_file(
        "appointment,recipient,start,location\na,p,soon,east\n", as_of="2027-03-01T10:02"
    )
    assert (office.shown("a")["state"], listed(office)) == ("held", [])


def test_a_line_is_dated_by_its_latest_change(open_office):
    office = open_office('[templates.closed]\nsms = "Closed"')
    office.book("03-02 09:30")
    office.call("called", appointment="a", outcome="confirmed")
    office.call("close", location="east", day="2027-03-02", template="closed")
    office.wait(HOUR)
    office.call("reopen", location="east", day="2027-03-02")
    [line] = office.call("responses", since=MORNING)["responses"]
    assert (line["response"], line["at"][11:13]) == ("confirmed", "16")
    office.call("called", appointment="a", undo=True)
    assert listed(office) == [("a", "unconfirmed", "")]


def test_the_record_systems_own_confirmation_is_news_only_when_it_undoes_a_closure(open_office):
    office = open_office('[templates.closed]\nsms = "Closed"')
    office.book("03-02 09:30", status="Confirmed")
    assert listed(office) == []
    office.call("close", location="east", day="2027-03-02", template="closed")
    office.wait(HOUR)
    office.call("reopen", location="east", day="2027-03-02")
    office.book("03-02 09:30", status="Confirmed")
    assert listed(office, "2027-03-01T10:30") == [("a", "confirmed", "record")]
    office.book("03-02 09:30", status="Booked")
    assert listed(office, "2027-03-01T10:30") == [("a", "unconfirmed", "")]


@pytest.mark.parametrize("status", ["Booked", "Confirmed"])
def test_a_visit_that_is_rebooked_for_another_time_has_no_line(office, status):
    office.book("03-02 09:30")
    text(office, "C")
    office.book("03-02 09:30", status="cancelled")
    office.book("03-09 09:30", status=status)
    assert listed(office) == []
