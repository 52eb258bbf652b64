"""Fills the templates, and serves the files that they load. Everything is escaped."""

import zlib
from datetime import date
from functools import cache, lru_cache
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from duebell.content.variables import locale_of
from duebell.desk.wording import counted

STATIC_TYPES = {"app.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, **shown: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(shown)


@cache
def static_file(name: str) -> str:
    return (resources.files(__package__) / "static" / name).read_text(encoding="utf-8")


@cache
def static_url(name: str) -> str:
    """It changes with the file, so a browser may keep that for good."""
    return f"/static/{name}?v={zlib.crc32(static_file(name).encode()):x}"


@lru_cache(maxsize=4096)
def dialled(phone: str, country: str) -> str:
    """As it is dialled from the clinic."""
    import phonenumbers  # slow to load

    try:
        number = phonenumbers.parse(phone)
    except phonenumbers.NumberParseException:  # A text can come from a short code.
        return phone
    is_home = number.country_code == phonenumbers.country_code_for_region(country)
    style = phonenumbers.PhoneNumberFormat
    return phonenumbers.format_number(number, style.NATIONAL if is_home else style.INTERNATIONAL)


def long_day(day: date, country: str) -> str:
    from babel.dates import format_date

    return format_date(day, "full", locale=locale_of("en", country))


def sentence(refusal: Exception) -> str:
    text = str(refusal).rstrip(".")
    return f"{text[:1].upper()}{text[1:]}."


_TEMPLATES.filters.update({f.__name__: f for f in (counted, dialled, long_day, static_url)})
