"""Works out what a message tells a patient, from its words.

A template may use a variable and still not print it, as `location.phone` does not name the site. So
the day, the time and the site count as stated only if the text comes out otherwise for any other
that the patient could take it for.
"""

import zlib
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import cast

from duebell.config.model import Config
from duebell.content.messages import Variables, render_visits, versions_of
from duebell.content.templates import (
    SAMPLE_LINKS,
    TemplateError,
    variables_in,
    variables_of,
)
from duebell.content.variables import Place, Subject, in_order, variables_of_each
from duebell.domain.providers.provider import Content
from duebell.domain.record import DAY_S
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
    variables = variables_in(config, template) | variables_in(config.with_deployed_texts, template)
    return facts_in(variables) if is_ours else set(TIME_AND_SITE)


def quote_of(config: Config, name: str, channel: str, subject: Subject, now: float) -> Quote:
    """What the template would say of this visit, in a message of its own."""
    return quotes_of(config, name, channel, [subject], now)[0]


def quotes_of(
    config: Config, name: str, channel: str, subjects: Sequence[Subject], now: float
) -> list[Quote]:
    """What one message says of each of its visits. It is in the first patient's language."""
    quotes = [cast(Appointment, each.source).quote._replace(template=name) for each in subjects]
    versions = list(versions_of(config, name, channel, subjects[0].person, subjects))
    if not versions or config.writes_its_own(channel):
        return [quote.only(facts_of(config, name)) for quote in quotes]
    ordered = in_order(subjects)
    for template, language in versions:
        visits = variables_of_each(config, ordered, language)
        if words := _words(template, channel, visits):
            break
    else:
        return [quote.only(()) for quote in quotes]
    used = facts_in(variables_of(template))

    def prints(fact: str, visit: Variables) -> bool:
        # A text may give a fact once for all the visits that share it.
        value = _value_of(fact, visit)
        for change in _changes(fact, visit, now, has_start="start" in used) if value else ():
            changed = [change(v) if _value_of(fact, v) == value else v for v in visits]
            if _words(template, channel, changed) == words:
                return False
        return bool(value)

    checksum, printed = zlib.crc32(words.encode()), {}
    for subject, visit in zip(ordered, visits, strict=True):
        printed[subject.source.id] = {x for x in used if x not in _VARIABLES or prints(x, visit)}
    return [
        quote.only(printed[subject.source.id])._replace(checksum=checksum)
        for quote, subject in zip(quotes, subjects, strict=True)
    ]


def facts_in(variables: set[str]) -> set[str]:
    printed = {fact for fact, names in _VARIABLES.items() if variables & set(names)}
    return printed | variables


def _words(template: Content, channel: str, visits: Sequence[Variables]) -> str:
    """Empty if the text cannot be written."""
    try:
        content = render_visits(template, channel, visits, SAMPLE_LINKS)
    except TemplateError:
        return ""
    return f"{content.subject}\n{content.text}\n{content.html}"


def _value_of(fact: str, visit: Variables) -> object:
    start = cast(datetime, visit["start"])
    place = visit.get("location")
    return {DAY: start.date(), TIME: start.time().isoformat(), SITE: place and str(place)}[fact]


def _changes(
    fact: str, visit: Variables, now: float, *, has_start: bool
) -> list[Callable[[Variables], Variables]]:
    """Each gives a visit another day, another time or another site."""
    if fact == SITE:
        return [_elsewhere]
    start = cast(datetime, visit["start"])
    if fact == TIME:
        others = [start.replace(hour=start.hour ^ 1), start.replace(minute=start.minute ^ 1)]
    else:  # A month alone does not give the day, and a weekday does so only in the coming week.
        last_week = [each for each in [start - timedelta(7)] if each.timestamp() > now - DAY_S]
        others = [start + timedelta(1), start - timedelta(1), *last_week]
    # Only a template that formats `start` by itself can print a part of a fact.
    return [partial(_moved, fact, each - start) for each in (others if has_start else others[:1])]


def _moved(fact: str, by: timedelta, visit: Variables) -> Variables:
    texts = {name: f"?{visit[name]}" for name in _VARIABLES[fact] if name != "start"}
    return {**visit, **texts, "start": cast(datetime, visit["start"]) + by}


def _elsewhere(visit: Variables) -> Variables:
    place = visit["location"]
    if not isinstance(place, Place):  # The visit has no site, and its data has this name.
        return visit | {"location": f"?{place}"}
    names = {key: f"?{place[key]}" for key in ("name", "address") if key in place}
    return visit | {"location": Place(place | names)}
