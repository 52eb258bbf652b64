"""The day, and what comes of a call."""

from dataclasses import replace

import pytest

from duebell.domain.patients.consent import Consent
from duebell.domain.schedule.source import Appointment, Response
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE
from tests.support.receptionist import Receptionist
from tests.support.talk import blocked, responses, text


@pytest.fixture
def missed(office):
    """A visit whose text did not arrive."""
    office.send_receipts({PHONE: "twilio-30003"})
    office.book(name="Jo Doe", language="es")


def record(office, outcome, **more):
    return office.call("called", appointment="a", outcome=outcome, **more)


def test_the_day_has_each_visit_and_counts_the_work(office, sam):
    office.book("03-01 16:00", id="t", recipient="t", name="Tia Told", phone="+12025550150")
    office.book("03-01 09:00", id="o", recipient="o", name="Oz Over", phone="")
    office.book(id="c", recipient="c", name="Cy Come")
    text(office, "C")
    office.book("03-02 09:00", id="n", recipient="n", name="Ned None", phone="")
    office.book("03-02 10:00", id="x", recipient="x", name="Xi Off", status="cancelled")
    office.book("03-03 00:00", id="l", recipient="l", name="Liv Later", phone="")
    text(office, "who is this?", NEW_PHONE)
    page = sam.open("/")
    rows = [row.text for body in page.all("tbody") for row in body.all("tr")]
    assert rows == [
        "9:00 AM Oz Over Not reached",
        "4:00 PM Tia Told Told",
        "9:00 AM Ned None Needs a call There is no usable mobile number on file.",
        "11:30 AM Cy Come Confirmed",
    ]
    assert "1 Replies to handle 1 Calls to make" in page.text


def test_before_a_weekend_the_next_working_day_is_shown(office):
    office.book("03-08 09:00", phone="")
    office.wait(4 * DAY)
    page = Receptionist(office, "east").open("/calls")
    assert "Monday, March 8, 2027 Chart p No number" in page.text


def test_a_call_has_the_name_number_language_and_reason(missed, sam):
    card = sam.open("/calls").card("Jo Doe")
    assert card.text.startswith("Jo Doe (202) 555-0143 Spanish Needs a call Tue, Mar 2, 11:30 AM")
    assert "did not arrive" in card.text
    assert card.buttons == ["Confirmed", "Told", "Left a message", "No answer", "Wrong number"]


@pytest.mark.parametrize(
    ("outcome", "reason", "reached"),
    [
        ("told", None, 1),
        ("confirmed", None, 1),
        ("left-message", "undelivered", 0),
        ("no-answer", "undelivered", 0),
        ("wrong-number", "wrong-number", 0),
    ],
)
def test_only_told_and_confirmed_mean_told(office, missed, outcome, reason, reached):
    assert record(office, outcome)["reason"] == reason
    assert office.calls().get("a") == reason
    office.wait(2 * DAY)
    (tags,) = office.call("report", month="2027-03")["counts"]["east"]
    assert ("reached" in tags) == reached


@pytest.mark.parametrize(
    "label", ["Confirmed", "Told", "Left a message", "No answer", "Wrong number"]
)
@pytest.mark.parametrize("said", ["", "C", "R"])
def test_any_call_can_be_undone(office, sam, label, said):
    office.book()
    if said:
        text(office, said)

    def state():
        visit = office.store.peek(Appointment, "a")
        return office.calls(), visit.response, visit.calls, visit.disowned, blocked(office)

    before = state()
    outcome = label.lower().replace(" a ", " ").replace(" ", "-")
    done = sam.open("/calls", {"appointment": "a", "outcome": outcome})
    assert f"{label}: Mon, Mar 1, 10:01 AM, by sam@clinic.example." in done.text
    assert ("Undone." in done.press("Undo").text, state()) == (True, before)


def test_tries_are_counted_until_somebody_is_reached(office, missed, sam):
    page = sam.open("/calls").press("No answer").press("Left a message").press("No answer")
    assert "3 tries." in page.text
    assert office.call("not-reached")["appointments"][0]["tries"] == 3
    assert "2 tries. Left a message" in page.press("Undo").text
    assert record(office, "told")["line"]["tries"] == 0


def test_many_tries_do_not_push_out_what_they_were_told(office):
    office.book(phone="")
    record(office, "told")
    office.book("03-04 11:30", phone="")
    for _ in range(25):
        record(office, "no-answer")
    assert office.calls(day="2027-03-02") == {"a": "outdated"}


def test_a_message_that_was_left_can_become_untrue(office):
    office.book(phone="")
    record(office, "left-message")
    office.book("03-04 11:30", phone="")
    (line,) = office.call("not-reached", day="2027-03-02")["appointments"]
    assert line["why"].startswith("A message was left, saying Tue, Mar 2, 11:30 AM at east.")


def test_no_message_is_left_about_a_confidential_visit(office, sam):
    office.book(phone="", plan="secret")
    assert "Left a message" not in sam.open("/calls").buttons
    assert "leave no message" in record(office, "left-message")["error"]


def test_an_unanswered_call_settles_neither_a_doubt_nor_a_wish_to_rebook(office):
    office.book()
    text(office, "R")
    assert record(office, "no-answer")["reason"] == "rebook"
    office.call("import", records=[{"kind": "appointment", "id": "a", "status": "Bumped"}])
    assert record(office, "left-message")["reason"] == "row-rejected"
    assert record(office, "told")["reason"] == "rebook"  # That only said that the row was checked.
    assert office.call("called", appointment="a", undo=True)["reason"] == "row-rejected"


def test_a_wrong_number_gets_no_more_texts_and_its_confirmations_do_not_count(office):
    office.book()
    text(office, "C")
    record(office, "wrong-number")
    assert len(office.texts(DAY - HOUR)) == 1
    office.book(phone=NEW_PHONE)
    assert responses(office, "a") == [None]


def test_undoing_a_confirmation_brings_back_the_text_that_it_spared(office):
    office.book()
    record(office, "confirmed")
    assert len(office.texts(DAY - 1.3 * HOUR)) == 1
    office.call("called", appointment="a", undo=True)
    assert len(office.texts(120)) == 2


def test_an_undo_leaves_what_the_patient_has_answered_since(office):
    office.book()
    record(office, "confirmed")
    text(office, "R")
    office.call("called", appointment="a", undo=True)
    assert responses(office, "a") == ["rebook"]
    assert "no call to undo" in office.call("called", appointment="a", undo=True)["error"]


def test_two_people_at_one_desk_see_each_others_work(office, missed, sam):
    kim = Receptionist(office, "east", email="kim@clinic.example")
    stale, news = kim.open("/calls"), kim.open("/calls").attributes["data-news"]
    assert not list(kim.open(news).all("article"))
    sam.open("/calls").press("No answer")
    office.wait(5)
    caught_up = kim.open(news)
    assert "1 try. No answer: Mon, Mar 1, 10:01 AM, by sam@" in caught_up.card("Jo Doe").text
    assert not list(kim.open(caught_up.attributes["data-news"]).all("article"))
    refused = stale.press("No answer")
    assert (refused.status, "1 try." in refused.text) == (409, True)


def test_a_number_with_an_extension_can_be_dialled_and_is_never_texted(office, sam):
    office.book(phone="202-555-0143 x12")
    (link,) = (each for each in sam.open("/calls").all("a") if "ext" in each.text)
    assert (link.text, link.attributes["href"]) == ("(202) 555-0143 ext. 12", f"tel:{PHONE};ext=12")
    assert ("ext. 12" in sam.find("p").text, office.texts(HOUR)) == (True, [])


def test_of_more_calls_than_a_page_holds_the_untried_come_up(office, sam):
    visit = {"kind": "appointment", "start": "2027-03-02T15:00", "location": "east"}
    office.take([visit | {"id": f"a-{n:03}", "recipient": f"p-{n}"} for n in range(201)])
    office.wait(5)
    first = sam.open("/calls")
    assert ("a-200" in first.text, "1 more call" in first.text) == (False, True)
    first.press("No answer")
    assert "a-200" in sam.open("/calls").text


def test_wrong_number_on_an_old_screen_blocks_no_new_number(office, missed, sam):
    page = sam.open("/calls")
    office.book(phone=NEW_PHONE)
    assert (page.press("Wrong number").status, blocked(office)) == (409, None)


def test_a_wrong_number_that_loses_a_race_blocks_nothing(office, monkeypatch):
    def put(record):
        if isinstance(record, Consent) and record.blocks:
            visit = office.store.peek(Appointment, "a")
            real_put(replace(visit, response=Response("rebook", office.now, "sms")))
        return real_put(record)

    office.book()
    real_put = office.store.put
    monkeypatch.setattr(office.store, "put", put)
    assert ("has changed" in record(office, "wrong-number")["error"], blocked(office)) == (
        True,
        None,
    )


def test_undoing_a_wrong_number_gives_back_an_opt_in_and_a_relatives_answer(office):
    office.book()
    office.book("03-02 15:00", id="b", recipient="q")
    office.call("handle", id=text(office, "C")["id"], about_all=True)
    text(office, "STOP")
    office.call("opt-in", recipient="p")
    record(office, "wrong-number")
    assert office.store.peek(Appointment, "b").response is None
    office.call("called", appointment="a", undo=True)
    assert (blocked(office), blocked(office, "q")) == (None, "stop")
    assert responses(office, "a", "b") == ["confirmed"] * 2


def test_a_reminder_that_a_mistaken_wrong_number_stopped_is_explained(open_office):
    office = open_office()
    office.book()
    record(office, "wrong-number")
    office.wait(2 * HOUR)
    undone = office.call("called", appointment="a", undo=True)
    assert undone["answer"] == "Their number was marked as wrong when their reminder was due."


@pytest.mark.parametrize(("said", "outcome"), [("R", "told"), ("thanks", "confirmed")])
def test_a_call_that_format_3_stored_can_be_undone(office, said, outcome):
    office.book()
    text(office, said)
    before = office.calls(), responses(office, "a")
    record(office, outcome)
    visit = office.store.peek(Appointment, "a")
    office.store.put(
        replace(visit, calls=(replace(visit.calls[0], outcome="told", response_before=None),))
    )
    office.call("called", appointment="a", undo=True)
    assert (office.calls(), responses(office, "a")) == before


def test_an_undo_keeps_the_record_systems_confirmation_and_not_a_strangers(office):
    office.book()
    office.book(id="b", recipient="q", phone=NEW_PHONE)
    text(office, "C", NEW_PHONE)
    for id in "ab":
        office.call("called", appointment=id, outcome="confirmed")
    office.book(status="confirmed")
    text(office, "wrong number", NEW_PHONE)
    for id in "ab":
        office.call("called", appointment=id, undo=True)
    assert (responses(office, "a"), office.store.peek(Appointment, "b").response) == (
        ["confirmed"],
        None,
    )


def test_a_visit_that_is_on_two_days_is_one_call(office, sam):
    office.book("03-01 16:00", phone="")
    record(office, "told")
    office.book(phone="")
    day = sam.open("/")
    assert (day.text.count("Needs a call"), "1 Calls to make" in day.text) == (2, True)
    assert len(list(sam.open("/calls").all("article"))) == 1


def test_an_undo_keeps_the_answer_of_somebody_whose_number_is_wrong_only_for_a_relative(office):
    office.book("03-09 15:00", id="b", recipient="q")
    office.call("called", appointment="b", outcome="wrong-number")
    office.take([{"kind": "recipient", "id": "p", "phone": PHONE}])
    office.call("set-consent", recipient="p", channel="sms", allowed=True)
    office.book()
    text(office, "R")
    record(office, "no-answer")
    assert office.call("called", appointment="a", undo=True)["reason"] == "rebook"


def test_an_undo_brings_an_r_back_although_the_number_has_been_changed(office):
    office.book()
    text(office, "R")
    record(office, "wrong-number")
    office.book(phone=NEW_PHONE)
    assert office.call("called", appointment="a", undo=True)["reason"] == "rebook"
