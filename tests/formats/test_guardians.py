"""Guardians and birth dates, and which of several columns gave an address."""

from datetime import date

import pytest

from duebell.config.model import Hl7Config, ImportConfig
from tests.formats.reading import VISIT, parsed, parsed_row, records
from tests.support.hl7 import message, pid, segment, siu

OWN, MOTHERS = "+12025550144", "+12025550143"
MAPPED = ImportConfig(columns={"guardian_phone": "Guarantor Phone"})


def test_a_guardian_is_not_among_the_patients_own_details():
    record = parsed(VISIT | {"guardian_phone": "202-555-0143", "birth_date": "2015-03-01"}).record
    assert (record.guardian_phone, record.birth_date) == (MOTHERS, date(2015, 3, 1))
    assert (record.details, "guardian_email" in record.model_fields_set) == ({}, False)


@pytest.mark.parametrize(("given", "warns"), [(None, 0), ("", 0), ("555", 1), ("#N/A", 1)])
@pytest.mark.parametrize("name", ["guardian_phone", "guardian_email"])
def test_an_unusable_guardian_is_a_blank_one(name, given, warns):
    record, errors, warnings = parsed(VISIT | {name: given})
    assert (getattr(record, name), name in record.model_fields_set) == ("", True)
    assert (errors, len(warnings)) == ([], warns)


def test_an_unreadable_birth_date_leaves_the_guardian_out():
    guardian = {"guardian_phone": MOTHERS, "guardian_email": "mum@example.com"}
    record, errors, [warning] = parsed(VISIT | guardian | {"birth_date": "1990-31-31"})
    assert (record.guardian_phone, record.guardian_email, record.birth_date) == ("", "", None)
    assert (errors, warning.field, "1990" in warning.cause) == ([], "birth_date", False)


def test_a_blank_cell_is_a_guardian_left_out():
    record = parsed_row({"Guarantor Phone": ""}, import_=MAPPED).record
    assert "guardian_phone" in record.model_fields_set


@pytest.mark.parametrize(
    ("header", "settings", "is_read"),
    [
        ("Guarantor Phone", MAPPED, True),
        ("guardian_phone", ImportConfig(), True),
        ("Guardian Phone", ImportConfig(), False),
        ("GUARDIAN_PHONE", ImportConfig(), False),
    ],
)
def test_a_guardian_and_a_birth_date_are_read_only_if_asked_for(header, settings, is_read):
    record = parsed_row({header: MOTHERS, "DOB": "2015-03-01"}, import_=settings).record
    expected = (MOTHERS, date(2015, 3, 1)) if is_read else ("", None)
    assert (record.guardian_phone, record.birth_date) == expected


@pytest.mark.parametrize(
    ("first", "second", "phone", "position"),
    [
        (MOTHERS, OWN, MOTHERS, 1),
        ("", OWN, OWN, 2),
        ("555", OWN, OWN, 2),
        ("", "", "", 2),
        ("", "555", "", 2),
    ],
)
def test_a_record_says_which_of_its_columns_gave_the_phone(first, second, phone, position):
    listed = ImportConfig(columns={"phone": ("Parent", "Cell")})
    record = parsed_row({"Cell": second, "Parent": first}, import_=listed).record
    assert (record.phone, record.columns) == (phone, {"phone": position})


def test_a_single_phone_has_no_position_and_nobody_may_give_one():
    assert parsed(VISIT | {"phone": [OWN]}).record.columns == {}
    assert [each.field for each in parsed(VISIT | {"columns": {"phone": 1}}).errors] == ["columns"]


@pytest.mark.parametrize(
    ("cell", "born"),
    [
        *(
            (cell, date(2015, 3, 4))
            for cell in (
                *("3/4/2015", "03/04/15", "03042015", "20150304", "4-Mar-15", "March 4th, 2015"),
                *("04MAR2015", "3/4/2015 12:00:00 AM", "2015-03-04T00:00:00Z", "42067", "42067.0"),
            )
        ),
        ("3/4/65", date(1965, 3, 4)),
        ("3/4/27", date(1927, 3, 4)),
        ("23805", date(1965, 3, 4)),
        ("1970-01-01", date(1970, 1, 1)),
        ("12/31/99", date(1999, 12, 31)),
        *((cell, None) for cell in ("", "Unknown", "00/00/0000", "1899-12-30", "12/31/9999")),
    ],
)
def test_a_birth_date_in_a_table(cell, born):
    cells = {"Guarantor Phone": MOTHERS, "Date of Birth": cell}
    record, _, warnings = parsed_row(cells, import_=MAPPED)
    assert (record.birth_date, record.guardian_phone, warnings) == (born, MOTHERS, [])


@pytest.mark.parametrize("cell", ["2065-03-04", "1990", "25/03/1990", "34 yrs", "#REF!"])
def test_a_birth_date_in_doubt_leaves_the_guardian_out(cell):
    record, _, [warning] = parsed_row({"Guarantor Phone": MOTHERS, "DOB": cell}, import_=MAPPED)
    assert (record.guardian_phone, warning.field) == ("", "birth_date")


def test_hl7_gives_a_guardian_and_a_birth_date_only_if_the_guardian_is_mapped():
    guarantor = segment("GT1", f6="^PRN^CP^^1^202^5550199~^NET^Internet^mum@example.com")
    booking = siu("S12", site="north", who=pid(f7="201503040830-0500") + f"\r{guarantor}")
    mapped = Hl7Config(fields={"guardian_phone": "GT1-6", "guardian_email": "GT1-6"})
    [sent] = records(booking, hl7=mapped)
    record = parsed(sent, is_patch=True).record
    assert (record.guardian_phone, record.guardian_email) == ("+12025550199", "mum@example.com")
    assert record.birth_date == date(2015, 3, 4)
    assert records(booking)[0].keys().isdisjoint({"guardian_phone", "birth_date"})
    assert records(siu("S12", site="north"), hl7=mapped)[0]["guardian_phone"] == ""
    assert "guardian_phone" not in records(message("ADT^A08", pid()), hl7=mapped)[0]
