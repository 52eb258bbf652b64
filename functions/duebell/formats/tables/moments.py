"""Reads a cell that holds a date, a time of day or both."""

import re
from datetime import UTC, date, time, timedelta, timezone
from decimal import Decimal
from typing import NamedTuple

from duebell.formats.tables.dates import Dates

_CLOCK = re.compile(
    r"""(?:^|(?<=\d)T|,?\ (?:at\ |@\ |-\ )?)
    (?P<hour>\d\d?) (?: [:.h](?P<minute>\d\d) (?:[:.](?P<second>\d\d)(?P<fraction>[.,]\d+)?)? )?
    \ ?(?:(?P<half>[ap])\.?\ ?(?:m\.?)?|uhr|hrs|h)?
    \ ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?|(?:utc|gmt)[+-]\d)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_BASIC = re.compile(r"(?i)(^|^\d{8}[T ])(\d\d?)(\d\d)(\d\d)?(?=(Z|[+-]\d{4}| ?[AP]M)?$)")  # 1430
_SERIAL = re.compile(r"([3-9]\d{4}|0)(?:[.,](\d+))?")
_RANGE = re.compile(r"\d:\d\d ?- ?\d\d?:?\d\d$")
_HALF = r"[ap]\.?m?\.?"
_SLOT = re.compile(
    rf"""(?P<start>(?P<day>.*\ )?(?P<hour>\d\d?)(?P<minute>:\d\d)?)\ ?(?P<half>{_HALF})?
    (?P<dash>\ ?[-\u2013\u2014]\ ?|\ to\ )
    (?P<end>\d\d?)(?::(?P<end_minute>\d\d))?\ ?(?P<end_half>{_HALF})?""",
    re.VERBOSE | re.IGNORECASE,
)
SPREADSHEET_EPOCH = date(1899, 12, 30)


class DateAndTime(NamedTuple):
    day: date | None
    clock: time | None
    unmarked: bool = False  # such as 2:30, which is how an afternoon looks without its PM


def read_date_and_time(text: str, dates: Dates) -> DateAndTime:
    text = " ".join(text.split())  # Windows and ICU put a narrow no-break space before PM
    if len(text) > 80:
        raise ValueError("is too long for a date and time")
    text, zone = dates.zones.split(text)
    day, clock, unmarked = _read(_without_end(text, dates), dates)
    if zone and clock and not clock.tzinfo:
        clock = clock.replace(tzinfo=zone)
    return DateAndTime(day, clock, unmarked)


def _without_end(text: str, dates: Dates) -> str:
    """The start of a slot such as "9:00 - 9:30 AM"."""
    slot = _SLOT.fullmatch(text)
    if not slot or not (slot["end_minute"] or slot["end_half"]):
        return text
    if slot["day"] and not (slot["minute"] or slot["half"]):  # as in "March 4 - 9:30"
        return text
    hour, end, half = int(slot["hour"]), int(slot["end"]), slot["half"] or slot["end_half"]
    if not half:  # After a date, "-05:00" may be an offset.
        offset = -timedelta(hours=end, minutes=int(slot["end_minute"]))
        may_be_offset = offset in dates.zones.offsets or (end < hour and len(slot["end"]) == 2)
        return text if slot["day"] and slot["dash"][-1] == "-" and may_be_offset else slot["start"]
    if not slot["half"] and hour % 12 > end % 12:  # It spans noon, as in "11:30-12:15 PM".
        half = "AM" if half[0] in "pP" else "PM"
    return f"{slot['start']} {half}"


def _read(text: str, dates: Dates) -> DateAndTime:
    if (serial := _SERIAL.fullmatch(text)) and text != "0":
        return _serial(int(serial[1]), serial[2])
    text = re.sub(r"(?i)(12(:00)? ?)?noon$", "12:00 PM", text)
    if not re.fullmatch(r"\d{5,6}", text):  # 140327 may as well be a date
        text = _BASIC.sub(lambda at: at[1] + ":".join(filter(None, at.group(2, 3, 4))), text)
    found = _CLOCK.search(text)
    if not found or not (found["minute"] or found["half"]) or re.fullmatch(r"(\d+\.){2}\d+", text):
        if ":" in text:
            raise ValueError("must have one time, such as 14:30 or 2:30 PM")
        return DateAndTime(dates.read(text), None)
    day = text[: found.start()]
    # 09:00-10:00 is a slot. Only ISO 8601's own form, or seconds, make it an offset.
    if _RANGE.search(text) and not (found["second"] or found[0][0] in "Tt"):
        raise ValueError(
            "could be an offset or a span; write it as 2027-03-01T09:00-06:00, or 09:00 - 10:00"
        )
    unmarked = not found["half"] and found["hour"] in ("1", "2", "3", "4", "5", "6")
    return DateAndTime(dates.read(day) if day else None, _clock(found), unmarked)


def _clock(found: re.Match[str]) -> time:
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if half := found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("has AM or PM with an hour that is not 1 to 12")
        hour = hour % 12 + (12 if half in "pP" else 0)
    microsecond = int((found["fraction"] or ".")[1:7].ljust(6, "0"))
    try:
        return time(hour, minute, second, microsecond, _offset(found["zone"]))
    except ValueError:
        raise ValueError("is not a time that exists") from None


def _offset(zone: str | None) -> timezone | None:
    if not (found := re.search(r"([+-])(\d\d?):?(\d\d)?", zone or "")):
        return UTC if zone else None
    size = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    return timezone(-size if found[1] == "-" else size)


def _serial(days: int, fraction: str | None) -> DateAndTime:
    """A spreadsheet's count of days, which shows when a cell loses its format."""
    day = SPREADSHEET_EPOCH + timedelta(days) if days else None
    if not fraction or not int(fraction):
        return DateAndTime(day, None)
    seconds = Decimal(f"0.{fraction}") * 86_400
    # Five places fix the second. Fewer are right only if they were exact, as 0.375 is for 09:00.
    if (len(fraction) < 5 and seconds % 900) or round(seconds) == 86_400:
        raise ValueError("was rounded by a spreadsheet; format the column as a date and time")
    minutes, second = divmod(round(seconds), 60)
    return DateAndTime(day, time(*divmod(minutes, 60), second))
