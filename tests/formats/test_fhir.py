import json

import pytest

from duebell.config.model import FhirConfig, ImportConfig
from duebell.formats.fhir.reader import fhir_rows
from tests.formats.reading import config, parsed, read, records
from tests.support.builders import NOW

AT = "2027-03-04T14:30:00Z"
MRN = {"system": "urn:mrn", "value": "0042"}
BY_MRN = FhirConfig(patient_system="urn:mrn")
PATIENT = {"resourceType": "Patient", "id": "p", "identifier": [MRN]}


def visit(*actors, part=None, **changes):
    actors = [{"reference": each} if isinstance(each, str) else each for each in actors]
    participants = [{"actor": actor, **(part or {})} for actor in actors]
    fields = {"id": "a", "status": "booked", "start": AT, "participant": participants}
    return {"resourceType": "Appointment"} | fields | changes


def only(resource, **changes):
    [row] = fhir_rows(resource, config(**changes), NOW)
    return row


def test_an_appointment():
    place = {"reference": "Location/9", "display": "north clinic"}
    patient = "https://ehr.example/fhir/Patient/p/_history/2"
    assert only(visit("Practitioner/d", patient, place, meta={"lastUpdated": AT})).record == {
        "kind": "appointment",
        "id": "a",
        "recipient": "p",
        "start": AT,
        "location": "north",
        "status": "booked",
        "updated_at": AT,
    }


@pytest.mark.parametrize(
    "changes",
    [
        {"status": "waitlist"},
        {"status": "pending", "part": {"status": "declined"}},
        {"part": {"status": "declined"}},
        {"part": {"required": "information-only"}},
    ],
)
def test_who_wants_no_reminder(changes):
    assert only(visit("Patient/p", **changes)).record["status"] == "cancelled"


@pytest.mark.parametrize("actor", [{"identifier": MRN}, "Patient?identifier=urn:mrn%7C0042", "#p"])
def test_a_patient_by_identifier(actor):
    assert only(visit(actor, contained=[PATIENT]), fhir=BY_MRN).record["recipient"] == "0042"


def test_a_contained_patients_id_is_not_a_recipients():
    patient = {"resourceType": "Patient", "id": "p", "telecom": [{"system": "sms", "value": "1"}]}
    record = only(visit("#p", contained=[patient])).record
    assert (record["recipient"], record["phone"]) == ("a.p", "1")


def test_a_patient_later_in_the_bundle_or_the_file():
    entries = [
        {"resource": {"resourceType": "Slot"}},
        {"resource": visit("urn:uuid:1")},
        {"fullUrl": "urn:uuid:1", "resource": PATIENT},
        {"request": {"method": "DELETE", "url": "Appointment/b"}},
    ]
    booked, patient, deleted = read(
        json.dumps({"resourceType": "Bundle", "entry": entries}), fhir=BY_MRN
    )
    assert (booked.number, booked.record["recipient"], patient.record["id"]) == (2, "0042", "0042")
    assert deleted.record == {"kind": "appointment", "id": "b", "status": "cancelled"}
    lines = f"{json.dumps(visit('Patient/p'))}\n{json.dumps(PATIENT | {'photo': 'x' * 20_000})}"
    assert records(lines, fhir=BY_MRN)[0]["recipient"] == "0042"


@pytest.mark.parametrize(
    ("resource", "settings", "field", "cause"),
    [
        (visit("Patient/p", "Patient/q"), FhirConfig(), "recipient", "several"),
        (visit("Practitioner/d"), FhirConfig(), "recipient", "no participant"),
        (visit("Patient?identifier=other|1"), BY_MRN, "recipient", "patient_system"),
        (visit("Patient/p"), FhirConfig(appointment_system="x"), "id", "appointment_system"),
        (visit("Patient/p", status="maybe"), FhirConfig(), "status", "booked"),
        (visit("Patient/p", start=5), FhirConfig(), "", "$.start"),
        (visit("Patient/p", resourceType="appointment"), FhirConfig(), "", "misspelt"),
        ([], FhirConfig(), "", "resourceType"),
    ],
)
def test_faults(resource, settings, field, cause):
    row = only(resource, fhir=settings)
    assert row.field == field
    assert cause in row.fault


def test_the_best_current_contact():
    telecom = [
        {"system": "phone", "value": "home", "rank": 1},
        {"system": "sms", "value": "old", "use": "old", "rank": 1},
        {"system": "sms", "value": "ended", "period": {"end": "2014"}, "rank": 1},
        {"system": "sms", "value": "unranked"},
        {"system": "phone", "value": "mobile", "use": "mobile", "rank": 2},
    ]
    spoken = [
        {"language": {"coding": [{"code": code}]}, "preferred": code == "es"}
        for code in ("en", "es")
    ]
    patient = PATIENT | {"telecom": telecom, "communication": spoken}
    assert only(patient).record == {
        "kind": "recipient",
        "id": "p",
        "phone": ["mobile", "unranked", "home"],
        "language": "es",
    }
    assert only(patient | {"deceasedBoolean": True}).record["deceased"] is True


@pytest.mark.parametrize(("theirs", "ours"), [("noshow", "no-show"), ("checked-in", "arrived")])
def test_a_visit_that_is_over_is_not_called_cancelled(theirs, ours):
    assert only(visit("Patient/p", status=theirs)).record["status"] == ours


def test_a_work_number_comes_last_whatever_its_rank():
    telecom = [
        {"system": "sms", "value": "work", "use": "work", "rank": 1},
        {"system": "phone", "value": "home", "use": "home"},
    ]
    assert only(PATIENT | {"telecom": telecom}).record["phone"] == ["home", "work"]


def test_the_name_that_they_go_by():
    names = [
        {"use": "maiden", "family": "Old", "given": ["Jo"]},
        {"use": "official", "family": "Doe", "given": ["Joanna", "May"]},
    ]
    record = only(PATIENT | {"name": names}).record
    assert (record["name"], record["first_name"]) == ("Joanna Doe", "Joanna")


def test_the_clinician_and_the_type():
    kind = {"text": "Lower scope", "coding": [{"code": "COLO"}]}
    resource = visit("Patient/p", {"reference": "Practitioner/d", "display": "Dr Roe"})
    resource |= {"serviceType": [kind]}
    assert (only(resource).record["clinician"], "type" in only(resource).record) == (
        "Dr Roe",
        False,
    )
    by_type = ImportConfig(plans={"procedure": ("colo",)})
    assert only(resource, import_=by_type).record["type"] == "COLO"
    doctor = {"resourceType": "Practitioner", "id": "d", "name": [{"text": "Al Roe"}]}
    lines = f"{json.dumps(visit('Patient/p', 'Practitioner/d'))}\n{json.dumps(doctor)}"
    assert records(lines)[0]["clinician"] == "Al Roe"


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ({"text": "Spanish"}, "es"),
        ({"coding": [{"display": "Español"}]}, "es"),
        ({"coding": [{"code": "S", "display": "Spanish"}]}, "es"),
        ({"coding": [{"system": "urn:local", "code": "ch"}], "text": "Chinese"}, "zh"),
        ({"coding": [{"system": "urn:local", "code": "spa"}]}, "es"),
        ({"coding": [{"code": "es-MX"}], "text": "Spanish"}, "es-mx"),
        ({"text": "Unknown"}, None),
        ({"text": "Elvish"}, "Elvish"),
    ],
)
def test_a_language_in_words(language, expected):
    patient = PATIENT | {"communication": [{"language": language}]}
    assert only(patient).record.get("language") == expected


def test_a_preferred_language_in_words_comes_before_another_with_a_code():
    spoken = [{"language": {"coding": [{"code": "en"}]}}]
    spoken += [{"language": {"text": "Spanish"}, "preferred": True}]
    assert only(PATIENT | {"communication": spoken}).record["language"] == "es"


@pytest.mark.parametrize("word", ["proposed", "pending", "", "waitlist", "arrived", "booked", "x"])
@pytest.mark.parametrize("listed", ["booked", "confirmed", "cancelled"])
def test_the_clinics_own_status_words_come_first(word, listed):
    own = ImportConfig(statuses={listed: (word.title(),)})
    row = only(visit("Patient/p", status=word), import_=own)
    record = parsed(row.record, import_=own).record
    assert (row.fault, record.status) == (None, listed.replace("confirmed", "booked"))
    assert record.is_confirmed == (listed == "confirmed" and word != "")


@pytest.mark.parametrize("word", ["proposed", "pending", ""])
def test_a_status_that_servers_use_in_different_ways_says_what_to_type(word):
    row = only(visit("Patient/p", status=word))
    assert (row.field, "status" in row.record) == ("status", False)
    assert f'booked = ["{word}"] under [import.statuses]' in row.fault


def test_a_phones_codes_may_be_in_any_case():
    old, mobile = (
        {"system": "Phone", "value": f"202555014{n}", "use": use}
        for n, use in enumerate(("OLD", "Mobile"))
    )
    [record] = records(json.dumps({"resourceType": "Patient", "id": "p", "telecom": [old, mobile]}))
    assert record["phone"] == "2025550141"
