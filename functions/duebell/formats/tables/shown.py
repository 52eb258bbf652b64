"""A workbook's cell as text: a number as its format shows it, a date in ISO 8601."""

import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

_HALF_SECOND = timedelta(milliseconds=500)  # a sum of fractions of a day lands just short
_MARKUP = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_DECIMAL = re.compile(r"([^0#?]*)(#,##0|#*0+)(?:\.(0+))?([^0#?]*)")


def shown(value: object, number_format: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format)
        case datetime():
            moment = (value + _HALF_SECOND).replace(microsecond=0)
            is_date = moment.time() == time() and "h" not in _plain(number_format).lower()
            return (moment.date() if is_date else moment).isoformat()
        case time():
            since_midnight = datetime.combine(datetime.min, value) - datetime.min  # noqa: DTZ901
            return shown(since_midnight, number_format)
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, number_format: str) -> str:
    if not abs(value) < 1e15:
        return f"{value:.5E}"  # Excel has dropped the digits past 15, and this says so
    general, pattern = f"{value:.15g}", _plain(number_format)
    if value < 0 or "[<" in number_format or "[>" in number_format:
        return general
    if decimal := _DECIMAL.fullmatch(pattern):
        before, whole, fraction, after = decimal.groups("")
        scaled = Decimal(general) * (100 if "%" in after else 1)
        rounded = scaled.quantize(Decimal(10) ** -min(len(fraction), 9), ROUND_HALF_UP)
        width = whole.count("0") + len(fraction) + bool(fraction)
        return f"{before}{rounded:{',' if ',' in whole else f'0{width}'}f}{after}"
    if general.isdigit() and "0" in pattern and "E+" not in pattern:
        return _masked(general, pattern)
    return general


def _masked(digits: str, pattern: str) -> str:
    """Fills a mask such as 000-00-0000 from the right."""
    first, *rest = re.split("[0#]", pattern)
    digits = digits.zfill(pattern.count("0")).rjust(len(rest))
    spare = len(digits) - len(rest)
    filled = (digit.strip() + text for digit, text in zip(digits[spare:], rest, strict=True))
    return first + digits[:spare] + "".join(filled)


@lru_cache(maxsize=256)
def _plain(number_format: str) -> str:
    """The format for positive numbers, without its colours, padding and quotes."""
    return _MARKUP.sub(lambda found: "".join(found.groups("")), number_format.partition(";")[0])
