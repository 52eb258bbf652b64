"""Reads a list of opt-outs: duebell's own export, or one from an earlier vendor."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import BinaryIO

from duebell.formats.records.vendors import name_key
from duebell.formats.records.words import flag_of, opt_out_of
from duebell.formats.rows import MAX_TITLE_ROWS, FileError, RawRow, Row
from duebell.formats.tables.delimited import delimited_table
from duebell.formats.tables.header import Header, NoHeader
from duebell.formats.tables.names import USUAL_NAMES
from duebell.formats.text import export_text

OPT_OUT_COLUMNS = ("phone", "email", "recipient", "channel", "key", "reason", "date")

_HEADERS = {name: "|".join([name, *chain(*USUAL_NAMES.get(name, ()))]) for name in OPT_OUT_COLUMNS}
_HEADERS["phone"] += r"|(home|work|cell|mobile|other|alt\w*|second\w*)?phone(number)?\d?"
_HEADERS["date"] = "date|optoutdate|optedoutat|optedouton|datecreated"
_HEADERS["opted out"] = "(sms|text)?(optedout|optout|unsubscribed)|donot(text|contact)"


def opt_out_rows(file: BinaryIO, encoding: str = "utf-8") -> Iterator[Row]:
    """A row with several phones or emails gives a record for each."""
    for line, cells in _rows(export_text(file.read(), encoding)):
        if line.fault:
            yield Row(line.number, None, line.fault)
            continue
        try:
            is_opted_out = _is_opted_out(cells.pop("opted out", ["yes"]))
        except ValueError:
            yield Row(line.number, None, "does not say yes or no to having opted out")
            continue
        if is_opted_out:
            given = {name: list(filter(None, own)) for name, own in cells.items()}
            phones, emails = given.pop("phone", []), given.pop("email", [])
            rest = {name: own[-1] for name, own in given.items() if own}
            for phone, email in zip_longest(phones or [""], emails):
                addresses = {"phone": phone, "email": email}
                yield Row(line.number, {k: v for k, v in addresses.items() if v} | rest)


def _rows(text: str) -> Iterator[tuple[RawRow, dict[str, list[str]]]]:
    """Yields each row with its cells by name. A row that looks like a footer may be an opt-out."""
    try:
        header, lines = delimited_table(text, _find_header)
    except NoHeader:
        raise FileError(f"has no header with any of {', '.join(_HEADERS)}") from None
    columns = header.fields.items()
    for line in lines():
        cells = dict(enumerate(cell.strip().removeprefix("'") for cell in line.cells))
        if line.number > header.number and (line.fault or any(cells.values())):
            yield line, {name: [cells.get(n, "") for n in own] for name, own in columns}


def _find_header(lines: Iterable[RawRow]) -> Header:
    """Of the first rows, the header is the one that names the most columns."""
    headers = [_as_header(line) for line in islice(lines, MAX_TITLE_ROWS)]
    if not any(header.fields for header in headers):
        raise NoHeader(())
    return max(headers, key=lambda header: len(header.fields))


def _as_header(line: RawRow) -> Header:
    fields: dict[str, list[int]] = {}
    for name, pattern in _HEADERS.items():
        if found := [n for n, c in enumerate(line.cells) if re.fullmatch(pattern, name_key(c))]:
            fields[name] = found
    return Header(line.number, line.cells, None, fields, {})


def _is_opted_out(flags: list[str]) -> bool:
    """A blank may be an unticked box, or a date that nobody knew, so it is not guessed at."""
    for text in flags:
        with suppress(ValueError):  # Another column may say it clearly.
            if opt_out_of(text):
                return True
    answers = [flag_of(each) for each in flags]  # This raises if one is unreadable.
    if all(each is None for each in answers):
        raise ValueError
    return False
