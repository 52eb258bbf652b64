"""FHIR files from servers that bend the standard."""

import json

import pytest

from tests.support.office import DAY, PHONE

PATIENT = {"resourceType": "Patient", "id": "p", "telecom": [{"system": "sms", "value": PHONE}]}


def visit(id="a", patient="p", day=20, **changes):
    actors = [{"actor": {"reference": each}} for each in (f"Patient/{patient}", "Location/east")]
    fields = {"id": id, "status": "booked", "start": "2027-03-04T19:30:00Z", "participant": actors}
    meta = {"lastUpdated": f"2027-02-{day}T10:00:00Z"}
    return {"resourceType": "Appointment", "meta": meta} | fields | changes


def export(newest_day=20, **changes):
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
        ([export(21), export(22, **OFF), export(23)], "14:30", False),
        ([export(21, **OFF), export(22, **MOVED)], "15:30", False),
        ([export(21), export(22, **OFF), export(21)], None, False),
        ([export(), export(**OFF), export()], None, True),
        ([export(22), export(21, **OFF)], None, True),
    ],
    ids=["moved", "off", "back on", "rebooked", "old file", "old file or not", "looks older"],
)
def test_a_change_that_leaves_its_date_as_it_was(office, files, told, is_listed):
    for each in files:
        office.send_file(each)
    assert "updated" not in office.send_file(files[-1]).counts
    assert (office.calls(day="2027-03-04").get("a") == "sources-disagree") == is_listed
    assert office.texts(3 * DAY) == ([f"{PHONE} 03-04 {told}"] if told else [])
