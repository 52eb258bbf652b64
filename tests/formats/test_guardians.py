"""Guardians and birth dates, and which of several columns gave an address."""

from datetime import date

import pytest

from duebell.config.model import ImportConfig
from tests.formats.reading import VISIT, parsed, parsed_row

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
