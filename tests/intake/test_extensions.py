"""A number with an extension is kept for the desk to dial, and is never texted."""

import json
from itertools import permutations

import pytest

from duebell.domain.patients.recipient import Recipient
from duebell.formats.records.parsing import parse_record
from tests.support.hl7 import pid, siu
from tests.support.office import DAY, NEW_PHONE

DIAL_ONLY, WRITTEN = "+12025550143;ext=12", "202-555-0143 x12"
FHIR = '[fhir]\npatient_system = "urn:mrn"\n'
APART = {"url": "http://hl7.org/fhir/StructureDefinition/contactpoint-extension"}


def patient(office, id="p"):
    (found,) = (each for each in office.store.all(Recipient) if each.reference == id)
    return found


def state(office, minute=None, id="p", **fields):
    dated = {"updated_at": f"2027-03-01T09:0{minute}"} if minute else {}
    office.take([{"kind": "recipient", "id": id} | dated | fields])
    office.wait(2)


def test_the_ways_to_write_one(open_office):
    config = open_office().config
    endings = ("x12", " X 12", " ext. 12", ", Ext: 12", " extension 12", " (ext 12)", " #12", ",12")
    written = [f"(202) 555-0143{each}" for each in (*endings, " x12 (work)")]
    written += ["tel:+1-202-555-0143;ext=12", f"Work: {WRITTEN}", ["none", WRITTEN]]
    unusable = ["555-0143 x12", "202-555-0143 x", "202-555-0143, 202-555-0177", f"{WRITTEN} old"]
    for phone in (*written, *unusable):
        record, _, warnings = parse_record({"kind": "recipient", "id": "p", "phone": phone}, config)
        expected = DIAL_ONLY if phone in written else ""
        assert (record.phone, record.dial_only) == ("", expected), phone
        assert [each.field for each in warnings] == ["phone"]


def fhir(**point):
    identifier, telecom = [{"system": "urn:mrn", "value": "p"}], [{"system": "phone"} | point]
    resource = {"resourceType": "Patient", "id": "1", "identifier": identifier, "telecom": telecom}
    return json.dumps(resource)


@pytest.mark.parametrize(
    "file",
    [
        f"appointment,recipient,start,location,phone\na,p,2027-03-02 11:30,east,{WRITTEN}\n",
        siu("S12", who=pid(phones="^PRN^PH^^1^202^5550143^12")),
        siu("S12", who=pid(phones="^PRN^PH^^1^202^5550143^ext 12")),
        siu("S12", who=pid(phones="(202)555-0143X12Cafter five")),
        fhir(value="202-555-0143 ext. 12"),
        fhir(value="202-555-0143", extension=[APART | {"valueString": "12"}]),
        fhir(value="202-555-0143 ext. 12", extension=[APART | {"valueString": "12"}]),
    ],
    ids=range(7),
)
def test_every_format_keeps_it_with_a_warning_and_nothing_is_texted(open_office, file):
    office = open_office(FHIR)
    problems = office.send_file(file).problems
    assert [("extension" in each.cause, each.rejected) for each in problems] == [(True, False)]
    office.take([{"kind": "appointment", "id": "b", "recipient": "p", "start": "2027-03-02T12:00"}])
    assert office.texts(after=DAY) == []
    assert (patient(office).dial_only, patient(office).phone) == (DIAL_ONLY, None)


@pytest.mark.parametrize(
    ("phones", "dial_only"),
    [
        ((NEW_PHONE, "202-555-0143 x9", WRITTEN), DIAL_ONLY),
        ((WRITTEN, "", NEW_PHONE), ""),
        ((WRITTEN, NEW_PHONE, ""), ""),
    ],
)
def test_the_newest_phone_stands_in_any_order(open_office, phones, dial_only):
    office = open_office()
    for n, order in enumerate(permutations(enumerate(phones, start=1))):
        for minute, phone in order:
            state(office, minute, f"p{n}", phone=phone)
        state(office, id=f"p{n}", language="es")
        person = patient(office, f"p{n}")
        assert person.dial_only == dial_only
        assert bool(person.phone) == (phones[-1] == NEW_PHONE)
        assert ("ext=" in str(person.statements)) == bool(dial_only)


def test_a_merged_chart_hands_it_on_until_the_survivors_phone_is_cleared(open_office):
    office = open_office()
    state(office, id="old", phone=WRITTEN)
    state(office, id="old", merged_into="p")
    assert patient(office).dial_only == DIAL_ONLY
    state(office, phone="")
    assert patient(office).dial_only == ""


@pytest.mark.parametrize("is_erased", [True, False])
def test_erasure_and_retention_drop_it(open_office, is_erased):
    office = open_office()
    state(office, phone=WRITTEN, sms_consent="no")
    if is_erased:
        office.call("erase", recipient="p")
    office.wait(2 if is_erased else (office.config.retention.recipients_days + 1) * DAY)
    (person,) = office.store.all(Recipient)
    assert "5550143" not in str(vars(person))
