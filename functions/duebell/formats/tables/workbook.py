"""Reads the sheet of an XLSX workbook that has the table."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec import msgpack
from openpyxl import load_workbook

from duebell.formats.records.words import NOT_CALCULATED
from duebell.formats.rows import (
    MAX_COLUMNS,
    MAX_FILE_BYTES,
    MAX_PACKING,
    MAX_UNPACKED_BYTES,
    FileError,
    RawRow,
    check_columns,
    check_rows,
)
from duebell.formats.tables.header import HeaderFinder, NoHeader
from duebell.formats.tables.shown import shown
from duebell.formats.tables.table import Table

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

_BOMB = "unpacks to more than a real workbook would; save it as CSV"


def workbook_table(file: BinaryIO, find_header: HeaderFinder) -> Table:
    try:
        _refuse_bomb(file)
        # openpyxl's warnings quote cells, which must not reach a log.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(
                file, read_only=True, data_only=not _is_uncalculated(file), keep_links=False
            )
            return _table([each for each in book if each.sheet_state == "visible"], find_header)
    except FileError:
        raise
    except Exception:  # damage comes out of zip, XML and openpyxl as almost any type
        raise FileError("is not an XLSX workbook, or is damaged; save it as XLSX or CSV") from None


def _refuse_bomb(file: BinaryIO) -> None:
    """zipfile never unpacks more than a member declares."""
    members = zipfile.ZipFile(file).infolist()
    unpacked = sum(member.file_size for member in members)
    packed = file.seek(0, io.SEEK_END)
    if unpacked > min(MAX_UNPACKED_BYTES, 1_000_000 + packed * MAX_PACKING):
        raise FileError(_BOMB)


def _is_uncalculated(file: BinaryIO) -> bool:
    """A program that writes formulas leaves their results blank or zero, and asks for this."""
    settings = zipfile.ZipFile(file).read("xl/workbook.xml")
    return bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings))


def _table(sheets: "list[ReadOnlyWorksheet]", find_header: HeaderFinder) -> Table:
    found, misses = [], []
    for sheet in sheets:
        sheet.reset_dimensions()  # the extent that a sheet claims is often wrong, either way
        try:
            found.append((find_header(_lines(sheet)), sheet))
        except NoHeader as miss:
            misses.append(miss)
    if not found:
        raise max(misses, key=lambda miss: miss.found)
    if len(found) > 1:
        raise FileError("has a table on more than one sheet; save each as a file of its own")
    header, sheet = found[0]
    # A table is read twice, and XML is slow. Packed, the rows take little more than as CSV.
    held = [(line.number, msgpack.encode(line.cells)) for line in _lines(sheet)]

    def lines() -> Iterator[RawRow]:
        for number, packed in held:
            cells = msgpack.decode(packed)
            # A sheet may have cells that are formatted but empty.
            while len(cells) > header.width and not cells[-1]:
                cells.pop()
            yield RawRow(number, cells + [""] * (header.width - len(cells)))

    return Table(header, lines)


def _lines(sheet: "ReadOnlyWorksheet") -> Iterator[RawRow]:
    stray = characters = 0
    for number, row in enumerate(sheet.iter_rows(), start=1):
        check_rows(number)
        # A little formatting far to the right is harmless, but each such row takes time to pad.
        stray += len(beyond := row[MAX_COLUMNS:])
        if stray > 1_000_000 or any(cell.value for cell in beyond):
            check_columns(len(row))
        cells = [_text_of(cell) for cell in row[:MAX_COLUMNS]]
        # One long shared string can fill any number of cells.
        if (characters := characters + sum(map(len, cells))) > MAX_FILE_BYTES:
            raise FileError(_BOMB)
        if any(cells):
            yield RawRow(number, cells)


def _text_of(cell: Any) -> str:
    if cell.data_type == "f":  # it has no result, which must not pass for a blank
        return NOT_CALCULATED
    return "" if cell.value is None else shown(cell.value, cell.number_format or "")
