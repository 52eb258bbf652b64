"""Works out what a message tells a patient, from its words.

A template may use a variable and still not print it, as `location.phone` does not name the site. So
the day, the time and the site count as stated only if the text comes out otherwise for another one.
"""

import zlib
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import cast

from duebell.config.model import Config
from duebell.content.messages import Variables, render_visits
from duebell.content.templates import (
    SAMPLE_LINKS,
    TemplateError,
    template_for,
    variables_in,
    variables_of,
)
from duebell.content.variables import Place, Subject, variables_of_each
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import Content
from duebell.domain.reminders.notices import DAY, SITE, TIME, TIME_AND_SITE, Quote
from duebell.domain.schedule.source import Appointment

# These are the variables that can print each fact.
_VARIABLES = {
    DAY: ("start", "start_date", "start_day"),
    TIME: ("start", "start_time"),
    SITE: ("location",),
}


def facts_of(config: Config, template: str) -> set[str]:
    """All that the template may state, in any language and on any channel.

    A provider that writes its own texts is trusted to give the time and the site.
    """
    is_ours = template in config.templates
    return _facts_in(variables_in(config, template)) if is_ours else set(TIME_AND_SITE)


def quote_of(
    config: Config, name: str, channel: str, visit: Appointment, person: Recipient
) -> Quote:
    """What the template would say of this visit, in a message of its own."""
    return quotes_of(config, name, channel, [(visit, person)])[0]


def quotes_of(
    config: Config, name: str, channel: str, visits: Sequence[tuple[Appointment, Recipient]]
) -> list[Quote]:
    """What one message says of each of its visits. It is in the first patient's language."""
    quotes = [visit.quote._replace(template=name) for visit, _ in visits]
    language, template = template_for(config, name, channel, visits[0][1].language)
    if not template or config.writes_its_own(channel):
        return [quote.only(facts_of(config, name)) for quote in quotes]
    subjects = [Subject(visit, visit.start_at, person) for visit, person in visits]
    variables = variables_of_each(config, subjects, language)
    if not (words := _words(template, channel, variables)):
        return [quote.only(()) for quote in quotes]
    used = _facts_in(variables_of(template))
    stated = [used - _VARIABLES.keys() for _ in visits]
    for fact in used & _VARIABLES.keys():
        values = [_value_of(fact, each) for each in variables]
        for value in set(values) - {None}:
            # A text may give a fact once for all the visits that share it.
            sharers = [n for n, own in enumerate(values) if own == value]
            altered = [_altered(fact, v) if n in sharers else v for n, v in enumerate(variables)]
            for n in sharers if _words(template, channel, altered) != words else ():
                stated[n].add(fact)
    checksum = zlib.crc32(words.encode())
    return [
        quote.only(facts)._replace(checksum=checksum)
        for quote, facts in zip(quotes, stated, strict=True)
    ]


def _facts_in(variables: set[str]) -> set[str]:
    printed = {fact for fact, names in _VARIABLES.items() if variables & set(names)}
    return printed | variables


def _words(template: Content, channel: str, visits: Iterable[Variables]) -> str:
    """Empty if the text cannot be written."""
    try:
        content = render_visits(template, channel, visits, SAMPLE_LINKS)
    except TemplateError:
        return ""
    return f"{content.subject}\n{content.text}\n{content.html}"


def _value_of(fact: str, visit: Variables) -> object:
    start = cast(datetime, visit["start"])
    place = visit.get("location")
    return {DAY: start.date(), TIME: start.time(), SITE: place and str(place)}[fact]


def _altered(fact: str, visit: Variables) -> Variables:
    """The same visit on another day, at another time, or at another site."""
    if fact == SITE:
        place = visit["location"]
        if not isinstance(place, Place):  # The visit has no site, and its data has this name.
            return visit | {"location": f"?{place}"}
        names = {key: f"?{place[key]}" for key in ("name", "address") if key in place}
        return visit | {"location": Place(place | names)}
    start = cast(datetime, visit["start"])
    other_time = start.replace(hour=(start.hour + 1) % 24)
    texts = {name: f"?{visit[name]}" for name in _VARIABLES[fact]}
    return visit | texts | {"start": start + timedelta(1) if fact == DAY else other_time}
