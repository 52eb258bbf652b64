"""Undoes what spreadsheets do to text, or refuses it where that cannot be undone."""

import re

from duebell.domain.patients.addresses import ROUNDED
from duebell.formats.records.words import value_of

_KEPT_AS_TEXT = re.compile(r'="([^"]*)"|\'([\d+].*)')  # two ways to save leading zeros
# DOS ends a file with the first of these, and the others come along with pasted text.
_INVISIBLE = re.compile("[\x1a\u200b\u202a\u202c]")
_NULL = {"NULL", "NaN", "nan", "\\N"}


def tidy(cell: str) -> str:
    text = _INVISIBLE.sub("", cell).strip()
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        return kept[1] or kept[2] or ""
    return "" if text in _NULL else text


def reference_of(text: str) -> str:
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", text, re.IGNORECASE):
        raise ValueError(ROUNDED)
    # One blank cell makes pandas write a whole column as 17.0, which must not be a new person.
    return re.sub(r"^(\d+)\.0$", r"\1", value_of(text))
