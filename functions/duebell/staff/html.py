"""Fills the templates, and serves the files that they load. Everything is escaped."""

import re
import zlib
from collections.abc import Callable
from datetime import date
from functools import cache, lru_cache
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from duebell.config.model import Config
from duebell.content.variables import locale_of
from duebell.desk.wording import Wording, counted
from duebell.domain.channels import TRAITS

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


def long_month(month: str) -> str:
    return f"{date.fromisoformat(f'{month}-01'):%B %Y}"


def moment(at: float, config: Config, site: str) -> str:
    return Wording(config).when(at, config.zone_of(site))


def site_name(key: str, config: Config) -> str:
    return Wording(config).site(key)


def language_name(tag: str, config: Config) -> str:
    tag = tag or config.language
    code, _, region = tag.partition("-")
    name = locale_of("en", config.country).languages.get(code, code)
    return f"{name} ({region.upper()})" if region else str(name)


def duration(written: str) -> str:
    """Such as "2 days" for "2d"."""
    units = {"w": "week", "d": "day", "h": "hour", "m": "minute", "s": "second"}
    parts = re.findall(r"(\d+)\s*([wdhms])", written.lower())
    return " ".join(counted(int(count), units[unit]) for count, unit in parts) or written


def number(count: int) -> str:
    return f"{count:,}"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def dollars(usd: float) -> str:
    return f"${usd:,.0f}" if usd >= 100 else f"${usd:,.2f}"


def sentence(refusal: Exception | str) -> str:
    """A field's name and its fault, as in "day: has passed", read as one sentence."""
    text = re.sub(r"^([a-z]+): (?=must|has|is)", r"the \1 ", str(refusal)).rstrip(".")
    return f"{text[:1].upper()}{text[1:]}."


_FILTERS: tuple[Callable[..., str], ...] = (
    *(counted, dialled, dollars, duration, language_name, long_day, long_month),
    *(moment, number, percent, sentence, site_name, static_url),
)
_TEMPLATES.filters.update({each.__name__: each for each in _FILTERS})
_TEMPLATES.globals.update(CHANNELS=TRAITS)
