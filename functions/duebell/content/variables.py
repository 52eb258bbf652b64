"""What a template can say about an appointment or an occurrence, in the recipient's language."""

import json
from collections.abc import Iterable, Sequence, Set
from datetime import datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from duebell.config.model import Config, Location
from duebell.content.templates import SAMPLE_LINKS
from duebell.domain.patients.details import NAMES
from duebell.domain.patients.names import split_name
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.source import Appointment, Source

if TYPE_CHECKING:
    from babel import Locale

# Unicode's formats use no-break spaces, one of which would triple the price of an SMS.
PLAIN_SPACES = str.maketrans("\u00a0\u202f", "  ")
TIMES = ("start", "start_date", "start_day", "start_time")
ALWAYS_KNOWN = frozenset((*TIMES, *SAMPLE_LINKS, "visits"))
BUILT_IN = {*ALWAYS_KNOWN, "location"}  # no column is read for these
KEPT_AFTER_A_VISIT = {*BUILT_IN, *NAMES, "type", "clinician"}


class Place(dict[str, str]):
    """`{{ location }}` is its name, and `{{ location.address }}` a detail."""

    def __str__(self) -> str:
        return self["name"]


class Subject(NamedTuple):
    """A visit or an occurrence, and whose it is."""

    source: Source
    at: float
    person: Recipient


def name_variables(person: Recipient) -> dict[str, object]:
    """An export may have one column for the whole name."""
    if not person.names:
        return {}
    parts = zip(("first_name", "last_name"), split_name(person.names.get("name", "")), strict=True)
    return {name: part for name, part in parts if part} | {"name": person.name, **person.names}


def variables_for(config: Config, subjects: Sequence[Subject], language: str) -> dict[str, object]:
    """Those of the earliest subject, and those of each under `visits`."""
    visits = variables_of_each(config, in_order(subjects), language)
    return {"visits": visits} | visits[0]


def in_order(subjects: Iterable[Subject]) -> list[Subject]:
    return sorted(subjects, key=lambda each: (each.at, each.source.id))


def variables_of_each(
    config: Config, subjects: Iterable[Subject], language: str
) -> list[dict[str, object]]:
    return [
        name_variables(person)
        | _details_of(config, source)
        | _times(at, source.timezone, person.timezone, language, config.country)
        for source, at, person in subjects
    ]


def available_to(config: Config, visit: Appointment, person: Recipient) -> set[str]:
    """The variables that have a value for this visit, as `needs_of` names them."""
    details = name_variables(person) | _details_of(config, visit)
    place = details.get("location")
    of_site = (f"location.{name}" for name in place) if isinstance(place, Place) else ()
    given = (name for name, value in details.items() if value is not None)
    return {*ALWAYS_KNOWN, *given, *of_site}


def details_of(config: Config, source: Source, names: Set[str]) -> dict[str, object]:
    """Those of these variables that say neither when it is nor whose."""
    variables = _details_of(config, source)
    return {name: variables.get(name) for name in names - set(TIMES)}


def _details_of(config: Config, source: Source) -> dict[str, object]:
    variables: dict[str, object] = json.loads(source.data)
    if isinstance(source, Appointment):
        known = {"type": source.type, "clinician": source.clinician}
        variables = {name: value for name, value in known.items() if value} | variables
    if isinstance(source, Appointment) and source.location:
        place = config.locations.get(source.location, Location())
        named = {
            "name": place.name or source.location,
            "address": place.address,
            "phone": place.phone,
        }
        variables["location"] = Place(place.details | {k: v for k, v in named.items() if v})
    return variables


@lru_cache(maxsize=4096)  # many visits share a time
def _times(
    at: float, zone: str, patients_zone: str, language: str, country: str
) -> dict[str, object]:
    """They are on the site's clock. The time names its zone if the patient's clock differs."""
    from babel.dates import format_date, format_time  # only a sender of texts needs it

    start, locale = datetime.fromtimestamp(at, ZoneInfo(zone)), locale_of(language, country)
    time = format_time(start, "short", locale=locale).translate(PLAIN_SPACES)
    is_local = start.astimezone(ZoneInfo(patients_zone or zone)).utcoffset() == start.utcoffset()
    return {
        "start": start,
        "start_date": format_date(start, "full", locale=locale).translate(PLAIN_SPACES),
        "start_day": _short_day(start, locale),
        "start_time": time if is_local else f"{time} {_zone_name(start)}",
    }


def _zone_name(start: datetime) -> str:
    """Such as "EST", or "UTC-03" for a zone that has no abbreviation."""
    name = start.tzname() or ""
    return name if name.isalpha() else f"UTC{name}"


def _short_day(start: datetime, locale: "Locale") -> str:
    """Such as "Sat, Mar 6". The "sáb" of Spanish would triple an SMS that keeps its accents."""
    from babel.dates import format_skeleton

    day = format_skeleton("MMMEd", start, locale=locale).translate(PLAIN_SPACES)
    return day.replace("sáb", "sab")


@cache
def locale_of(language: str, country: str) -> "Locale":
    """The clinic's own region, where the language has a form for it."""
    from babel import Locale, localedata

    tag, _, region = language.partition("-")
    names = (f"{tag}_{region.upper()}", f"{tag}_{region.title()}", f"{tag}_{country}", tag)
    if name := next((name for name in names if tag and localedata.exists(name)), None):
        return Locale.parse(name)
    return Locale.parse(f"en_{country}" if localedata.exists(f"en_{country}") else "en")
