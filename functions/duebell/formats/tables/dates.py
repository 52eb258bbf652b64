"""Reads a date as people write it. Day and month order is the country's, never a guess."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import cache

from babel import Locale, UnknownLocaleError

from duebell.config.model import Config
from duebell.formats.tables.zones import Zones

_YEAR_FIRST = re.compile(r"(\d{4})([-/. ]?)(\d\d)\2(\d\d)|(\d{4})([-/.])(\d\d?)\6(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
FILLER = {"st", "nd", "rd", "th", "of", "the", "de", "del", "er"}

UNREADABLE = "must be a date with its year, such as 2027-03-01"


class OtherOrder(ValueError):
    """The date exists only with day and month the other way round from the country's."""


class Dates:
    def __init__(self, config: Config) -> None:
        self._country, self.zones = config.country, Zones(config)
        self._order = _order(config.country)
        written = (language for each in config.templates.values() for language in each if language)
        self._months, self._weekdays = names_in(("en", f"und_{config.country}", *written))

    def read(self, text: str) -> date:
        if found := _YEAR_FIRST.fullmatch(text):
            return _date(*map(int, found.group(1, 3, 4) if found[1] else found.group(5, 7, 8)))
        first, rest = re.split(r"[\s,]+|$", text, maxsplit=1)
        weekday = self._weekdays.get(first.casefold().rstrip("."))
        if weekday is not None and not (first.casefold() in self._months and not _worded(rest)):
            day = self._without_weekday(rest)
            if day.weekday() != weekday:
                raise ValueError("has a weekday that does not match its date")
            return day
        return self._without_weekday(text)

    def _without_weekday(self, text: str) -> date:
        if found := _YEAR_LAST.fullmatch(text):
            return self._ordered(int(found[1]), int(found[3]), found[4], dotted=found[2] == ".")
        words = [word for word in re.findall(r"[^\W\d_]+", text.casefold()) if word not in FILLER]
        numbers = re.findall(r"\d+", text)
        if not words and _YEAR_FIRST.fullmatch(text):
            return self.read(text)
        if len(words) != 1 or words[0] not in self._months or len(numbers) != 2:
            raise ValueError(UNREADABLE)
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        if len(day) > 2 or len(year) not in (2, 4):
            raise ValueError(UNREADABLE)
        return _date(_year(year), self._months[words[0]], int(day))

    def _ordered(self, first: int, second: int, year: str, *, dotted: bool) -> date:
        readings = {}
        for order, (month, day) in (("month", (first, second)), ("day", (second, first))):
            with suppress(ValueError):
                readings[order] = date(_year(year), month, day)
        if not readings:
            raise ValueError("is not a date that exists")
        # Where the year comes first, or dots are foreign, the country says nothing of this form.
        if self._order == "year" or (dotted and self._order == "month"):
            if len(set(readings.values())) > 1 or (self._order == "year" and len(year) == 2):
                raise ValueError(
                    f"could be day first or month first in {self._country}; write it as 2027-03-01"
                )
            return readings.popitem()[1]
        if self._order not in readings:
            raise OtherOrder(
                f"has the {next(iter(readings))} first, but the {self._order} comes first in"
                f" {self._country}; set country in duebell.toml, or write dates as 2027-03-01"
            )
        return readings[self._order]


def depends_on_order(text: str) -> bool:
    return bool(re.search(rf"(?<!\d){_YEAR_LAST.pattern}", text))


def _worded(text: str) -> bool:
    """Tells "mar 3 mar 2027", a Tuesday in Spanish, from "Mar 3 2027"."""
    return len(re.findall(r"\w+", text)) > 2


def _year(text: str) -> int:
    return int(text) + (2000 if len(text) == 2 else 0)


def _date(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError("is not a date that exists") from None


def _order(country: str) -> str:
    """Returns whether a country's short dates begin with the day, the month or the year."""
    # Canada and South Africa write the year first by standard, and either way in practice.
    locale = _locale(f"und_{country}")
    if locale is None or country in ("CA", "ZA"):
        return "year"
    first_letter = re.findall("[yMd]", locale.date_formats["short"].pattern)[0]
    return {"y": "year", "M": "month", "d": "day"}[first_letter]


def names_in(languages: Iterable[str]) -> tuple[dict[str, int], dict[str, int]]:
    """Returns the names of months and weekdays, except those on which the languages disagree."""
    months: dict[str, set[int]] = {"sept": {9}}
    weekdays: dict[str, set[int]] = {"tues": {1}, "thur": {3}, "thurs": {3}}
    for locale in filter(None, map(_locale, languages)):
        for known, names in ((months, locale.months), (weekdays, locale.days)):
            for width in ("wide", "abbreviated"):
                for number, name in names["format"][width].items():
                    known.setdefault(name.casefold().rstrip("."), set()).add(number)
    return _agreed(months), _agreed(weekdays)


def _agreed(meanings: dict[str, set[int]]) -> dict[str, int]:
    return {name: min(numbers) for name, numbers in meanings.items() if len(numbers) == 1}


@cache
def _locale(tag: str) -> Locale | None:
    try:
        return Locale.parse(tag.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return None
