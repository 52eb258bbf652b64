"""The times of one table: its rows together tell how each is to be read."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, tzinfo
from functools import lru_cache, partial

from duebell.config.model import Config
from duebell.formats.records.models import CLOCK_PARTS
from duebell.formats.rows import FileError
from duebell.formats.tables.dates import Dates, OtherOrder, depends_on_order
from duebell.formats.tables.moments import read_date_and_time

# Each time in a record, and the columns that it may come from.
TIME_COLUMNS = {
    "start": ("start", "date", "time", *CLOCK_PARTS),
    "send_at": ("send_at",),
    "expires_at": ("expires_at",),
    "updated_at": ("updated_at",),
}

_MAX_VISIT_HOURS = 6
# A spreadsheet's fraction of a day, such as 0.75, is no clock.
_FIRST_CLOCK = re.compile(
    r"(?:^|(?<=[ T]))(?!0\.)(\d\d?)(?::\d\d(?::\d\d(?:\.\d+)?)?|[.h]?\d\d$|$)"
)


class Times:
    def __init__(self, config: Config) -> None:
        # A schedule has few distinct times, and each is read twice.
        self._read = lru_cache(maxsize=20_000)(partial(read_date_and_time, dates=Dates(config)))
        self._has_24_hours = False
        self._ordered = 0
        self._contradiction = ""
        self._zone = config.zone
        self._with_midnights: set[str] = set()  # columns
        self._with_other_times: set[str] = set()
        self._partial: set[str] = set()  # some cell lacks its day or its time

    def survey_row(self, number: int, cells: Mapping[str, str]) -> None:
        """Must see every row before `combine`. Raises FileError if day and month are ambiguous."""
        try:
            whole = _with_whole_clock(cells)
        except ValueError:
            return  # `combine` rejects the row.
        for column, text in whole.items():
            self._survey(number, column, text)

    def _survey(self, number: int, column: str, text: str) -> None:
        try:
            day, clock, _ = self._read(text)
            if clock is None or day is None:
                self._partial.add(column)
            if clock is not None:
                is_midnight = self._date_at_midnight(day, clock) is not None
                (self._with_midnights if is_midnight else self._with_other_times).add(column)
            if clock and clock.hour > 12 and column != "updated_at" and not self._has_24_hours:
                self._has_24_hours = f"{clock.hour}:" in text or f"{clock.hour}{clock:%M}" in text
        except OtherOrder as cause:
            self._contradiction = self._contradiction or f"the date in row {number} {cause}"
        except ValueError:
            return
        self._ordered += self._ordered < 2 and depends_on_order(text)
        if self._contradiction and self._ordered > 1:
            raise FileError(f"has dates that may all be misread: {self._contradiction}")

    def holds_dates(self, column: str) -> bool:
        """Databases export a date as a midnight that means nothing."""
        return column in self._with_midnights - self._with_other_times - {"expires_at"}

    def is_whole(self, column: str) -> bool:
        return column in self._with_other_times - self._partial

    def lacks_times_of_day(self, columns: Iterable[str]) -> bool:
        timed = self._with_other_times.intersection(columns)
        return not timed and any(map(self.holds_dates, columns))

    def _date_at_midnight(self, day: date | None, clock: time) -> date | None:
        """Returns the date if the time is midnight, either as written or in the clinic's zone."""
        moment = datetime.combine(day or date(2000, 1, 1), clock)
        readings = [moment, *([moment.astimezone(self._zone)] if clock.tzinfo and day else [])]
        return next((each.date() for each in readings if each.time() == time()), None)

    def combine(self, cells: Mapping[str, str], zone: tzinfo | None = None) -> str:
        """One ISO 8601 time from the filled cells, by column, that give it or its parts."""
        days: set[date] = set()
        clocks: list[time] = []
        for column, text in _with_whole_clock(cells).items():
            day, clock, unmarked = self._read(text)
            if day and day.year > 1904 and clock is not None and self.holds_dates(column):
                day, clock = self._date_at_midnight(day, clock), None
            if unmarked and not self._has_24_hours and column != "updated_at":
                raise ValueError("could be morning or afternoon; add AM or PM, or a 0")
            if day and not (column == "time" and day.year <= 1904):  # a database's day zero
                days.add(day)
            is_filler = clock == time() and (
                column == "date" or (day and cells.keys() & {"time", "hour"})
            )
            if clock is not None and not (is_filler and column != "time"):
                clocks.append(clock)
        if len(days) > 1 or len({clock.isoformat() for clock in clocks}) > 1:
            raise ValueError(
                "differs between the start, date and time columns; [import] ignore can drop one"
            )
        if not days:
            raise ValueError("needs a date as well as a time of day")
        if not clocks and "updated_at" in cells:
            return days.pop().isoformat()
        if not clocks:
            raise ValueError("needs a time of day, such as 09:30, as well as a date")
        return datetime.combine(days.pop(), clocks[0], clocks[0].tzinfo or zone).isoformat()


def _with_whole_clock(cells: Mapping[str, str]) -> dict[str, str]:
    """The hour, the minute and AM or PM may each have a column, and then become the `time`."""
    whole = {name: text for name, text in cells.items() if name not in CLOCK_PARTS}
    if "hour" in cells:
        hour, minute = (cells.get(name, "").removesuffix(".0") for name in ("hour", "minute"))
        whole["time"] = f"{hour}:{minute and minute.zfill(2)}"
    if "am_pm" in cells and (name := next((n for n in ("time", "start") if n in whole), None)):
        whole[name] = _in_half(whole[name], cells["am_pm"])
    return whole


def _in_half(text: str, half: str) -> str:
    """The column may only name a session, so 12:10 "AM" is just after noon, and stays as it is."""
    start = _FIRST_CLOCK.search(text)
    if not start or int(start[1]) >= 12 or re.search(r"(?i)\d ?[ap]\.?m?\b|\dT\d.*[z+-]", text):
        return text
    end = re.match(r"\D+(0?[1-9]|1\d):", text[start.end() :])
    if end and (hours := 12 + int(end[1]) % 12 - int(start[1])) < 12:  # It runs over 12 o'clock.
        if hours > _MAX_VISIT_HOURS and half.lower().startswith("p"):
            raise ValueError("could be a day or a night; write AM or PM beside its start")
        half = "AM"
    return f"{text[: start.end()]} {half}{text[start.end() :]}"
