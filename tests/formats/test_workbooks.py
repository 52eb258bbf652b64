import zipfile
from datetime import date, datetime, time
from io import BytesIO

import pytest
from openpyxl import Workbook

from duebell.config.model import Plan
from duebell.formats.records.parsing import parse_record
from duebell.formats.rows import FileError
from duebell.formats.tables.shown import shown
from tests.formats.reading import config, read, records


def workbook():
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    sheet.append(["Schedule"])
    sheet.append(["Appt ID", "MRN", "Date", "Time", "Phone"])
    sheet.append([1.0, 42, date(2027, 3, 4), time(14, 29, 59, 999000), 2025550143])
    return book, sheet


def saved(book):
    book.save(file := BytesIO())
    return file.getvalue()


def test_cells_are_read_as_they_are_shown():
    book, sheet = workbook()
    sheet["B3"].number_format = "00000"
    [row] = read(saved(book))
    assert (row.number, row.fault) == (3, None)
    assert row.record == {
        "kind": "appointment",
        "id": "1",
        "recipient": "00042",
        "start": "2027-03-04T14:30:00",
        "phone": "2025550143",
        "data": {},
    }


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (42, '"P-"0000', "P-0042"),
        (1234567, "000\\-00\\-0000", "001-23-4567"),
        (1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$1,234.50"),
        (0.125, "0%", "13%"),
        (0.1 + 0.2, "General", "0.3"),
        (2025550143, "[<=9999999]###-####;(###) ###-####", "2025550143"),
        (12345678901234567, "0", "1.23457E+16"),
        (datetime.fromisoformat("2027-03-04"), "mm-dd-yy", "2027-03-04"),
    ],
)
def test_number_formats(value, number_format, text):
    assert shown(value, number_format) == text


def test_a_failed_lookup_does_not_clear_a_phone():
    book, sheet = workbook()
    sheet["E3"] = "#N/A"
    [row] = read(saved(book))
    record, errors, warnings = parse_record(row.record, config(plans={"default": Plan(steps=())}))
    assert (errors, [each.field for each in warnings], record.details) == ([], ["phone"], {})


def test_two_tables_are_refused_unless_one_is_hidden():
    book, sheet = workbook()
    copy = book.copy_worksheet(sheet)
    with pytest.raises(FileError, match="more than one sheet"):
        read(saved(book))
    copy.sheet_state = "hidden"
    assert len(records(saved(book))) == 1


def test_a_sparse_sheet_with_a_huge_extent():
    book, sheet = workbook()
    sheet["XFD1048576"] = "x"
    with pytest.raises(FileError, match="columns"):
        read(saved(book))


def test_a_zip_bomb_and_a_damaged_file():
    file = BytesIO(whole := saved(workbook()[0]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 20_000_000)
    with pytest.raises(FileError, match="unpacks"):
        read(file.getvalue())
    with pytest.raises(FileError, match="damaged"):
        read(whole[:2000])


def test_a_formula_that_was_never_calculated_is_not_taken_for_a_blank():
    book = Workbook()
    book.active.append(["Appt ID", "MRN", "Start", "Status", "Length"])
    book.active.append(["a", "p", "2027-03-04 14:30", '=IF(1, "Cancelled")', 30])
    book.active.append(["b", "p", "2027-03-04 15:30", "Booked", "=E2"])
    first, second = read(saved(book))
    assert (first.field, "formula" in first.fault, second.fault) == ("status", True, None)
