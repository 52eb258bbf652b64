"""The front desk finishes its work, and can do nothing else."""

import pytest

from duebell.operation import OPERATIONS
from duebell.operations.dispatcher import serve_event
from tests.support.office import DAY, HOUR, NEW_PHONE, plan_with
from tests.support.receptionist import Receptionist
from tests.support.talk import blocked, replies, responses, text


@pytest.fixture
def office(open_office):
    office = open_office(plan=plan_with("2d", '3h, unless = "confirmed"'))
    office.send_receipts()
    return office


def page(office, url):
    return Receptionist(office).open(url)


def test_an_open_reply_comes_first_however_many_confirm_after_it(office):
    office.book()
    text(office, "can't make it")
    office.wait(8 * DAY)
    office.book("03-10 11:30")
    for _ in range(210):
        text(office, "C")
    first, *others = page(office, "/replies").all("article")
    assert first.text.startswith("Chart p (202) 555-0143 Mon, Mar 1, 10:01 AM")
    assert ("can't make it" in first.text, len(others)) == (True, 30)
    assert "Marked as handled." in first.press("Done").text
    assert replies(office, open=True) == []


def test_a_site_sees_its_own_and_those_of_no_site(office):
    office.book()
    office.book(id="b", recipient="q", phone=NEW_PHONE, location="west")
    for words, phone in (("west", NEW_PHONE), ("east", "+12025550143"), ("who", "+12025550199")):
        text(office, words, phone)
    assert [each["text"] for each in replies(office, location="East")] == ["east", "who"]
    assert [each["text"] for each in office.call("worklist")["open"]] == ["west", "east", "who"]


def test_the_buttons_of_a_reply(office):
    office.book()
    text(office, "no more texts please")
    assert "gets texts again" in page(office, "/replies").press("Undo opt-out").text
    office.book("03-02 15:00", id="b", recipient="q")
    text(office, "C")
    assert "Filed. Confirmed." in page(office, "/replies").press("This one").text
    assert (responses(office, "a", "b"), blocked(office)) == (["confirmed", None], None)


def test_a_call_takes_a_visit_off_the_list_until_it_changes(office):
    office.book(phone="")
    assert "The desk called on" in page(office, "/calls").press("Told").text
    office.book(phone="")
    assert office.calls() == {}
    office.book("03-03 09:00", phone="")
    assert office.calls() == office.calls(day="2027-03-03") == {"a": "outdated"}


def test_what_the_desk_said_can_become_untrue_like_any_text(office):
    office.book()
    office.call("pause", channel="sms")
    office.book("03-02 15:00")
    office.call("called", appointment="a")
    office.book()
    assert office.calls() == {"a": "outdated"}
    office.call("resume", channel="sms")
    assert (len(office.texts(90)), office.calls()) == (2, {})


def test_a_patient_who_was_only_called_is_listed_when_the_visit_is_given_away(office):
    office.book(phone="")
    office.call("called", appointment="a")
    office.book(recipient="q")
    assert office.calls() == {"a": "outdated"}
    office.call("called", appointment="a", recipient="p")
    assert office.calls() == {}


def test_so_is_one_of_whom_the_record_system_gave_nothing_but_a_chart_number(office):
    visit = {"kind": "appointment", "id": "a", "start": "2027-03-02T11:30", "location": "east"}
    office.take([visit | {"recipient": "p"}])
    office.call("called", appointment="a")
    office.book(recipient="q")
    (line,) = office.call("not-reached")["appointments"]
    assert (line["recipient"], line["reason"]) == ("p", "outdated")


def test_an_old_screen_settles_nothing_newer(office):
    office.book(phone="")
    screen = page(office, "/calls")
    office.book("03-02 15:00", phone="")
    assert "has changed" in screen.press("Confirmed").text
    assert (office.calls(), responses(office, "a")) == ({"a": "no-address"}, [None])


def test_a_call_settles_one_r_and_not_the_next(office):
    office.book()
    text(office, "R")
    office.call("called", appointment="a")
    assert office.calls() == {}
    text(office, "R")
    assert office.calls() == {"a": "rebook"}


def test_a_doubt_comes_back_with_the_next_unreadable_row(office):
    row = {"kind": "appointment", "id": "a", "recipient": "p", "status": "Bumped"}
    office.book()
    for _ in range(2):
        office.call("import", records=[row])
        office.wait(HOUR)
        assert office.calls() == {"a": "row-rejected"}
        assert "in doubt" in office.call("called", appointment="a", outcome="confirmed")["error"]
        office.call("called", appointment="a")
        assert office.calls() == {}


def test_a_missed_step_is_read_out(open_office):
    office = open_office(plan=plan_with("2d, catch_up = false"))
    office.book()
    assert office.calls() == {"a": "missed-step"}
    office.call("called", appointment="a")
    assert office.calls() == {}


def test_the_lookup_records_a_confirmation_and_consent(office):
    office.book()
    assert "Confirmed by phone" in Receptionist(office).find("p").press("Mark confirmed").text
    Receptionist(office).find("p").press("Stop texts")
    assert blocked(office) == "opted-out"
    Receptionist(office).find("p").press("Allow texts")
    assert (blocked(office), len(office.texts(DAY))) == (None, 1)


def test_the_desk_can_do_nothing_else(office):
    def is_refused(name):
        event = {"operation": name}
        answer = office.run_to_end("desk", lambda deps, _: serve_event(deps, "desk-act", event))
        return "does not run it" in answer.get("error", "")

    changes = {name for name, kind in OPERATIONS.items() if kind.ROLE.endswith("act")}
    allowed = {"called", "handle", "set-consent", "text-back"}
    assert {name for name in changes if not is_refused(name)} == allowed
    office.book(deceased=True)
    for channel in ("sms", "email", "push"):
        office.call("set-consent", recipient="p", channel=channel, allowed=True)
    assert blocked(office) == "deceased"
