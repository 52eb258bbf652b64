"""Writes one message about one or more visits, or says which details a visit lacks for it."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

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


def render_visits(
    template: Content, channel: str, visits: Sequence[Variables], links: Mapping[str, str]
) -> Content:
    """Outside a loop over `visits`, the variables are those of the first visit."""
    if "visits" in variables_of(template):
        return render(template, channel, {"visits": visits, **visits[0], **links})
    # A closure's template need not use `visits`. Whatever it says differently is then said in turn.
    return joined([render(template, channel, {**each, **links}) for each in visits], channel)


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
    for wording in wordings_of(config, name, channel, subjects):
        language, template = template_for(wording, name, channel, person.language)
        if template is None:
            return None
        with suppress(TemplateError):
            if subjects:
                visits = variables_of_each(wording, in_order(subjects), language)
                return as_sent(config, channel, render_visits(template, channel, visits, links))
            variables = name_variables(person) | json.loads(data)
            return as_sent(config, channel, render(template, channel, {**variables, **links}))
    return None


def wordings_of(
    config: Config, name: str, channel: str, subjects: Sequence[Subject]
) -> list[Config]:
    """The first whose text can be written is sent. A family's message is made smaller instead."""
    deployed = config.with_deployed_texts
    if deployed is config or subjects[1:]:
        return [config]
    is_unsafe = any(_may_give_type_away(config, name, channel, each) for each in subjects)
    return [deployed] if is_unsafe else [config, deployed]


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
    missing: tuple[str, ...] = ()
    for wording in wordings_of(config, name, channel, [Subject(visit, visit.start_at, person)]):
        if not (missing := _missing_in(wording, name, channel, visit, person)):
            break
    return missing


def _missing_in(
    config: Config, name: str, channel: str, visit: Appointment, person: Recipient
) -> tuple[str, ...]:
    language, template = template_for(config, name, channel, person.language)
    if not template or config.writes_its_own(channel):
        return ()
    if needs_of(template) <= available_to(config, visit, person):
        return ()
    # The template may have a default for what is lacking, or not need it for this visit.
    variables = variables_of_each(config, [Subject(visit, visit.start_at, person)], language)
    try:
        render_visits(template, channel, variables, SAMPLE_LINKS)
    except TemplateError as error:
        return error.names if isinstance(error, MissingDetail) else ()
    return ()
