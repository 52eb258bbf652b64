"""A manager closes a day in the app."""

import pytest

from tests.support.office import HOUR, NEW_PHONE, PHONE
from tests.support.receptionist import Receptionist

CLOSED = '[templates.closed]\nsms = "Closed {{ start_day }}"\nes.sms = "Cerrado"\n'


@pytest.fixture
def office(open_office):
    """It is ten at night, and snow is coming on Friday."""
    office = open_office(f'[import.columns]\nname = "Patient"\n{CLOSED}')
    office.send_receipts()
    office.book("03-05 09:00", name="Jo Doe", clinician="Dr Ames")
    office.book("03-05 10:00", id="b", recipient="q", phone=NEW_PHONE, language="es")
    office.book("03-05 11:00", id="c", recipient="r", name="Kit Marsh", phone="")
    office.book("03-05 11:00", id="w", recipient="w", name="Wes West", location="west")
    office.wait(12 * HOUR)
    return office


@pytest.fixture
def form(office):
    return Receptionist(office, "east", role="manager").open("/close")


def test_the_preview_says_who_is_told_what_and_changes_nothing(office, form):
    page = form.press("Preview", day="2027-03-05")
    assert [row[1:] for row in page.rows() if row[0] != "Visit"] == [
        ["Kit Marsh", "Cancelled by a closure. There is no usable mobile number on file."],
        ["Jo Doe", "Closed Fri, Mar 5 By text, Tue, Mar 2, 8:00 AM."],
        ["Chart q", "Cerrado By text, Tue, Mar 2, 8:00 AM."],
    ]
    assert "does not go until Tue, Mar 2, 8:00 AM" in page.text
    assert (office.texts(12 * HOUR), office.shown("a")["state"]) == ([], "booked")


def test_closing_at_night_and_reopening(office, form):
    page = form.press("Preview", day="2027-03-05", ignore_quiet_hours="true")
    page = page.press("Close east on Friday, March 5, 2027")
    assert "Closed, with 3 visits cancelled, 2 messages and 1 call to make." in page.text
    assert sorted(office.texts(180)) == [f"{PHONE} Closed Fri, Mar 5", f"{NEW_PHONE} Cerrado"]
    assert "Kit Marsh" in page.follow("that day's calls").text
    page = page.press("Reopen")
    assert ("3 visits back on" in page.text, "Reopen" in page.buttons) == (True, False)
    assert [office.shown(id)["state"] for id in "abcw"] == ["booked"] * 4


def test_one_clinicians_visits(office, form):
    page = form.press("Preview", day="2027-03-05").press("Preview", clinician="Dr Ames")
    assert "Visits stay booked for: those with no clinician." in page.text
    page.press("Close Dr Ames's visits on Friday, March 5, 2027")
    assert [office.shown(id)["state"] for id in "ab"] == ["cancelled", "booked"]


@pytest.mark.parametrize(
    ("day", "cause"), [("2027-02-01", "The day has passed."), ("", "is required")]
)
def test_a_bad_day_is_refused(form, day, cause):
    assert cause in form.press("Preview", day=day).text


def test_a_day_with_a_time_is_that_day(form):
    assert "Friday, March 5" in form.press("Preview", day="2027-03-05T09:00").text


def test_without_a_text_the_page_says_whom_to_ask(open_office):
    page = Receptionist(open_office(), role="manager").open("/close")
    assert ("Ask your engineer" in page.text, page.buttons) == (True, [])


@pytest.mark.parametrize(
    ("clinician", "said"),
    [("", "This day is closed."), ("Dr Ames", "This day is closed for: Dr Ames.")],
)
def test_the_day_page_says_that_a_day_is_closed(office, clinician, said):
    closure = {"location": "east", "day": "2027-03-05", "clinician": clinician}
    office.call("close", template="closed", **closure)
    sam = Receptionist(office, "east", "west")
    assert said in sam.open("/?site=east&day=2027-03-05").text
    assert "is closed" not in sam.open("/?site=east&day=2027-03-04").text
    assert "is closed" not in sam.open("/?site=west&day=2027-03-05").text
    office.call("reopen", **closure)
    assert "is closed" not in sam.open("/?site=east&day=2027-03-05").text


def test_the_day_page_takes_a_day_with_a_time_for_that_day(office):
    assert "Friday, March 5" in Receptionist(office, "east").open("/?day=2027-03-05T09:00").text
