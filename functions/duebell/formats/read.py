"""Tells a file's format by its content, since names lie."""

import io
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from duebell.config.model import Config
from duebell.formats.hl7.message import is_hl7, messages_in
from duebell.formats.hl7.reader import hl7_rows
from duebell.formats.json.reader import is_json, json_rows
from duebell.formats.rows import FileError, Row, check_size, within_size
from duebell.formats.tables.delimited import delimited_table
from duebell.formats.tables.header import HeaderFinder, find_header
from duebell.formats.tables.table import Table, table_rows
from duebell.formats.text import export_text, text_of

_ZIP, _OLD_OFFICE, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
_HEAD_BYTES = 65_536


def read_rows(file: BinaryIO, config: Config, now: float) -> Iterator[Row]:
    """The file must be seekable. Raises FileError if it cannot be read at all."""
    found = read_file(file, config, now, partial(find_header, config=config))
    return map(within_size, table_rows(found, config, now)) if isinstance(found, Table) else found


def read_file(
    file: BinaryIO, config: Config, now: float, find_header: HeaderFinder
) -> Table | Iterator[Row]:
    """CSV and XLSX give a table. JSON and HL7 have no header, so they give their rows at once."""
    check_size(file.seek(0, io.SEEK_END))
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if not head:
        raise FileError("is empty")  # A dead export must not look like a quiet day.
    if head.startswith(_OLD_OFFICE):
        raise FileError("is an old .xls workbook, or has a password; save it as plain XLSX or CSV")
    if head.startswith(_GZIP):
        raise FileError("is compressed; unpack it first")
    if head.startswith(_ZIP):
        from duebell.formats.tables.workbook import workbook_table  # openpyxl is slow to load.

        return workbook_table(file, find_header)
    if is_json(head):  # JSON is UTF-8 by its standard, whatever encoding the clinic's CSV has.
        return map(within_size, json_rows(text_of(file.read()), config, now))
    text = export_text(file.read(), config.import_.encoding)
    if is_hl7(text):
        return hl7_rows(messages_in(text), config, now)
    return delimited_table(text, find_header)
