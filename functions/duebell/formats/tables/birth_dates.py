"""Reads a date of birth, which unlike a visit's date lies in the past."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from duebell.config.model import Config
from duebell.formats.records.date_cells import is_empty_birth_date, without_time, year_in
from duebell.formats.records.words import UNREADABLE, is_unsaid
from duebell.formats.tables.dates import Dates
from duebell.formats.tables.moments import SPREADSHEET_EPOCH


class BirthDates:
    def __init__(self, config: Config, now: float) -> None:
        self._today = datetime.fromtimestamp(now, config.zone).date()
        self._dates = Dates(config)

    def in_iso(self, text: str) -> str:
        """Blank if the cell gives no date. Intake warns of one that is unreadable."""
        if is_unsaid(text) or is_empty_birth_date(text):
            return ""
        with suppress(ValueError):
            if (day := self._read(without_time(text))) <= self._today:
                return day.isoformat()
        return UNREADABLE

    def is_future(self, text: str) -> bool:
        """Whether the cell is a date in a later year."""
        return (year_in(text) or 0) > self._today.year

    def _read(self, text: str) -> date:
        if serial := re.fullmatch(r"(\d{5})([.,]\d+)?", text):
            return SPREADSHEET_EPOCH + timedelta(int(serial[1]))
        if year_last := re.fullmatch(r"(\d\d)(\d\d)((?:19|20)\d\d)", text):
            text = "/".join(year_last.groups())
        day = self._dates.read(text)
        is_of_last_century = day > self._today and not re.search(r"\d{4}", text)
        return day.replace(year=day.year - 100) if is_of_last_century else day
