"""Writes one message about one or more visits, or says which details a visit lacks for it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from duebell.config.confidential import is_confidential
from duebell.config.model import Config
from duebell.content.sms import cheapest, segments
from duebell.content.templates import (
    SAMPLE_LINKS,
    MissingDetail,
    TemplateError,
    joined,
    needs_of,
    render,
    template_for,
    variables_of,
)
from duebell.content.variables import (
    Subject,
    available_to,
    in_order,
    name_variables,
    variables_of_each,
)
from duebell.domain.channels import TRAITS, Channel
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import Content
from duebell.domain.schedule.source import Appointment

Variables = dict[str, object]  # of one visit


class TemplateVersion(NamedTuple):
    """A template as a manager edited it, or as it was deployed."""

    template: Content
    language: str  # Its dates are written in this.


def render_visits(
    template: Content, channel: str, visits: Sequence[Variables], links: Mapping[str, str]
) -> Content:
    """Outside a loop over `visits`, the variables are those of the first visit."""
    if "visits" in variables_of(template):
        return render(template, channel, {"visits": visits, **visits[0], **links})
    # A closure's template need not use `visits`. Whatever it says differently is then said in turn.
    return joined([render(template, channel, {**each, **links}) for each in visits], channel)


def render_visit(
    config: Config, template: Content, channel: str, subject: Subject, language: str
) -> Content:
    """Tries a template on one visit, with stand-ins for its links. Raises TemplateError."""
    variables = variables_of_each(config, [subject], language)
    return render_visits(template, channel, variables, SAMPLE_LINKS)


def as_sent(config: Config, channel: Channel, content: Content) -> Content:
    """The words as a provider is handed them."""
    if not TRAITS[channel].has_segments:
        return content
    settings = config.channels.get(channel)
    return Content(cheapest(content.text, keep_accents=bool(settings and settings.keep_accents)))


def billed_units(channel: Channel, content: Content) -> int:
    return segments(content.text) if TRAITS[channel].has_segments else 1


def render_for(
    config: Config,
    name: str,
    channel: Channel,
    person: Recipient,
    subjects: Sequence[Subject],
    links: Mapping[str, str],
    data: str = "{}",
) -> Content | None:
    """Returns None if the template cannot be rendered, as when duebell.toml has changed.

    A message about no visit or occurrence has only its own `data`.
    """
    for template, language in versions_of(config, name, channel, person, subjects):
        with suppress(TemplateError):
            if subjects:
                visits = variables_of_each(config, in_order(subjects), language)
                return as_sent(config, channel, render_visits(template, channel, visits, links))
            variables = name_variables(person) | json.loads(data)
            return as_sent(config, channel, render(template, channel, {**variables, **links}))
    return None


def versions_of(
    config: Config, name: str, channel: str, person: Recipient, subjects: Sequence[Subject]
) -> Iterator[TemplateVersion]:
    """The first that can be written is sent. A family's message is made smaller instead."""
    deployed = config.with_deployed_texts
    if deployed is config or len(subjects) > 1:
        sources = [config]
    elif any(_may_give_type_away(config, name, channel, each) for each in subjects):
        sources = [deployed]
    else:
        sources = [config, deployed]
    for source in sources:
        language, template = template_for(source, name, channel, person.language)
        if template:
            yield TemplateVersion(template, language)


def _may_give_type_away(config: Config, name: str, channel: str, subject: Subject) -> bool:
    """A visit stays confidential under an ordinary plan, whose edits are free to name its type."""
    if not is_confidential(config, subject.source) or config.may_be_confidential(name):
        return False
    _, edited = template_for(config, name, channel, subject.person.language)
    # The bare word is looked for, because a template has many ways to read a variable.
    return bool(edited and re.search(r"\btype\b", f"{edited.text} {edited.subject} {edited.html}"))


def missing_details(
    config: Config, name: str, channel: str, visit: Appointment, person: Recipient
) -> tuple[str, ...]:
    """The variables for want of which this message cannot be written."""
    if config.writes_its_own(channel):
        return ()
    subject = Subject(visit, visit.start_at, person)
    missing: tuple[str, ...] = ()
    for template, language in versions_of(config, name, channel, person, [subject]):
        if needs_of(template) <= available_to(config, visit, person):
            return ()
        try:  # The template may have a default for what is lacking, or not need it for this visit.
            render_visit(config, template, channel, subject, language)
        except MissingDetail as error:
            missing = error.names
        except TemplateError:
            return ()
        else:
            return ()
    return missing
