"""A flag's cell is understood whole or not at all, and some dates mean that there is none."""

import json
from io import BytesIO

import pytest

from duebell.config.model import ImportConfig
from duebell.formats.opt_out_list import opt_out_rows
from tests.formats.reading import parsed, parsed_row, read, records, table
from tests.support.hl7 import message, pid

DATES = [
    *("03/01/2026", "25/3/26", "1.3.2026", "2026-03-01", "20260301", "03012026", "260301"),
    *("01-MAR-26", "Mar 1, 2026", "Sun, March 1st, 2026 at 2.30pm", "1 de marzo de 2026"),
    *("01MAR2026:14:30:00", "01-MAR-26 02.30.00.000000 PM", "Sun Mar 01 14:30:00 EST 2026"),
    *("3/1/2026 2:30 PM", "2026-03-01T14:30:00.000Z", "2026-03-01 14:30:00 -05:00"),
    *("20260301143000-0500", "20260301T1430", "46082", "46082.6", "1772375400"),
    *("2026-03", "2026", "00/00/2026", "3/4/98"),
]
EMPTY_DATES = [
    *("00/00/0000", "0000-00-00", "00000000", "00/00/00", "0000-00-00 00:00:00", "/  /"),
    *("1899-12-30", "12/30/1899 12:00:00 AM", "30.12.1899", "30-Dec-99", "18991230"),
    *("1899-12-31T00:00:00", "1/0/1900", "1/0/00", "0-Jan-00", "12:00:00 AM", "00:00:00"),
    *("1900-01-01", "Jan 1 1900 12:00AM", "19000101000000", "1/1/00", "1904-01-01"),
    *("0001-01-01T00:00:00Z", "1/1/0001", "1753-01-01", "1840-12-31", "1601-01-01"),
    *("1970-01-01 00:00:00 UTC", "12/31/1969 7:00 PM", "1/1/70", "25569", "NaT", "infinity"),
    *("9999-12-31", "12/31/9999 23:59:59", "99991231", "99999999", "99/99/9999", "2958465"),
    *("2099-12-31", "2079-06-06", "31-DEC-4712"),
]
NEAR_DATES = [
    *("03/01/2026 see note", "2026-03-01 in error", "1900-01-01?", "0000 call first"),
    *("03/01/2026 or 03/02/2026", "13/45/2026", "202-555-0143", "2nd try 10", "12 Main 26"),
]


def flags(cell):
    """Whether the cell says yes under each of three headers."""
    return (
        bool(parsed_row({"Date of Death": cell}).record.deceased),
        parsed_row({"Cancelled On": cell}).record.status == "cancelled",
        bool(parsed_row({"SMS Consent": cell}).record.sms_consent),
    )


@pytest.mark.parametrize("cell", DATES)
def test_a_date_is_a_yes(cell):
    assert flags(cell) == (True, True, True)


@pytest.mark.parametrize("cell", EMPTY_DATES)
def test_an_empty_date_says_nothing(cell):
    assert flags(cell) == (False, False, False)
    assert parsed_row({"Date of Death": cell, "SMS Consent": cell})[1:] == ([], [])


@pytest.mark.parametrize("cell", NEAR_DATES)
def test_what_only_looks_like_a_date_is_unreadable(cell):
    for header in ("SMS Consent", "Do Not Text"):
        record, _, [warning] = parsed_row({header: cell})
        assert (record.sms_consent, warning.field) == (False, "sms_consent")
    assert [row.field for row in read(table({"Cancelled On": cell}))] == ["status"]
    assert parsed_row({"Deceased": cell}).record.may_be_deceased


@pytest.mark.parametrize(
    ("header", "cell", "field", "value"),
    [
        ("SMS Consent", "03/01/2026 revoked", "sms_consent", False),
        ("SMS Consent", "Opted out on Mar 1, 2026", "sms_consent", False),
        ("SMS Consent", "Signed (03/01/2026)", "sms_consent", True),
        ("Do Not Text", "03/01/2026 - STOP", "sms_consent", False),
        ("Deceased", "Died 3/1/2026", "deceased", True),
        ("Deceased", "Not deceased", "deceased", False),
        ("Cancelled", "Cancelled by patient 3/1/2026", "status", "cancelled"),
    ],
)
def test_a_known_word_may_have_a_date(header, cell, field, value):
    record, errors, warnings = parsed_row({header: cell})
    assert (getattr(record, field), errors, warnings) == (value, [], [])


def test_an_unclear_opt_out_is_not_read_as_a_consent():
    assert parsed_row({"Do Not Text": "ok"}).record.sms_consent is False


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Deceased", "Deceased: no"),
        ("Deceased", "Expired insurance"),
        ("Deceased", "Deadline"),
        ("Alerts", "Spouse deceased"),
    ],
)
def test_part_of_a_cell_is_no_death(header, cell):
    mapped = ImportConfig(columns={"deceased": header})
    record, _, [warning] = parsed_row({header: cell}, import_=mapped)
    assert (record.deceased, record.may_be_deceased, warning.field) == (None, True, "deceased")


def test_part_of_a_cell_is_no_cancellation():
    mapped = ImportConfig(columns={"cancelled": "Outcome"})
    [row] = read(table({"Outcome": "Not cancelled"}), import_=mapped)
    assert (row.field, row.record.get("status")) == ("status", None)


@pytest.mark.parametrize(
    "rows",
    [
        "appointment,recipient,start,Deceased\na,p,2027-03-02 11:30,{}\n",
        "appointment,recipient,start,Status,Deceased\nb,p,2027-03-09 11:30,Cancelled,{}\n",
        "MRN,Deceased\np,{}\n",
    ],
)
def test_a_patient_gets_nothing_while_a_cell_may_tell_of_their_death(open_office, rows):
    office = open_office()
    office.send_file("appointment,recipient,start,phone\na,p,2027-03-02 11:30,202-555-0143\n")
    office.send_file(rows.format("02/27/2027 per daughter"))
    assert (office.texts(after=7200), office.calls()) == ([], {"a": "deceased"})
    office.send_file(rows.format("00/00/0000"))
    assert len(office.texts(after=600)) == 1


@pytest.mark.parametrize("cell", ["12/31/2049", "2050-01-01", "1/1/49"])
def test_a_date_in_a_later_year_is_no_death(cell):
    assert not parsed_row({"Date of Death": cell}).record.deceased


@pytest.mark.parametrize("cell", ["12/31/9999", "12/31/2099", "1/1/1970"])
def test_an_empty_date_restores_no_consent(cell):
    assert parsed_row({"Do Not Text": cell}).record.sms_consent is None


@pytest.mark.parametrize(
    ("sent", "is_dead"), [("20260301", True), ("00000000", False), ("18991230000000", False)]
)
def test_an_empty_date_in_hl7(sent, is_dead):
    [record] = records(message("ADT^A08", pid(f29=sent)))
    assert bool(parsed(record).record.deceased) == is_dead


@pytest.mark.parametrize(
    ("sent", "is_dead"), [("2026", True), ("9999-12-31", False), ("0001-01-01T00:00:00Z", False)]
)
def test_an_empty_date_in_fhir(sent, is_dead):
    patient = {"resourceType": "Patient", "id": "p", "deceasedDateTime": sent}
    [record] = records(json.dumps(patient))
    assert bool(parsed(record).record.deceased) == is_dead


@pytest.mark.parametrize(
    ("cells", "is_taken"),
    [("3/1/2026 STOP,", True), ("see note,yes", True), ("3/1/2026 undone,no", False)],
)
def test_a_list_of_opt_outs_takes_only_a_clear_yes(cells, is_taken):
    [row] = opt_out_rows(BytesIO(f"Phone,Opted Out,Do Not Text\n202-555-0143,{cells}\n".encode()))
    assert (bool(row.record), bool(row.fault)) == (is_taken, not is_taken)
