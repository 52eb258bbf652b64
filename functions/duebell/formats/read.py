"""Tells a file's format by its first bytes, since names lie."""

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
from duebell.formats.text import text_of

_ZIP, _OLD_OFFICE, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"


def read_rows(file: BinaryIO, config: Config, now: float) -> Iterator[Row]:
    """The file must be seekable. Raises FileError if it cannot be read at all."""
    if table := read_table(file, partial(find_header, config=config)):
        return map(within_size, table_rows(table, config))
    if is_hl7(_head_of(file)):
        return hl7_rows(messages_in(text_of(file.read())), config, now)
    return map(within_size, json_rows(file, config, now))


def read_table(file: BinaryIO, find: HeaderFinder) -> Table | None:
    """None for JSON and HL7."""
    check_size(file.seek(0, io.SEEK_END))
    if not (head := _head_of(file)):
        raise FileError("is empty")  # a dead export must not look like a quiet day
    if head.startswith(_OLD_OFFICE):
        raise FileError("is an old .xls workbook, or has a password; save it as plain XLSX or CSV")
    if head.startswith(_GZIP):
        raise FileError("is compressed; unpack it first")
    if head.startswith(_ZIP):
        from duebell.formats.tables.workbook import workbook_table  # openpyxl is slow to load

        return workbook_table(file, find)
    return None if is_json(head) or is_hl7(head) else delimited_table(file, find)


def _head_of(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(65_536)
    file.seek(0)
    return head
