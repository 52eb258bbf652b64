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
