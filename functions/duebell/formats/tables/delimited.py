"""Reads CSV and TSV. The separator is the one that gives the best header."""

import csv
from collections.abc import Iterator
from functools import partial

from duebell.formats.rows import RawRow, check_line, check_rows
from duebell.formats.tables.header import HeaderFinder, NoHeader
from duebell.formats.tables.table import Table
from duebell.formats.text import lines_in

_SEPARATORS = ",;\t|"


def delimited_table(text: str, find_header: HeaderFinder) -> Table:
    tables, misses = [], []
    for separator in _SEPARATORS:
        lines = partial(_lines, text, separator)
        try:
            tables.append(Table(find_header(line for line in lines() if not line.fault), lines))
        except NoHeader as miss:
            misses.append(miss)
    if not tables:
        raise max(misses, key=lambda miss: miss.found)
    return max(tables, key=lambda table: (len(table.header.fields), table.header.width))


def _lines(text: str, separator: str) -> Iterator[RawRow]:
    last = ""

    def physical() -> Iterator[str]:
        nonlocal last
        for line in lines_in(text):
            check_line(last := line)
            yield line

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
            # These rough cells serve only to find the visits that the row may be about.
            cells = last.replace('"', "").split(separator)
            yield RawRow(number, cells, f"has {cause}", through=reader.line_num)
        check_rows(number // 2)  # Some writers put a blank line after each row.
