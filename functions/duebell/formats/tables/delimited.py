"""Reads CSV and TSV. The separator is the one that makes a header appear."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import BinaryIO, TextIO

from duebell.formats.rows import (
    MAX_LINE_CHARACTERS,
    MAX_TITLE_ROWS,
    FileError,
    RawRow,
    check_rows,
)
from duebell.formats.tables.header import HeaderFinder, NoHeader
from duebell.formats.tables.names import name_key
from duebell.formats.tables.table import Table
from duebell.formats.text import text_of

_SEPARATORS = ",;\t|"


def delimited_table(file: BinaryIO, find_header: HeaderFinder) -> Table:
    text = _text_of(file)
    misses = []
    for separator in _SEPARATORS:
        lines = partial(_lines, text, separator)
        try:
            return Table(find_header(lines()), lines)
        except NoHeader as miss:
            misses.append(miss)
    raise max(misses, key=lambda miss: miss.found)


def simple_rows(
    file: BinaryIO, headers: Mapping[str, str]
) -> Iterator[tuple[RawRow, dict[str, list[str]]]]:
    """Each line of a list, with its cells by name. `headers` has a pattern for each `name_key`."""
    text = _text_of(file)

    def columns_in(line: RawRow) -> dict[str, list[int]]:
        keys = [name_key(cell) for cell in line.cells]
        found = {
            name: [n for n, key in enumerate(keys) if re.fullmatch(pattern, key)]
            for name, pattern in headers.items()
        }
        return {name: columns for name, columns in found.items() if columns}

    titles = ((s, line) for s in _SEPARATORS for line in islice(_lines(text, s), MAX_TITLE_ROWS))
    separator, header = max(titles, key=lambda title: len(columns_in(title[1])), default=("", None))
    if header is None or not (columns := columns_in(header)):
        raise FileError(f"has no header with any of {', '.join(headers)}")
    for line in _lines(text, separator):
        cells = dict(enumerate(cell.strip().removeprefix("'") for cell in line.cells))
        if line.number > header.number and (line.fault or any(cells.values())):
            yield line, {name: [cells.get(n, "") for n in own] for name, own in columns.items()}


def _text_of(file: BinaryIO) -> TextIO:
    return io.TextIOWrapper(io.BytesIO(text_of(file.read()).encode()), "utf-8", newline="")


def _lines(text: TextIO, separator: str) -> Iterator[RawRow]:
    last = ""

    def physical() -> Iterator[str]:
        nonlocal last
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            if len(last := line) > MAX_LINE_CHARACTERS:
                raise FileError(f"has a line of more than {MAX_LINE_CHARACTERS:,} characters")
            yield line

    text.seek(0)
    # Strict, or a stray quote would silently swallow the rows after it.
    reader = csv.reader(physical(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            yield RawRow(number, next(reader), ended=last.endswith(("\n", "\r")))
        except StopIteration:
            return
        except csv.Error:
            cause = f"a quote out of place, or a cell of over {csv.field_size_limit():,} characters"
            yield RawRow(number, [], f"has {cause}", through=reader.line_num)
        check_rows(number // 2)  # some writers put a blank line after each row
