"""Notices a column that duebell does not read, but that says a patient should not be reminded."""

import re
from collections.abc import Iterator
from functools import lru_cache

from duebell.intake.formats.cells import tidy
from duebell.intake.formats.header import Header
from duebell.intake.formats.names import words_of
from duebell.intake.formats.rows import FileError
from duebell.intake.words import consent_of, opt_out_of, status_of

# About other visits, or about something else than reminders.
_BESIDE_THE_POINT = re.compile(
    r"\b(count|num|number of|fee|policy|history|prior|previous|prev|last|rate|risk|treat\w*|surg\w*"
    r"|procedure|hipaa|research|form|photo|market\w*|newsletter|portal|insur\w*|coverage|voice|call)s?\b"
)
# By header: words, whether a yes or a no is the stop, and the field that would read it.
_HEADERS = [
    (re.compile(rf"\b(?:{words})\b"), stops_on, field)
    for words, stops_on, field in (
        (r"cancel\w*|cxl?|no ?show|resched\w*|bumped", True, "cancelled"),
        (r"del|delet\w*|void\w*|removed|inactive", True, "deleted"),
        (r"deceased|dead|died|death|dod", True, "deceased"),
        (
            r"opt\w* ?out|do ?not \w+|don ?t \w+|dnc|dnt|unsub\w*|no (text|sms|contact|remind)\w*",
            True,
            "opt_out",
        ),
        (
            r"consent\w*|opt\w* ?in|permission|ok to \w+|allow\w*|(sms|texts?) (ok|enabled)",
            False,
            "sms_consent",
        ),
        (
            r"^((send|sms|text|wants?|receives?) ?)*(reminders?|sms|texts?|notifications?)$",
            False,
            "sms_consent",
        ),
        (r"active", False, "status"),
    )
]
_CELLS = [
    (re.compile(words), field)
    for words, field in (
        (
            r"\b(do not|don t|dont|no) (text|sms|contact|e ?mail)s?\b(?! on file)|^opt(ed)? out$",
            "opt_out",
        ),
        (
            r"^(\w+ ){0,2}(deceased|died|passed away)( \w+){0,3}$|^(dead|patient expired)$",
            "deceased",
        ),
        (r"^(\w+ )?(cancell?ed|deleted)( \w+){0,3}$", "status"),
        (
            r"^(late )?(cancel|cancellation|canc|cxl?|void|voided|no ?show|rescheduled|bumped)$",
            "status",
        ),
    )
]
_STATUS_HEADER = re.compile(r"\b(appt|appointment|visit|booking|sched\w*) (stat\w*|st|sts)\b")


class UnreadColumns:
    def __init__(self, header: Header) -> None:
        self._header = header
        titles = {n: words_of(header.cells[n]) for n in header.unused if n not in header.ignored}
        self._titles = {
            n: words for n, words in titles.items() if not _BESIDE_THE_POINT.search(words)
        }
        self._field_of = lru_cache(maxsize=10_000)(self._stop_in)

    def stops_in(self, cells: list[str]) -> Iterator[tuple[int, str]]:
        """Each column of the row that seems to say stop, with the field that would read it."""
        for index in self._titles:
            if index < len(cells) and (field := self._field_of(index, cells[index])):
                yield index, field

    def refusal(self, row: int, index: int, field: str) -> FileError:
        title = self._header.cells[index].strip()
        if not title:
            return FileError(f"has no header for column {index + 1}, which matters in row {row}")
        return FileError(
            f'has a column "{title}" that duebell does not read, and in row {row} it seems to say'
            f' that no reminder should go. To use it, write {field} = "{title}" under'
            f' [import.columns]. If it does not matter, write ignore = ["{title}"] under [import]'
        )

    def _stop_in(self, index: int, cell: str) -> str | None:
        title, text = self._titles[index], tidy(cell)
        if not text:
            return None
        if "status" not in self._header.fields and _STATUS_HEADER.search(title):
            return None if status_of(text, {}) == "booked" else "status"
        for words, stops_on, field in _HEADERS:
            if words.search(title):
                try:
                    answer = opt_out_of(text) if stops_on else consent_of(text)
                except ValueError:  # such as a reason for cancelling
                    answer = stops_on or None
                return _for_channel(field, title) if answer is stops_on else None
        said = words_of(text.lower())
        return next((field for words, field in _CELLS if words.search(said)), None)


def _for_channel(field: str, title: str) -> str:
    channel = "email" if "mail" in title else "sms" if re.search("sms|text|dnt", title) else ""
    if channel and field in ("opt_out", "sms_consent"):
        return f"{channel}_{field.removeprefix('sms_')}"
    return field
