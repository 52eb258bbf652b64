"""Finding a patient, and the one true sentence about each visit."""

import pytest

from duebell.domain.providers.provider import InboundText
from tests.staff.conftest import NAMES
from tests.support.hl7 import siu
from tests.support.office import DAY, NEW_PHONE, PHONE
from tests.support.receptionist import Receptionist
from tests.support.talk import blocked, replies, text


def answer(office, search="p"):
    return office.call("told", search=search)["visits"][0]["answer"]


@pytest.mark.parametrize(
    "search",
    [
        "josé o'neil",
        "ONEIL, JOSE",
        " oneil ",
        "mrn-7x",
        "Mrn-7X",
        "APPT-a1".upper(),
        "202.555.0143",
    ],
)
def test_any_name_chart_appointment_or_phone_in_any_case(office, sam, search):
    office.book(id="appt-a1", recipient="MRN-7X", name="José O'Neil")
    assert "Told. The text of" in sam.find(search).card("José O'Neil").text


@pytest.mark.parametrize("chart", ["Ab104x", "Ab-104X", "AB104X", "ab104x"])
def test_a_chart_is_found_however_its_letters_are_typed(office, chart):
    office.book(recipient=chart)
    assert answer(office, chart.swapcase()).startswith("Told.")


def test_namesakes_are_offered_and_no_visit_is_shown_until_one_is_chosen(office, sam):
    office.book(name="Ann Lee")
    office.book(id="b", recipient="q", name="Bob Lee", phone=NEW_PHONE)
    page = sam.find("lee")
    assert ("2 patients have this name" in page.text, list(page.all("article"))) == (True, [])
    assert "appointment b" in page.follow("Bob Lee").text


def test_a_number_that_was_texted_finds_them_long_after_it_changed(office):
    office.book()
    office.book("09-01 11:30", id="b", phone=NEW_PHONE)
    office.wait(120 * DAY)
    office.store.expire(lambda: 0)
    (person,) = office.call("told", search=PHONE)["people"]
    assert (person["recipient"], "no longer theirs" in person["note"]) == ("p", True)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (lambda o: o.tell(InboundText("1", PHONE, "STOP")), "asked by text to stop"),
        (lambda o: o.send_receipts({PHONE: "twilio-30003"}), "did not arrive"),
        (lambda o: o.call("pause", channel="sms"), "could not be sent in time"),
    ],
)
@pytest.mark.parametrize("search", ["p", "a"])
def test_after_a_no_show_it_says_why_they_were_never_told(office, cause, words, search):
    cause(office)
    office.book()
    office.wait(2 * DAY)
    office.book(status="no-show")
    said = answer(office, search)
    assert said.startswith("They did not come.")
    assert ("never told" in said, words in said) == (True, True)


def test_a_no_show_who_was_told_is_not_excused(office):
    office.book()
    office.wait(2 * DAY)
    office.book(status="no-show")
    assert ("Told." in answer(office), "never" in answer(office)) == (True, False)


@pytest.mark.parametrize("first", ["C", ""])
def test_a_stop_after_a_c_or_after_the_last_reminder_is_stated(office, sam, first):
    office.book("03-01 12:30")
    if first:
        text(office, first)
    text(office, "STOP")
    assert answer(office).endswith("arrived. They asked by text to stop, so they get no texts.")
    assert "This has been so since Mon, Mar 1, 10:01 AM." in sam.find("p").text


@pytest.mark.parametrize("site", ["east", "west"])
def test_a_stop_is_shown_on_its_own_sites_clock_alone(office, maria, site):
    office.book(location="west")
    office.wait(60)
    text(office, "STOP")
    page = maria.find("p", site)
    assert "This has been so since Mon, Mar 1, 8:02 AM." in page.text
    assert "Mon, Mar 1, 8:02 AM" in page.card("STOP").text


def test_a_relatives_reply_is_not_shown_as_theirs_and_a_handled_one_stays(office, sam):
    office.book(name="Ann Lee")
    office.book("03-02 15:00", id="b", recipient="q", name="Bob Lee")
    reply = text(office, "running late")
    assert sam.find("p").card("running late").text.startswith("Somebody at this phone")
    office.call("handle", id=reply["id"], about="b")
    office.call("handle", id=reply["id"])
    office.wait(2)
    assert "running late" not in sam.find("p").text
    assert sam.find("q").card("running late").text.startswith("Bob Lee")


@pytest.mark.parametrize(
    ("search", "start"),
    [*((each, "03-02 11:30") for each in ("p", "Jo Doe", PHONE)), ("p", "03-01 09:00")],
)
@pytest.mark.parametrize("was_booked", [True, False])
def test_a_patient_whose_only_visit_was_cancelled_is_found(office, sam, search, start, was_booked):
    office.configure(NAMES)  # With a confidential plan, no phone leads to a visit of unknown kind.
    if was_booked:
        office.book(start, name="Jo Doe")
    office.book(start, name="Jo Doe", status="cancelled")
    assert "Cancelled" in sam.find(search).card("appointment a").text


def test_the_desk_cannot_undo_a_stop_that_the_provider_keeps(office, sam):
    office.book("03-09 11:30")
    text(office, "STOP", keyword="STOP")
    page = sam.find("p")
    assert ("Allow texts" in page.buttons, "text of START" in page.text) == (False, True)
    for refused in (
        office.call("set-consent", recipient="p", channel="sms", allowed=True),
        office.call("handle", id=replies(office)[0]["id"], texts="allow"),
    ):
        assert "until they text START" in refused["error"]
    assert (blocked(office), "is due" in answer(office)) == ("stop", False)


def test_the_desk_can_undo_a_stop_in_their_own_words(office, sam):
    office.book("03-09 11:30")
    text(office, "please stop texting me")
    sam.find("p").press("Allow texts")
    assert (blocked(office), "is due" in answer(office)) == (None, True)


def test_a_cancellation_without_a_time_names_its_patient_too(office):
    office.take([{"kind": "appointment", "id": "a", "recipient": "p", "status": "cancelled"}])
    office.wait(2)
    assert answer(office) == "Cancelled."


def test_a_cancelled_duplicate_in_an_export_holds_no_visit_when_a_feed_books_another(office):
    office.book("03-09 11:30")
    office.book("03-09 11:30", id="duplicate", status="cancelled")
    office.send_file(siu("S12", "202703201000", id="other", at="202703011010"))
    assert office.calls(day="2027-03-09") == {"a": "not-yet"}


def test_a_clinic_without_sites_is_not_told_that_a_rehearsal_reached_anybody(open_clinic):
    clinic = open_clinic(provider="sandbox")
    clinic.add("r")
    clinic.wait(10)
    sam = Receptionist(clinic)
    assert "was only a rehearsal" in sam.find("p-r").text
    assert "Every reply has been handled" in sam.open("/replies").text
    assert "Nobody needs a call" in sam.open("/calls").text
