"""Reads a list of opt-outs: duebell's own export, or one from an earlier vendor."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import BinaryIO

from duebell.formats.records.words import flag_of, opt_out_of
from duebell.formats.rows import Row
from duebell.formats.tables.delimited import simple_rows
from duebell.formats.tables.names import USUAL_NAMES

OPT_OUT_COLUMNS = ("phone", "email", "recipient", "channel", "key", "reason", "date")

_HEADERS = {name: "|".join([name, *chain(*USUAL_NAMES.get(name, ()))]) for name in OPT_OUT_COLUMNS}
_HEADERS["phone"] += r"|(home|work|cell|mobile|other|alt\w*|second\w*)?phone(number)?\d?"
_HEADERS["date"] = "date|optoutdate|optedoutat|optedouton|datecreated"
_HEADERS["opted out"] = "(sms|text)?(optedout|optout|unsubscribed)|donot(text|contact)"


def opt_out_rows(file: BinaryIO) -> Iterator[Row]:
    """A row with several phones or emails gives a record for each."""
    for line, cells in simple_rows(file, _HEADERS):
        try:
            is_opted_out = _is_opted_out(cells.pop("opted out", ["yes"]))
        except ValueError:
            yield Row(line.number, None, "does not say yes or no to having opted out")
            continue
        if line.fault:
            yield Row(line.number, None, line.fault)
        elif is_opted_out:
            given = {name: list(filter(None, own)) for name, own in cells.items()}
            phones, emails = given.pop("phone", []), given.pop("email", [])
            rest = {name: own[-1] for name, own in given.items() if own}
            for phone, email in zip_longest(phones or [""], emails):
                addresses = {"phone": phone, "email": email}
                yield Row(line.number, {k: v for k, v in addresses.items() if v} | rest)


def _is_opted_out(flags: list[str]) -> bool:
    """A blank may be an unticked box, or a date that nobody knew, so it is not guessed at."""
    if any(map(opt_out_of, flags)):
        return True
    if all(not each or flag_of(each) is None for each in flags):
        raise ValueError
    return False
