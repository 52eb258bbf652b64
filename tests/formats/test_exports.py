"""Exports of the kinds that record systems write, through `duebell preview`."""

import json

import pytest
from typer.testing import CliRunner

from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import InboundText
from duebell.formats.rows import FileError
from duebell.intake.files.snapshot import SnapshotRefused
from duebell_tools.cli.command import app
from tests.support.office import DAY, PLAN, TOML

HEAD = "Visit No,Chart,Appt Start,Cell"
ONE, TWO = "V1,101,2027-03-05 09:15,312-555-0110", "V2,102,2027-03-05 10:45,312-555-0111"
FIRST, SECOND = "101 +13125550110 03-05 09:15", "102 +13125550111 03-05 10:45"


@pytest.mark.parametrize(
    ("header", "fine", "stop"),
    [
        ("Is Cancelled", "0", "1"),
        ("TxtMsgOk", "Yes", "No"),
        ("cancel_date", "", "2/26/2027"),
        ("Deleted", "N", "Y"),
        ("deleted_at", "0000-00-00 00:00:00", "2027-02-26 08:00:00"),
        ("Deceased", "FALSE", "TRUE"),
        ("Date of Death", "", "2027-01-09"),
        ("Do Not Text", "", "X"),
        ("SMS Opt-Out", "No", "Yes"),
        ("Do Not Contact", "no", "maybe"),
        ("OK to Text?", "Y", "N"),
        ("Text Consent", "", "Declined"),
    ],
)
def test_a_column_that_clearly_says_stop_is_obeyed(preview, header, fine, stop):
    done = preview(f"{HEAD},{header}", f"{ONE},{fine}", f"{TWO},{stop}")
    assert (done.told, done.exit_code) == ([FIRST], 0)


@pytest.mark.parametrize(
    ("header", "fine", "stop", "field"),
    [
        ("Outcome", "", "Canceled", "status"),
        ("Disposition", "Booked", "Cancelled by patient", "status"),
        ("Sched Stat", "Scheduled", "7", "status"),
        ("Active", "1", "0", "status"),
        ("Cancel Reason", "", "Snow", "cancelled"),
        ("RowIsVoid", "false", "true", "deleted"),
        ("Patient Status", "Active", "Deceased", "deceased"),
        ("Notes", "bring cards", "Pt asks: do not text", "opt_out"),
        ("Comm Consent", "Yes", "No", "sms_consent"),
        ("Send Reminders", "1", "0", "sms_consent"),
        ("hipaa_allowsms", "YES", "NO", "sms_consent"),
        ("SMS Dissent", "", "Yes", "sms_opt_out"),
        ("Exclude From Reminders", "N", "Y", "opt_out"),
        ("Reminder Setting", "Text", "No reminders", "opt_out"),
        ("Alerts", "Wheelchair", "Do not contact", "opt_out"),
        ("APPT_CANC_DATE", "NULL", "12/20/2026", "cancelled"),
        ("Expired", "N", "Y", "deceased"),
        ("Pat Status", "Patient", "Expired", "deceased"),
    ],
)
def test_one_that_may_say_stop_refuses_the_file_and_says_what_to_type(
    preview, header, fine, stop, field
):
    lines = f"{HEAD},{header}", f"{ONE},{fine}", f"{TWO},{stop}"
    done = preview(*lines)
    assert (done.told, done.exit_code) == ([], 1)
    assert f'{field} = "{header}"' in done.said
    assert preview(*lines, config=f'[import]\nignore = ["{header}"]').told == [FIRST, SECOND]
    advised = preview(*lines, config=f'[import.columns]\n{field} = "{header}"')
    assert field == "status" or (advised.told, advised.said) == ([FIRST], "")


@pytest.mark.parametrize(
    ("headers", "first", "second"),
    [
        ("Status,Cancel Reason", "Booked,", "Cancelled,Snow"),
        ("Status,Reminder Sent,Text No", "Booked,No,3125550110", "Cancelled,No,"),
        ("Status,No Show Count,Previous Status", "Booked,2,Cancelled", "Completed,0,"),
        ("Status,Appt Status,State", "Inactive,Booked,OH", "Active,Cancelled,OH"),
        (
            "Status,Date,Notes",
            "Booked,3/1/2027,rebooked after the last one was cancelled",
            "No Show,3/1/2027,",
        ),
    ],
)
def test_a_column_that_changes_nothing_refuses_nothing(preview, headers, first, second):
    assert preview(f"{HEAD},{headers}", f"{ONE},{first}", f"{TWO},{second}").told == [FIRST]


def test_a_header_that_means_no_cannot_be_mapped_as_consent(preview):
    done = preview(
        f"{HEAD},No Texts", f"{ONE},Y", config='[import.columns]\nsms_consent = "No Texts"'
    )
    assert 'sms_opt_out = "No Texts"' in done.said


@pytest.mark.parametrize("line", ['status = "St"', 'deceased = "RIP"', 'phone = ["Cell", "Mum"]'])
def test_a_mapped_column_that_is_missing_refuses_the_file(preview, line):
    done = preview(f"{HEAD},Status", f"{ONE},Booked", config=f"[import.columns]\n{line}")
    assert (done.told, f"gives for {line.split()[0]}" in done.said) == ([], True)


@pytest.mark.parametrize(
    "midnight", ["2027-03-05 00:00:00", "3/5/2027 12:00 AM", "2027-03-05T05:00:00Z"]
)
def test_a_column_of_midnights_holds_dates(preview, midnight):
    assert "no times of day" in preview(HEAD, f"V1,101,{midnight},312-555-0110").said
    assert preview(f"{HEAD},Appt Time", f"V1,101,{midnight},312-555-0110,09:15").told == [FIRST]


@pytest.mark.parametrize(
    ("second", "key", "told"),
    [
        (
            "V1,102,2027-03-05 09:15,312-555-0111",
            '"appointment", "recipient"',
            "102 +13125550111 03-05 09:15",
        ),
        (
            "V1,101,2027-03-12 09:15,312-555-0110",
            '"appointment", "start"',
            "101 +13125550110 03-12 09:15",
        ),
    ],
)
def test_one_id_for_several_visits_needs_a_key(preview, second, key, told):
    done = preview(HEAD, ONE, second)
    assert (done.told, f"key = [{key}]" in done.said) == ([], True)
    assert preview(HEAD, ONE, second, config=f"[import]\nkey = [{key}]").told == [FIRST, told]


def test_an_export_without_ids_and_one_with_a_row_twice(preview):
    lines = (line.partition(",")[2] for line in (HEAD, ONE, ONE))
    assert preview(*lines, config='[import]\nkey = ["recipient", "start"]').told == [FIRST]


@pytest.mark.parametrize(
    ("phones", "to"),
    [
        ("312-555-0110 (dad),", "+13125550110"),
        ("Mom: 312.555.0110,", "+13125550110"),
        ("n/a,312-555-0110", "+13125550110"),
        *(
            (f"{bad},", "jo@example.com")
            for bad in ("999-999-9999", "1234567890", "555-0110", "#N/A")
        ),
        ("312-555-0110 (old),", "jo@example.com"),
    ],
)
def test_the_first_usable_address_is_used(preview, phones, to):
    done = preview(f"{HEAD},Home Phone,Email", f"V1,101,2027-03-05 09:15,{phones},jo@example.com")
    assert (done.told, done.exit_code) == ([f"101 {to} 03-05 09:15"], 0)
    assert ("warning" in done.said) == ("@" in to)


def test_a_rounded_phone_costs_only_itself_but_needs_mending(preview):
    done = preview(f"{HEAD},Email", "V1,101,2027-03-05 09:15,3.12556E+09,jo@example.com")
    assert (len(done.told), done.exit_code, "rounded by a spreadsheet" in done.said) == (1, 1, True)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        *((each, "cita") for each in ("SPANISH", "Español", "spa", "es_MX", "Spanish; Castilian")),
        *((each, "03-05 09:15") for each in ("eng", "Hmong", "UNK", "?")),
    ],
)
def test_a_language_by_code_or_name(preview, language, text):
    assert preview(f"{HEAD},Language", f"{ONE},{language}").told == [f"101 +13125550110 {text}"]


def test_type_clinician_name_and_a_sites_alias(preview):
    config = """
    [locations.hill]
    aliases = ["HILL  ENDO"]
    timezone = "America/Denver"
    [templates.prep]
    sms = "{{ first_name }}: {{ type }} with {{ clinician }} at {{ location }}, room {{ room }}"
    [plans.procedure]
    steps = [{ before = "2d", channels = ["sms"], template = "prep" }]
    [import.plans]
    default = ["*"]
    procedure = ["egd"]
    [import.columns]
    first_name = "Given"
    room = "Rm"
    """
    lines = (
        f"{HEAD},Appt Type,Provider,Site,Given,Rm",
        f"{ONE},EGD,Dr A,Hill Endo,Jo,4",
        f"{TWO},New,,east,,",
    )
    assert preview(*lines, config=config).told == [
        "101 +13125550110 Jo: EGD with Dr A at hill, room 4",
        SECOND,
    ]
    assert "visit types" in preview(f"{HEAD},Given,Rm", f"{ONE},Jo,4", config=config).said


@pytest.mark.parametrize(
    ("config", "name"), [("", ""), ('[import.columns]\nname = "Patient"', "Doe Jo")]
)
def test_a_name_is_stored_only_if_it_is_asked_for(open_office, config, name):
    office = open_office(config)
    office.send_file(f"{HEAD},Patient\n{ONE},Doe Jo\n")
    office.take([{"kind": "recipient", "id": "102", "name": "Doe Jo"}])
    assert [person.name for person in office.store.all(Recipient)] == [name, name]


@pytest.mark.parametrize("id", ["id", "MRN"])
def test_a_list_of_patients_is_a_table_too(office, id):
    assert office.send_file(f"{id},Name,phone,email\n101,Jo,312-555-0110,\n").counts == {
        "created": 1
    }
    assert office.call("recipient", recipient="101")["addresses"] == {"sms": "•••0110"}
    with pytest.raises(FileError, match="no header"):
        office.send_file(f"{id},Appt When,phone\n101,2027-03-05 09:15,312-555-0110\n")


def test_consent_from_an_export_can_return_but_lifts_no_stop(office):
    office.tell(InboundText("1", "+13125550111", "STOP"))
    for answer in ("No", "Yes"):
        office.send_file(f"{HEAD},Text OK\n{ONE},{answer}\n{TWO},{answer}\n")
    assert office.texts(4 * 86_400) == ["+13125550110 03-05 09:15"]


def test_one_huge_json_record_is_refused_unparsed(preview):
    done = preview(json.dumps({"resourceType": "Patient", "x": [0] * 3_000_000}))
    assert (done.exit_code, "is longer than" in done.said) == (1, True)


def test_one_page_of_a_fhir_search_cancels_nothing(office):
    visit = {"resourceType": "Appointment", "id": "a", "status": "cancelled"}
    page = {
        "resourceType": "Bundle",
        "link": [{"relation": "next"}],
        "entry": [{"resource": visit}],
    }
    with pytest.raises(SnapshotRefused, match="one page"):
        office.send_file(json.dumps(page), snapshot=True)


@pytest.mark.parametrize(("column", "cell"), [("Date of Death", "2/1/2027"), ("Do Not Text", "Y")])
def test_a_list_of_patients_needs_no_address(office, column, cell):
    office.send_file(f"{HEAD}\n{ONE}\n")
    assert office.send_file(f"MRN,{column}\n101,{cell}\n").counts == {"updated": 1}
    assert office.texts(5 * DAY) == []


def test_a_preview_marks_who_would_get_nothing_and_prints_no_none(tmp_path):
    (path := tmp_path / "duebell.toml").write_text(TOML + PLAN + '[live]\nallow = ["102"]\n')
    words = ["preview", "-", "--config", str(path), "--now", "2027-03-01T10:00"]
    rows = f"{HEAD}\n{ONE}\nV2,102,2027-03-05 10:45,000-000-0000\n"
    said = CliRunner().invoke(app, words, input=rows).stdout
    assert ("NOT LIVE" in said, "NO ADDRESS" in said, "None" in said) == (True, True, False)
