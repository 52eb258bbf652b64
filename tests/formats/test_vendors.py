"""The ways in which record systems write a schedule, and what must come of each."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from duebell.config.model import ImportConfig, Location
from duebell.config_file.loading import load_config
from duebell.domain.patients.names import split_name
from duebell.formats.records.models import COLUMNS
from duebell.formats.records.vendors import KNOWN, name_key
from duebell.formats.records.words import status_of
from duebell.formats.rows import FileError
from duebell.intake.files.snapshot import SnapshotRefused
from duebell_tools.cli.command import app
from tests.formats.reading import parsed_row, read, records, table
from tests.formats.test_exports import FIRST, HEAD, ONE, SECOND, TWO
from tests.support.office import DAY, HOUR, PHONE

CHICAGO = {"timezone": "America/Chicago"}


def test_the_vendors_file_names_only_our_columns_and_gives_no_word_two_meanings():
    assert {name for each in KNOWN.vendors.values() for name in each.headers} <= COLUMNS
    for lists in (KNOWN.statuses, KNOWN.channels):
        words = [name_key(word) for each in lists.values() for word in each]
        assert len(words) == len(set(words))


# One chart number is one person


def two_rows(header, first, second):
    rows = (f"V{n},7,2027-03-05 09:{n}0,312-555-011{n},{c}" for n, c in enumerate((first, second)))
    return [f"{HEAD},{header}", *rows, f"{TWO.replace('V2', 'V9')},{first}"]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Patient Name", "Ida Marsh", "Ned Frost"),
        ("Patient", '"Marsh, Ida"', '"Marsh, Ned"'),
        ("First Name,Last Name,DOB", "Ida,Marsh,5/6/2015", "Ned,Marsh,5/6/2015"),
        ("Patient Name", "Ida N Frost", "Ned Frost"),
        ("Patient Name", "Paul Frost", "Paula Frost"),
        ("Patient Name", "Ned Frost Jr", "Ned Frost Sr"),
        ("Patient Name", "Ana Elena Ruiz", "Ana Sofia Ruiz"),
        ("DOB", "5/6/1980", "7/8/1982"),
        ("Name,DOB", "Ned Frost,5/6/1950", "Ned Frost Jr,7/8/1982"),
    ],
)
def test_a_chart_number_with_two_people_is_refused(preview, header, first, second):
    done = preview(*two_rows(header, first, second))
    assert (done.told, done.exit_code) == ([SECOND], 1)
    assert "Chart: is the same for rows that differ under" in done.said
    assert "Marsh" not in done.said


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Patient Name", '"MARSH,IDA B"', "Ida Beth Marsh"),
        ("Patient Name", "José Peña", "JOSE PENA RUIZ"),
        ("Patient Name", "Rob Frost", "Robert Frost"),
        ("Patient Name", "Mrs. Ida Marsh", ""),
        ("Patient Name,DOB", "Ida Marsh,5/6/1980", "Ida Frost,1980-05-06"),
    ],
)
def test_one_person_may_be_written_in_two_ways(preview, header, first, second):
    done = preview(*two_rows(header, first, second))
    assert (len(done.told), done.said) == (3, "")


def test_nothing_is_stored_under_such_a_chart_and_its_visits_are_listed(open_office):
    office = open_office()
    office.send_file(
        "\n".join([*two_rows("Name,Site", "Ida Marsh,east", "Ned Frost,east")[:3], ""])
    )
    lines = office.call("not-reached", day="2027-03-05")["appointments"]
    assert [(each["reason"], each["phone"]) for each in lines] == [("row-rejected", "")] * 2
    assert office.texts(4 * DAY) == []


@pytest.mark.parametrize("header", ["Patient", "Patient Name"])
def test_an_export_with_only_names_is_told_that_it_needs_chart_numbers(header):
    with pytest.raises(FileError, match="chart number"):
        read(f'Appt ID,{header},Start\n1,"Marsh, Ida",2027-03-05 09:15\n')


# Empty slots

SLOTS = "Appt ID,MRN,Patient Name,Start,Site,Cell,Status\n"
BOOKED = f"a,p,Ida Marsh,2027-03-04 09:00,east,{PHONE},Booked\n"


@pytest.mark.parametrize(
    ("chart", "name", "status", "counted"),
    [
        ("", "", "Open", "skipped"),
        ("", "", "o - Open Slot", "skipped"),
        ("", "", "", "skipped"),
        ("0", "LUNCH", "Blocked", "skipped"),
        ("", "Ned Frost", "", "rejected"),
        ("", "", "Booked", "skipped"),
        ("", "Lunch", "", "skipped"),
        ("q", "Ned Frost", "Open", "rejected"),
    ],
)
def test_an_empty_slot_is_no_visit_and_no_fault(open_office, chart, name, status, counted):
    row = f"b,{chart},{name},2027-03-04 10:00,east,,{status}\n"
    assert open_office().send_file(SLOTS + BOOKED + row).counts == {"created": 1, counted: 1}


def test_a_file_may_end_in_an_empty_slot_with_no_line_end():
    rows = read(
        "Appt ID,MRN,Start,Status,SMS Consent\na,p,3/4/2027 9:00,Booked,Y\nb,,3/4/2027 9:30,Open,"
    )
    assert [(row.fault, row.is_skipped) for row in rows] == [(None, False), (None, True)]


@pytest.mark.parametrize("cut", ["", "2027-03-0", "2027-03-04 12:00"])
def test_a_file_that_is_cut_in_an_empty_slot_cancels_nothing(office, cut):
    rows = [
        f"v{n},p{n},east,+120255501{n},Booked,2027-03-04 {10 + n % 8}:00\n" for n in range(10, 50)
    ]
    top = f"Appt ID,MRN,Site,Cell,Status,Start\n{''.join(rows[:37])}s,,east,,Open,"
    office.send_file(f"{top}2027-03-04 12:00\n{''.join(rows[37:])}", snapshot="auto")
    office.wait(DAY + HOUR)
    with pytest.raises(SnapshotRefused):
        office.send_file(top + cut, snapshot="auto")


def test_a_cut_before_the_last_of_several_flags_is_noticed():
    rows = read("Appt ID,MRN,Start,Cancelled,Broken\na,p,3/4/2027 9:00,N,N\nb,q,3/4/2027 9:30,N,")
    assert rows[-1].cut_short


@pytest.mark.parametrize("cell", ["NaN", "nan"])
def test_nan_is_no_chart_number(cell):
    assert "recipient" not in read(table({"recipient": cell}))[0].record


def test_a_row_with_a_phone_is_no_empty_slot(open_office):
    row = f"b,,,2027-03-04 10:00,east,{PHONE},Open\n"
    assert open_office().send_file(SLOTS + BOOKED + row).counts == {"created": 1, "rejected": 1}


@pytest.mark.parametrize("more", ["", "b,q,,2027-03-20 09:00,east,,Booked\n"])
def test_a_visit_whose_slot_is_now_empty_is_held_and_listed(open_office, more):
    office = open_office("[import]\nsnapshot = false\n")
    office.send_file(SLOTS + BOOKED)
    office.wait(HOUR)
    office.send_file(f"{SLOTS}a,,,2027-03-04 09:00,east,,Open\n{more}")
    assert (office.texts(2 * DAY), office.calls(day="2027-03-04")) == ([], {"a": "row-rejected"})


# Statuses and flags


@pytest.mark.parametrize(
    ("word", "status"),
    [
        ("f - Filled", "booked"),
        ("2 (Checked In)", "arrived"),
        ("CANC: Cancelled", "cancelled"),
        ("Broken", "cancelled"),
        ("ZZ : Anything", "no-show"),
        ("x Canceled", "cancelled"),
        ("ZZ : Scheduled", None),
        ("X - Scheduled", None),
        ("WAITLISTED - Active", None),
        ("CANC - Confirmed", None),
        ("Not - Confirmed", "booked"),
        ("Scheduled - needs rebooking", None),
        ("Rebook - Scheduled", None),
        ("R/S : Rescheduled", None),
    ],
)
def test_a_status_may_be_a_code_and_its_label(word, status):
    assert status_of(word, {"no-show": ["zz"]}) == status


@pytest.mark.parametrize("header", ["archived_at", "Broken Date", "IsArchived"])
def test_other_columns_that_call_a_visit_off(header):
    assert parsed_row({"Cancelled At": "", header: "2027-02-20"}).record.status == "cancelled"


def test_a_death_in_any_of_several_columns_counts():
    mapped = ImportConfig(columns={"deceased": ("Died On", "Pat Status")})
    cells = {"Died On": "0001-01-01", "Pat Status": "Deceased"}
    assert parsed_row(cells, import_=mapped).record.deceased


def test_each_of_several_columns_calls_it_off(preview):
    lines = f"{HEAD},canc_flg,bump_flg,resched_flg", f"{ONE},N,N,N", f"{TWO},N,N,Y"
    refused = preview(*lines, config='[import.columns]\ncancelled = "canc_flg"')
    advice = 'cancelled = ["canc_flg", "resched_flg"]'
    assert advice in refused.said
    assert preview(*lines, config=f"[import.columns]\n{advice}").told == [FIRST]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *[(each, "Yes") for each in ("Do Not Bill", "DontSendRecalls", "HIE Opt Out", "DNR")],
        *[
            (each, "No")
            for each in (
                "allow_double_booking",
                "Text Statements",
                "Recall Reminder",
                "Voice Reminder",
                "Reminder Call",
                "OK to Release",
            )
        ],
    ],
)
def test_a_column_about_something_else_stops_nothing(preview, header, cell):
    done = preview(f"{HEAD},{header}", f"{ONE},{cell}")
    assert (done.told, done.said) == ([FIRST], "")


@pytest.mark.parametrize(
    ("header", "cell", "field"),
    [
        ("Consent to Call/Text", "No", "sms_consent"),
        ("Consent Given", "No", "sms_consent"),
        ("SMS Consent Form", "No", "sms_consent"),
        ("Textable", "N", "sms_consent"),
        ("Global Opt Out", "Y", "opt_out"),
        ("Opt Out of Appointment Alerts", "Y", "opt_out"),
        ("Reminder/Recall Opt Out", "Y", "opt_out"),
        ("reminder_recall_opt_out", "Y", "opt_out"),
        ("Recall and Text Reminder Opt Out", "Y", "opt_out"),
        ("HIPAA Reminder Consent", "N", "sms_consent"),
        ("Reminder Authorization", "N", "sms_consent"),
        ("Text/Portal Reminders", "N", "sms_consent"),
        ("Reminder Calls/Messages", "N", "sms_consent"),
        ("PREFCOMM", "Email", "reminder_channel"),
        ("Do Not Send", "Y", "opt_out"),
        ("Preferred Contact Method", "Email", "reminder_channel"),
    ],
)
def test_one_that_may_be_about_reminders_refuses_the_file(preview, header, cell, field):
    done = preview(f"{HEAD},{header}", f"{ONE},{cell}")
    assert (done.told, f'{field} = "{header}"' in done.said) == ([], True)


# The patient's choice of channel


@pytest.mark.parametrize(
    ("choice", "to"),
    [
        *[(each, [PHONE]) for each in ("SMS", "Text / Call", "SMS & Email", "", "Standard")],
        *[(each, []) for each in ("None", "Letter", "Opted out", "Call - do not text")],
        *[(each, ["p@example.com"]) for each in ("E-mail", "No texts", "E-mail; no SMS")],
        *[(each, [PHONE]) for each in ("DoNotCall", "Text - no calls", "No Pref")],
        *[(each, ["p@example.com"]) for each in ("Do not call or text", "SMS - No")],
        *[(each, [PHONE]) for each in ("Text (no calls)", "Text / No Email", "Text, no email")],
        *[(each, []) for each in ("No calls, texts or emails", "Do not call, text or email")],
        *[(each, []) for each in ("DO_NOT_CONTACT", "NoReminder", "Email - Yes / Text - No")],
        *[(each, ["p@example.com"]) for each in ("Text - No / Email - Yes", "NO_TEXT")],
        *[(each, [PHONE]) for each in ("Not specified", "No calls, text only", "NoPref")],
        *[(each, []) for each in ("Phone (Text: No)", "Call (SMS: Off)")],
        *[(each, [PHONE]) for each in ("No Preferences", "No preference given")],
        ("Text (SMS): No", ["p@example.com"]),
        *[(each, []) for each in ("Email/Text (SMS): No", "No prefers phone call")],
        ("Email (SMS - No)", ["p@example.com"]),
        *[(each, []) for each in ("Text/Email - No", "Text: No, Email: No")],
        *[(each, []) for each in ("No calls or messages", "No phone contact", "Text (No)", "Off")],
        *[(each, []) for each in ("Text reminders - No", "SMS declined, email", "No reminders")],
        *[(each, ["p@example.com"]) for each in ("Email (no text)", "Do not call or text.")],
        *[(each, ["p@example.com"]) for each in ("Text - No, Email - Yes", "No text messages")],
    ],
)
def test_only_the_chosen_channels_are_used(open_office, choice, to):
    office = open_office()
    office.send_file(
        "Appt ID,MRN,Start,Site,Cell,Email,Reminder Method\n"
        f'a,p,2027-03-02 09:00,east,{PHONE},p@example.com,"{choice}"\n'
    )
    assert [text.split()[0] for text in office.texts(HOUR)] == to
    assert to or office.calls() == {"a": "opted-out"}


def test_a_choice_lifts_no_refusal_and_can_be_changed(open_office):
    office = open_office()
    office.take([{"kind": "recipient", "id": "p", "email_consent": False}])

    def blocked_after(choice):
        office.book("03-09 09:00", reminder_channel=choice)
        return set(office.call("recipient", recipient="p")["blocked"]) - {"push"}

    assert [*map(blocked_after, ("email", "text"))] == [{"sms", "email"}, {"email"}]
    blocked_after("none")
    assert office.call("opt-in", recipient="p")["blocked"] == {}


# Times


@pytest.mark.parametrize(
    ("cells", "start"),
    [
        ({"start": "3/4/2027 2:30 PM CST"}, "2027-03-04T14:30:00-06:00"),
        ({"start": "7/6/2027 2:30 PM CST"}, "2027-07-06T14:30:00-05:00"),
        ({"start": "7/6/2027 14:30 (Central Time)"}, "2027-07-06T14:30:00-05:00"),
        ({"start": "3/4/2027", "time": "9:00am - 9:30am CT"}, "2027-03-04T09:00:00-06:00"),
        ({"start": "3/4/2027 1:00-1:30 PM"}, "2027-03-04T13:00:00"),
        ({"start": "March 4, 2027 11:30 to 12:15 PM"}, "2027-03-04T11:30:00"),
        ({"start": "3/4/2027 12:30-1:15 PM"}, "2027-03-04T12:30:00"),
        ({"start": "3/4/2027 09:00-10:00"}, "2027-03-04T09:00:00"),
        ({"start": "2027-03-04T09:00-10:00"}, "2027-03-04T09:00:00-10:00"),
        ({"start": "4 March 2027 - 09:30"}, "2027-03-04T09:30:00"),
        ({"start": "3/4/2027", "time": "7:15", "AM/PM": "PM"}, "2027-03-04T19:15:00"),
        *[
            ({"start": "3/4/2027", "time": each, "AM/PM": "PM"}, "2027-03-04T19:15:00")
            for each in ("7.15", "0715", "07:15-07:45", "07:15:00.000", "7:15 PM")
        ],
        *[
            ({"start": "3/4/2027", "time": each, "AM/PM": half}, "2027-03-04T11:30:00")
            for each in ("11:30-12:15", "11:30 to 1:00")
            for half in ("AM", "PM")
        ],
        ({"start": "3/4/2027", "time": "2:00 - 0:30", "AM/PM": "PM"}, "2027-03-04T14:00:00"),
        ({"start": "3/4/2027", "time": "0.75", "AM/PM": "PM"}, "2027-03-04T18:00:00"),
        ({"start": "3/4/2027 12:10", "AM/PM": "AM"}, "2027-03-04T12:10:00"),
        ({"start": "3/4/2027 14:30", "AM/PM": "PM"}, "2027-03-04T14:30:00"),
    ],
)
def test_a_time_may_have_its_zone_or_its_end(cells, start):
    assert [each["start"] for each in records(table(cells), **CHICAGO)] == [start]


@pytest.mark.parametrize("time", ["8:00-3:00", "9:00-5:00", "10:00-6:00"])
def test_a_long_range_with_pm_in_its_own_column_is_rejected(time):
    [row] = read(table({"start": "3/4/2027", "time": time, "AM/PM": "PM"}))
    assert "a day or a night" in row.fault


def test_a_zones_name_that_fits_two_sites_is_refused():
    sites = {name: Location(timezone=f"America/{name}") for name in ("Denver", "Phoenix")}
    [row] = read(table({"start": "7/6/2027 2:30 PM MST"}), locations=sites)
    assert "time zone" in row.fault


def test_the_hour_and_the_minute_may_have_a_column_each():
    head = "Appt ID,MRN,Date,Appt Hour,Appt Minute\n"
    rows = "a,p,3/4/2027 12:00 AM,8,5\nb,q,3/4/2027 12:00 AM,15,0\nc,r,3/4/2027 12:00 AM,9,\n"
    assert [each.record.get("start", "")[11:16] for each in read(head + rows)] == [
        "08:05",
        "15:00",
        "",
    ]
    assert "morning or afternoon" in read(f"{head}a,p,3/4/2027,2,30\n")[0].fault


@pytest.mark.parametrize("start", ["2027-03-02T18:30:00Z", "2027-03-02 18:30"])
@pytest.mark.parametrize("zone", ["UTC", "Etc/UTC", "gmt"])
def test_utc_says_only_how_the_time_is_written(open_office, start, zone):
    office = open_office()
    office.send_file(f"Appt ID,MRN,Start,Time Zone,Site,Cell\na,p,{start},{zone},west,{PHONE}\n")
    assert office.texts(4 * HOUR) == [f"{PHONE} 03-02 11:30"]


@pytest.mark.parametrize(
    ("whole", "parts"),
    [
        ("MARSH,IDA B", ("Ida", "Marsh")),
        ("de la Cruz, Ana María", ("Ana", "de la Cruz")),
        ("Frost, Jr., Ned", ("Ned", "Frost")),
        ("Mr Ned T Frost, III", ("Ned", "Frost")),
        ("J. Ned Frost", ("Ned", "Frost")),
        ("Mrs Marsh", ("", "Marsh")),
        ("Ida", ("Ida", "")),
    ],
)
def test_a_whole_name_gives_its_parts(whole, parts):
    assert split_name(whole) == parts


def test_a_column_that_names_the_patient_beats_a_short_one():
    [record] = records(table({"FName": "Gregory", "Patient First Name": "Ida"}))
    assert record["first_name"] == "Ida"


def test_a_template_gets_the_first_name_from_a_column_of_whole_names(open_office):
    plan = '[plans.default]\nsteps = [{ before = "1d", channels = ["sms"], template = "hi" }]\n'
    office = open_office('[templates.hi]\nsms = "Hi {{ first_name }}"', plan=plan)
    office.send_file(
        f'Appt ID,MRN,Patient,Start,Site,Cell\na,p,"MARSH,IDA B",3/2/2027 9:00,east,{PHONE}\n'
    )
    assert office.texts(HOUR) == [f"{PHONE} Hi Ida"]


# What `init` makes of them


def drafted(tmp_path, monkeypatch, export):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(export)
    assert CliRunner().invoke(app, ["init", "--from", "export.csv"]).exit_code == 0
    return load_config(Path("duebell.toml")).import_


@pytest.mark.parametrize("third", ["Patient Name", "Cell"])
@pytest.mark.parametrize("header", ["Account", "Client ID"])
def test_init_takes_no_column_for_the_chart_that_several_people_share(
    tmp_path, monkeypatch, header, third
):
    people = {"Patient Name": ("Ida Marsh", "Ned Frost"), "Cell": ("3125550110", "3125550111")}
    rows = (f"V{n},3/4/2037 9:00 AM,40,{who},10{n}\n" for n, who in enumerate(people[third]))
    export = f"Appt ID,Start,{header},{third},Member Key\n{''.join(rows)}"
    assert drafted(tmp_path, monkeypatch, export).columns["recipient"] == "Member Key"


def test_init_leaves_out_a_column_whose_cells_do_not_fit(tmp_path, monkeypatch):
    export = "Appt ID,MRN,Start,Cell,Email,Reminder Type\nV1,1,3/4/2037 9:00 AM,3125550110,Y,48h\n"
    settings = drafted(tmp_path, monkeypatch, export)
    assert (set(settings.ignore), "email" in settings.columns) == (
        {"Email", "Reminder Type"},
        False,
    )


def test_init_knows_a_vendors_own_headers_and_codes(tmp_path, monkeypatch):
    head = "Encounter ID,Patient Acct No,Appointment Date,Appointment Start Time,Visit Status"
    codes = ("PEN : Pending", "CONFPHONE : Voice", "N/S : No-Show", "R/S : Moved", "ZZ : Other")
    rows = (f"{n},1{n},3/4/2037,9:00 AM,{code}\n" for n, code in enumerate(codes))
    settings = drafted(tmp_path, monkeypatch, f"{head}\n{''.join(rows)}")
    assert settings.columns["recipient"] == "Patient Acct No"
    assert settings.statuses == {
        "booked": codes[:1],
        "confirmed": codes[1:2],
        "cancelled": codes[3:4],
    }


def test_init_takes_the_place_of_service_for_the_site(tmp_path, monkeypatch):
    head = "ID,PracticeName,ServiceLocationName,PatientID,StartDate"
    rows = (f"{n},Lake Medical,Office {n},1{n},3/4/2037 9:00 AM\n" for n in (1, 2))
    settings = drafted(tmp_path, monkeypatch, f"{head}\n{''.join(rows)}")
    assert settings.columns["location"] == "ServiceLocationName"


def previewed(tmp_path, monkeypatch, export):
    drafted(tmp_path, monkeypatch, export)
    done = CliRunner().invoke(app, ["preview", "export.csv", "--now", "2037-03-01T10:00", "--json"])
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return done.exit_code, {
        (r["to"], re.search(r"\d+:\d+ [AP]M", r["text"])[0]) for r in lines if "to" in r
    }


@pytest.mark.parametrize(
    ("headers", "cells", "time"),
    [
        ("Start Time (UTC)", "2037-03-04 16:00", "10:00 AM"),
        ("PAIN_MGMT_START", "2037-03-04 16:00", "4:00 PM"),
        ("APPTDTTMGMT", "2037-03-04 16:00", "10:00 AM"),
        ("STARTTIMEUTC", "2037-03-04 16:00", "10:00 AM"),
        ("StartTimeGMT", "2037-03-04 16:00", "10:00 AM"),
        ("Start (UTC\u221206:00)", "2037-03-04 16:00", "4:00 PM"),
        ("Start (GMT/BST)", "2037-03-04 16:00", "4:00 PM"),
        ("OUTCALL_START", "2037-03-04 16:00", "4:00 PM"),
        ("Start Time (GMT-06:00)", "2037-03-04 16:00", "4:00 PM"),
        ("Start,Time Zone", "2037-03-04 16:00,Z", "10:00 AM"),
        ("Start Time,Date Scheduled", "2037-03-04 16:00,2037-02-01", "4:00 PM"),
        ("row_time,ev_event_day,ev_begin", "2037-02-01 08:10,2037-03-04,16:00", "4:00 PM"),
        ("Start,Spouse Deceased", "2037-03-04 16:00,Y", "4:00 PM"),
    ],
)
def test_what_init_drafts_gives_the_right_time(tmp_path, monkeypatch, headers, cells, time):
    export = f"Appt ID,MRN,tel_house,tel_cell,{headers}\nV1,1,3125550199,3125550110,{cells}\n"
    assert previewed(tmp_path, monkeypatch, export) == (0, {("+13125550110", time)})


@pytest.mark.parametrize(
    ("header", "cell", "exit_code"),
    [("SMS Blocked", "Y", 0), ("Date Rescheduled", "2/20/2037", 1), ("Time Zone", "PST", 1)],
)
def test_what_init_drafts_texts_nobody_whom_it_should_not(
    tmp_path, monkeypatch, header, cell, exit_code
):
    export = f"Appt ID,MRN,Cell,Start,{header}\nV1,1,3125550110,2037-03-04 16:00,{cell}\n"
    assert previewed(tmp_path, monkeypatch, export) == (exit_code, set())
