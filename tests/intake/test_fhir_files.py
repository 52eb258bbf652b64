"""FHIR files from servers that bend the standard."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.office import DAY, PHONE

PATIENT = {"resourceType": "Patient", "id": "p", "telecom": [{"system": "sms", "value": PHONE}]}


def visit(id="a", patient="p", day="02-20", **changes):
    actors = [{"actor": {"reference": each}} for each in (f"Patient/{patient}", "Location/east")]
    fields = {"id": id, "status": "booked", "start": "2027-03-04T19:30:00Z", "participant": actors}
    meta = {"lastUpdated": f"2027-{day}T10:00:00Z"}
    return {"resourceType": "Appointment", "meta": meta} | fields | changes


def export(newest_day="02-20", **changes):
    resources = PATIENT, visit(**changes), visit("other", "q", newest_day)
    return "".join(json.dumps(each) + "\n" for each in resources)


@pytest.mark.parametrize("word", ["proposed", "pending", ""])
def test_an_unclear_status_holds_and_lists_the_visit_until_the_clinic_maps_it(office, word):
    office.send_file(export())
    assert office.send_file(export(status=word)).counts["rejected"] == 1
    assert office.shown("a")["state"] == "held"
    assert office.calls(day="2027-03-04")["a"] == "row-rejected"
    office.configure(f'[import.statuses]\nbooked = ["{word}"]\n')
    office.send_file(export(status=word))
    assert office.texts(3 * DAY) == [f"{PHONE} 03-04 14:30"]


OFF, MOVED = {"status": "cancelled"}, {"start": "2027-03-04T20:30:00Z"}


@pytest.mark.parametrize(
    ("files", "told", "is_listed"),
    [
        ([export(), export(**MOVED)], "15:30", False),
        ([export(), export(**OFF)], None, False),
        ([export("02-21"), export("02-22", **OFF), export("02-21")], None, False),
        ([export(), export(**OFF), export()], None, True),
        ([export("02-22"), export("02-21", **OFF)], None, True),
        ([export("02-23"), export(**OFF), export("02-23")], None, True),
    ],
    ids=["moved", "off", "old file", "old file or not", "looks older", "old file, later change"],
)
def test_a_change_that_leaves_its_date_as_it_was(office, files, told, is_listed):
    for each in files:
        office.send_file(each)
    assert "updated" not in office.send_file(files[-1]).counts
    assert (office.calls(day="2027-03-04").get("a") == "sources-disagree") == is_listed
    assert office.texts(3 * DAY) == ([f"{PHONE} 03-04 {told}"] if told else [])


@pytest.mark.parametrize(("changes", "told"), [({}, "14:30"), (MOVED, "15:30")])
def test_a_file_made_after_the_cancellation_came_puts_the_visit_back_on(office, changes, told):
    office.send_file(export("02-21", **OFF))
    office.wait(DAY)
    office.send_file(export("03-02", **changes))
    assert office.calls(day="2027-03-04")["a"] == "not-yet"
    assert office.texts(2 * DAY) == [f"{PHONE} 03-04 {told}"]


def test_a_file_made_before_a_calls_cancellation_does_not(office):
    for status in ("booked", "cancelled"):
        office.book("03-04 14:30", updated_at="2027-02-20T10:00:00Z", status=status)
    office.send_file(export("02-23"))
    assert office.texts(3 * DAY) == []


@pytest.mark.parametrize("ahead_s", [-3, 3])
def test_a_cancellation_wins_a_tie_although_the_senders_clock_is_off(office, ahead_s):
    at = datetime.fromtimestamp(office.now + ahead_s, UTC).isoformat()
    for status in ("cancelled", "booked"):
        office.book("03-04 14:30", updated_at=at, status=status)
    assert office.texts(3 * DAY) == []
