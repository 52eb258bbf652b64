"""A manager reads the schedule's health, and uploads a file."""

import re
from base64 import b64encode
from io import BytesIO

import pytest
from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from urllib3 import encode_multipart_formdata

from duebell.api.feeds import take_rows
from duebell.domain.metrics import Metric
from duebell.domain.schedule.imports import ImportReport
from duebell.domain.schedule.source import Appointment
from duebell.formats.rows import Row
from duebell.intake.health import note_heard, report_feed_silence
from duebell.staff.forms import form_in
from duebell_tools.simulator.staff_client import APP_URL
from tests.support.office import DAY, HOUR, PHONE
from tests.support.receptionist import Receptionist

HEADER = "appointment,recipient,start,location,phone,Notes\r\n"
GOOD = f"a,p,2027-03-02 09:00,east,{PHONE},\r\n"
BAD = "b,q,2027-03-02 10:00,Oncology,,\r\n"


@pytest.fixture
def office(open_office):
    return open_office()


def preview(user, content=HEADER + GOOD + BAD, **options):
    return finished(user, user.upload(content, **options))


def finished(user, redirect):
    assert "Check again" in user.open(redirect.headers["Location"]).text
    user.clinic.run_drop()
    return user.open(redirect.headers["Location"])


def drop(office, content):
    office.bucket.put("in/nightly.csv", content.encode())
    office.run_drop()


def test_a_file_is_previewed_and_then_imported(office, maria):
    page = preview(maria, name="März.csv")
    for words in (
        "Preview of your file",
        "1 New 1 Rejected",
        "“location” must be one of east, west",
        "Row 3 (appointment b)",
        "“Notes” is left out.",
    ):
        assert words in page.text
    assert (office.store.all(Appointment), office.metrics[Metric.REJECTED_ROWS]) == ([], 0)
    assert "Nothing has come yet" in maria.open("/schedule").rows()[1]
    done = finished(maria, page.press("Import"))
    assert ("Imported." in done.text, "Import" in done.buttons) == (True, False)
    assert page.press("Import").status == 303
    assert (office.bucket.waiting(), office.texts(90)) == ([], [f"{PHONE} 03-02 09:00"])
    assert "1 row rejected" in maria.open("/schedule").card("uploaded by maria@").text
    assert not re.search("Oncology|März", str(list(map(vars, office.store.all(ImportReport)))))


def test_reminders_that_an_old_system_has_sent_can_be_left_out(office, maria):
    finished(maria, preview(maria).press("Import", already_sent="true"))
    assert (office.shown("a")["state"], office.texts(HOUR)) == ("booked", [])


def test_a_workbook_arrives_whole(maria):
    book, file = Workbook(), BytesIO()
    for line in (HEADER, GOOD):
        book.active.append(line.strip().split(","))
    book.save(file)
    assert "1 New" in preview(maria, file.getvalue(), name="a.xlsx").text


def test_the_preview_counts_the_visits_that_the_file_lacks(office, maria):
    rows = [f"v{n},p{n},2027-03-09 09:00,east,,\r\n" for n in range(20)]
    drop(office, HEADER + "".join(rows))
    office.wait(HOUR)
    assert "1 Missing, so no longer reminded" in preview(maria, HEADER + "".join(rows[1:])).text
    assert office.shown("v0")["state"] == "booked"


def test_a_file_that_cannot_be_read_says_why_and_cannot_be_imported(maria):
    page = preview(maria, b"\x1f\x8b...")
    assert ("The file is compressed; unpack it first." in page.text, page.buttons) == (True, [])


@pytest.mark.parametrize(("size", "cause"), [(0, "is empty"), (4_000_001, "larger than 4 MB")])
def test_an_empty_or_huge_file_is_refused_at_once(office, maria, size, cause):
    page = maria.upload(b"x" * size)
    assert (page.status, cause in page.text, office.bucket.waiting()) == (400, True, [])


def test_a_file_that_was_previewed_earlier_undoes_no_newer_one(office, maria):
    page = preview(maria, HEADER + GOOD.replace("03-02", "03-09"))
    office.wait(60)
    office.bucket.put("in/nightly.csv", (HEADER + GOOD.replace("03-02", "03-10")).encode())
    office.wait(20)
    finished(maria, page.press("Import"))
    assert office.store.peek(Appointment, "a").start_at > office.now + 8.5 * DAY
    page = preview(maria)
    office.wait(HOUR)
    assert ("an hour old" in page.press("Import").text, office.bucket.waiting()) == (True, [])


def test_an_upload_overrules_an_earlier_file_that_was_still_waiting(office, maria):
    header, row = HEADER.replace("Notes", "updated_at"), GOOD.replace(",\r", ",2027-03-01\r")
    office.bucket.put("in/nightly.csv", (header + row).encode())
    office.wait(60)
    page = preview(maria, header + row.replace("09:00", "09:30"))
    office.wait(20 * 60)
    assert "too long" not in maria.open(page.press("Import").headers["Location"]).text
    office.run_drop()
    assert office.store.peek(Appointment, "a").start_at % HOUR == 30 * 60


def test_pressing_import_twice_imports_once(maria):
    page = preview(maria)
    page.press("Import")
    assert "1 New" in finished(maria, page.press("Import")).text


def test_an_export_that_names_no_site_has_one_line(office, maria):
    drop(office, "appointment,recipient,start\na,p,2027-03-09 09:00\n")
    assert maria.open("/schedule").rows()[1:] == [["Export", "Mon, Mar 1, 10:00 AM"]]


def test_a_damaged_form_is_refused(maria):
    body = b"--b\r\nContent-Disposition: form-data; filename*\r\n\r\nx\r\n--b--\r\n"
    headers = {"origin": APP_URL, "content-type": "multipart/form-data; boundary=b"}
    assert maria.open("/schedule", body, headers).status == 400


def test_each_sites_export_and_each_feed_has_its_own_time(open_office):
    office = open_office(
        '[import]\nexpect_every = "26h"\n[hl7]\nsecret = "h"\n[fhir]\nsecret = "f"\n'
    )
    office.run_to_end("drop", lambda deps, _: report_feed_silence(deps))
    drop(office, HEADER + GOOD + "w,w,2027-03-09 09:00,west,,\r\n")
    office.wait(DAY + 3 * HOUR)
    drop(office, HEADER + "c,c,2027-03-09 09:00,east,,\r\n")
    drop(office, "")

    def receive(deps, _):
        take_rows(deps, [Row(1, {"kind": "appointment", "id": "f", "start": "soon"})], "fhir")
        note_heard(deps, "fhir", deps.runtime.now())

    office.run_to_end("fhir", receive)
    office.wait(2)
    page = Receptionist(office, role="manager").open("/schedule")
    assert page.rows()[1:] == [
        ["Export with east", "Tue, Mar 2, 1:00 PM"],
        ["Export with west", "Mon, Mar 1, 10:00 AM Late"],
        ["HL7 feed", "Nothing has come yet"],
        ["FHIR feed", "Tue, Mar 2, 1:00 PM"],
    ]
    assert "Appointment f" in page.card("FHIR feed").text
    assert "The file is empty." in page.card("Refused").follow("Tue, Mar 2, 1:00 PM").text


def test_a_manager_of_one_site_sees_only_when_its_export_came(office, sam):
    drop(office, HEADER + GOOD + BAD)
    user = Receptionist(office, "east", role="manager", email="kim@clinic.example")
    page = user.open("/schedule")
    assert (len(page.rows()), "rejected" in page.text, page.buttons) == (2, False, [])
    assert (user.upload(HEADER + GOOD).status, office.bucket.waiting()) == (403, [])


@given(
    st.lists(st.sampled_from([b"\r", b"\n", b"--", b"\x00", b"\x85", b"\xff", b"From ", b"=3D"]))
)
def test_any_bytes_come_through_a_form_unchanged(pieces):
    body, media_type = encode_multipart_formdata({"file": ("a.csv", content := b"".join(pieces))})
    event = {"body": b64encode(body).decode(), "isBase64Encoded": True}
    assert form_in(BaseProxyEvent(event | {"headers": {"content-type": media_type}})) == (
        {},
        content,
    )
