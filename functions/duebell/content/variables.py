"""What a template can say about an appointment or an occurrence, in the recipient's language."""

import json
from collections.abc import Iterable, Sequence, Set
from datetime import datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from duebell.config.model import Config, Location
from duebell.content.templates import SAMPLE_LINKS, variables_in
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import TIME_AND_SITE
from duebell.domain.schedule.source import Appointment, Source

if TYPE_CHECKING:
    from babel import Locale

# Unicode's formats use no-break spaces, one of which would triple the price of an SMS.
PLAIN_SPACES = str.maketrans("\u00a0\u202f", "  ")
_TIMES = ("start", "start_date", "start_day", "start_time")
BUILT_IN = {*_TIMES, *SAMPLE_LINKS, "location", "visits"}  # no column is read for these


class _Place(dict[str, str]):
    """`{{ location }}` is its name, and `{{ location.address }}` a detail."""

    def __str__(self) -> str:
        return self["name"]


class Subject(NamedTuple):
    """A visit or an occurrence, and whose it is."""

    source: Source
    at: float
    person: Recipient


def name_variables(person: Recipient) -> dict[str, object]:
    return {"name": person.name, **person.names} if person.names else {}


def variables_for(config: Config, subjects: Sequence[Subject], language: str) -> dict[str, object]:
    """Those of the earliest subject, and those of each under `visits`."""
    in_order = sorted(subjects, key=lambda each: (each.at, each.source.id))
    visits = [
        name_variables(s.person) | _variables_of(config, s.source, s.at, language) for s in in_order
    ]
    return {"visits": visits} | visits[0]


def details_of(config: Config, source: Source, names: Set[str]) -> dict[str, object]:
    """Those of these variables that say neither when it is nor whose."""
    variables = _variables_of(config, source, source.start_at, "")
    return {name: variables.get(name) for name in names - set(_TIMES)}


def _variables_of(config: Config, source: Source, at: float, language: str) -> dict[str, object]:
    times = _times(at, source.timezone, language, config.country)
    variables: dict[str, object] = json.loads(source.data) | times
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
        variables["location"] = _Place(place.details | {k: v for k, v in named.items() if v})
    return variables


@lru_cache(maxsize=4096)  # many visits share a time
def _times(at: float, zone: str, language: str, country: str) -> dict[str, object]:
    from babel.dates import format_date, format_time  # only a sender of texts needs it

    start, locale = datetime.fromtimestamp(at, ZoneInfo(zone)), locale_of(language, country)
    return {
        "start": start,
        "start_date": format_date(start, "full", locale=locale).translate(PLAIN_SPACES),
        "start_day": _short_day(start, locale),
        "start_time": format_time(start, "short", locale=locale).translate(PLAIN_SPACES),
    }


def _short_day(start: datetime, locale: "Locale") -> str:
    """Such as "Sat, Mar 6". Spanish loses the accent of "sáb", which would triple an SMS."""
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


def facts_in(variables: Iterable[str]) -> set[str]:
    """What a template with these variables tells a patient, as a Quote names it."""
    return {"start" if name in _TIMES else name for name in variables}


def facts_of(config: Config, template: str) -> set[str]:
    """A provider that writes its own texts is trusted to give the time and the site."""
    is_ours = template in config.templates
    return facts_in(variables_in(config, template)) if is_ours else set(TIME_AND_SITE)
