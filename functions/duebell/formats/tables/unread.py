"""Notices a column that duebell does not read, but that says a patient should not be reminded."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from duebell.config.model import Config
from duebell.domain.channels import CALL_CHANNEL
from duebell.formats.records.models import FLAG_FIELDS
from duebell.formats.records.words import channels_of, consent_of, opt_out_of, status_of
from duebell.formats.rows import FileError
from duebell.formats.tables.cells import tidy
from duebell.formats.tables.header import Header
from duebell.formats.tables.names import words_of
from duebell.formats.tables.stop_words import (
    is_about_calls,
    is_beside_the_point,
    refuses_calls,
    stop_in_cell,
    stop_in_header,
)

_STATUS_HEADER = re.compile(r"\b(appt|appointment|visit|booking|sched\w*) (stat\w*|st|sts)\b")
_CHOICE_HEADER = re.compile(r"(?=.*(contact|confirm|(?<!re)comm|notif|remind)).*pref")


class UnreadColumns:
    def __init__(self, header: Header, config: Config) -> None:
        self._header, self._makes_calls = header, CALL_CHANNEL in config.channels
        titles = {n: header.cells[n] for n in header.unused if n not in header.ignored}
        self._titles = {
            n: words_of(title)
            for n, title in titles.items()
            if not is_beside_the_point(title) or (self._makes_calls and is_about_calls(title))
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
        takes_a_list = field in FLAG_FIELDS
        read = self._header.fields.get(field, ()) if takes_a_list else ()
        titles = ", ".join(f'"{self._header.cells[n].strip()}"' for n in (*read, index))
        setting = f"{field} = [{titles}]" if read else f"{field} = {titles}"
        place = "in place of its present line " * (field in self._header.fields)
        return FileError(
            f'has a column "{title}" that duebell does not read, and in row {row} it seems to say'
            f" that no reminder should go. To use it, write {setting} {place}under"
            f' [import.columns]. If it does not matter, write ignore = ["{title}"] under [import]'
        )

    def _stop_in(self, index: int, cell: str) -> str | None:
        title, text = self._titles[index], tidy(cell)
        if not text:
            return None
        if "status" not in self._header.fields and _STATUS_HEADER.search(title):
            return None if status_of(text, {}) == "booked" else "status"
        if _CHOICE_HEADER.search(title):
            with suppress(ValueError):
                return None if "sms" in channels_of(text) else "reminder_channel"
        if header := stop_in_header(title):
            try:
                answer = opt_out_of(text) if header.stops_on else consent_of(text)
                return _for_channel(header.field, title) if answer is header.stops_on else None
            except ValueError:
                if header.stops_on:  # such as a reason for cancelling
                    return _for_channel(header.field, title)
        return stop_in_cell(text) or (
            "voice_opt_out" if self._makes_calls and refuses_calls(text) else None
        )


def _for_channel(field: str, title: str) -> str:
    channel = "email" if "mail" in title else "sms" if re.search("sms|te?xt|dnt", title) else ""
    channel = channel or "voice" * is_about_calls(title)
    if channel and field in ("opt_out", "sms_consent"):
        return f"{channel}_{field.removeprefix('sms_')}"
    return field
