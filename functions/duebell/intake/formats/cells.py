"""Undoes what spreadsheets do to text, or refuses it where that cannot be undone."""

import re

_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!|#+)")
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"|\'([\d+].*)')  # two ways to save leading zeros
_INVISIBLE = re.compile("[\0\x1a\u200b\u202a\u202c\ufeff]")  # padding, or pasted along
_NULL = {"NULL", "\\N"}


def tidy(cell: str) -> str:
    text = _INVISIBLE.sub("", cell).strip()
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        return kept[1] or kept[2] or ""
    return "" if text in _NULL else text


def value_of(text: str) -> str:
    if _ERROR.fullmatch(text):
        raise ValueError("is a spreadsheet's error, not a value")
    return text


def reference_of(text: str) -> str:
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", text, re.IGNORECASE):
        raise ValueError("was rounded by a spreadsheet; format the column as text and export again")
    # One blank cell makes pandas write a whole column as 17.0, which must not be a new person.
    return re.sub(r"^(\d+)\.0$", r"\1", value_of(text))
