"""Tells whether the whole of a cell is a date, and whether that date only stands for none.

It needs no order of day and month, since a flag such as "Cancelled On" asks only for the year.
"""

import re
from functools import cache, lru_cache

from duebell.formats.tables.dates import FILLER, names_in

_MAX_CHARACTERS = 80
_LANGUAGES = ("en", "es", "fr", "de", "it", "nl", "pt")
_TIME = re.compile(
    r"""(?:^|(?<=\d)T|(?<=\d{4}):|,?\ (?:at\ )?)
    (?: \d\d?[:h]\d\d(?::\d\d(?:[.,:]\d+)?)? | (?<=T)\d{4,6} | (?<=\ )\d\d(?:\.\d\d){2}\.\d+
      | \d\d?(?:\.\d\d){0,2}(?=\ ?[ap]\.?m\b) )
    (?:\ ?[ap]\.?\ ?m\b\.?)?
    (?:\ ?(?:z|utc|gmt|[a-z]{1,2}[sd]t|[cew]et)(?![a-z]))? (?:\ ?[+-]\d\d?(?::?\d\d)?)?""",
    re.VERBOSE | re.IGNORECASE,
)
_MIDNIGHT = re.compile(r"0?0:00(:00(\.0+)?)?|12:00(:00)? ?am")  # a zero date that lost its day
_NO_DAY = re.compile(r"[0 /._-]+|[9/.-]{6,10}|nat|-?infinity")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?: ?(?:\d\d){1,3}(?:\.\d+)?)?(?:z|[+-]\d{4})?")
_SERIAL = re.compile(r"(\d{5}|2958465)(?:[.,]\d+)?")  # a spreadsheet's count of days
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?")
# The first and last days of databases' calendars, as they look with only two digits of the year.
_SHORT_LIMITS = {(12, 30, 99), (12, 31, 99), (1, 1, 0), (1, 1, 1), (1, 2, 0)}
_YEAR_DAYS, _YEAR_S = 365.25, 31_556_952


def is_date(text: str) -> bool:
    """Whether it is a day on which something can have happened to a patient of today."""
    return year_in(text) is not None and not is_empty_date(text)


def is_empty_date(text: str) -> bool:
    """A system with no date to give writes zeros, or the first or last day of its calendar."""
    year = year_in(text)
    return year is not None and not 1970 < year < 2070


def is_empty_birth_date(text: str) -> bool:
    """People were born in 1970, and on 1/1/00."""
    year = year_in(text)
    is_in_full = bool(re.search(r"\d{4}", without_time(text)))
    return year == 0 or (year is not None and is_in_full and not 1900 < year < 2100)


def without_time(text: str) -> str:
    return " ".join(_TIME.sub(" ", " ".join(text.split()), count=1).split())


@lru_cache(maxsize=4096)
def year_in(text: str) -> int | None:
    """None unless the whole text is a date. It is 0 for a date that names no day at all."""
    if len(text) > _MAX_CHARACTERS:
        return None
    day = without_time(text).casefold()
    if _NO_DAY.fullmatch(day) or _MIDNIGHT.fullmatch(text.casefold()):
        return 0
    if found := _SERIAL.fullmatch(day):
        return 1900 + int((int(found[1]) - 1) / _YEAR_DAYS)
    if found := _UNIX_TIME.fullmatch(day):
        return 1970 + int(found[1]) // _YEAR_S
    readings = (_year_of(numbers) for numbers in _numbers_in(day))
    return next((year for year in readings if year is not None), None)


def _numbers_in(day: str) -> list[list[str]]:
    """Each way to split it into numbers, with a month's name as the first of them."""
    if found := _COMPACT.fullmatch(day):
        return [list(found.groups()), *[[day[:2], day[2:4], day[4:]]] * (len(day) == 8)]
    if re.fullmatch(r"\d{6}", day):
        return [[day[:2], day[2:4], day[4:]], [day[:4], day[4:]], [day[2:4], day[4:], day[:2]]]
    if not re.fullmatch(r"\w[\w ,./-]*", day):
        return []
    months, weekdays = _names()
    numbers = re.findall(r"\d+", day)
    words = [word for word in re.findall(r"[^\W\d]+", day) if word not in FILLER]
    if words and words[0] in weekdays and (words[1:] or words[0] not in months):
        del words[0]  # "Mar" alone is a month, though it is also a Tuesday in Spanish.
    if not words:
        return [numbers]
    return [[str(months[words[0]]), *numbers]] if len(words) == 1 and words[0] in months else []


def _year_of(numbers: list[str]) -> int | None:
    """FHIR and HL7 may leave out the day, or the month too."""
    in_full = [each for each in numbers if len(each) == 4]
    rest = [each for each in numbers if len(each) <= 2]
    if len(in_full) > 1 or len(in_full) + len(rest) != len(numbers) or len(numbers) > 3:
        return None
    if not in_full and (len(rest) < 3 or len(rest[-1]) < 2):
        return None
    year = int(in_full[0] if in_full else rest.pop())
    month, day = sorted([*map(int, rest), 1, 1][:2])
    if month > 12 or day > 31 or (not rest and not 1900 <= year < 2100 and year != 9999):
        return None
    if in_full:
        return year
    if month == 0:
        return 0
    return 1900 if (month, day, year) in _SHORT_LIMITS else year + (2000 if year < 50 else 1900)


@cache
def _names() -> tuple[dict[str, int], dict[str, int]]:
    return names_in(_LANGUAGES)
