"""Tells a file's format by its first bytes, since names lie."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from duebell.config import Config
from duebell.files.delimited import delimited_table
from duebell.files.json_records import is_json, json_rows
from duebell.files.limits import MOST_FILE_BYTES, within_size
from duebell.files.row import FileFault, Row
from duebell.files.table import table_rows

_ZIP, _OLD_OFFICE, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"


def read_rows(file: BinaryIO, config: Config) -> Iterator[Row]:
    """The file must be seekable. Raises FileFault if it cannot be read at all."""
    if file.seek(0, os.SEEK_END) > MOST_FILE_BYTES:
        raise FileFault(f"is larger than {MOST_FILE_BYTES // 1_000_000} MB; split it")
    file.seek(0)
    head = file.read(65_536)
    file.seek(0)
    return map(within_size, _rows(file, head, config))


def _rows(file: BinaryIO, head: bytes, config: Config) -> Iterator[Row]:
    if not head:
        raise FileFault("is empty")  # a dead export must not look like a quiet day
    if head.startswith(_OLD_OFFICE):
        raise FileFault("is an old .xls workbook, or has a password; save it as plain XLSX or CSV")
    if head.startswith(_GZIP):
        raise FileFault("is compressed; unpack it first")
    if head.startswith(_ZIP):
        from duebell.files.workbook import workbook_table  # only a workbook pays for openpyxl

        return table_rows(workbook_table(file, config), config)
    if is_json(head):
        return json_rows(file, config)
    return table_rows(delimited_table(file, config), config)
