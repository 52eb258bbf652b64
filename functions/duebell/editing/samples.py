"""Writes a text for a made-up visit, so that a manager can read it without seeing a patient."""

import json
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import NamedTuple

from duebell.config.model import Config
from duebell.content.messages import as_sent, billed_units, render_visit
from duebell.content.templates import TemplateError, needs_of
from duebell.content.variables import BUILT_IN, Subject
from duebell.domain.channels import QUICKEST_FIRST, Channel
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import Content
from duebell.domain.record import day_of
from duebell.domain.schedule.source import Appointment

_WEDNESDAY, _TIME = 2, time(10, 30)  # Few days and times are longer to write.


class TextKey(NamedTuple):
    template: str
    language: str
    channel: Channel

    def content_in(self, config: Config) -> Content | None:
        return config.templates.get(self.template, {}).get(self.language, {}).get(self.channel)


def texts_in(config: Config) -> list[TextKey]:
    """Those on a channel that the clinic has."""
    return [
        TextKey(name, language, channel)
        for name, by_language in config.templates.items()
        for language, texts in by_language.items()
        for channel in QUICKEST_FIRST
        if channel in texts and channel in config.channels
    ]


@dataclass(frozen=True)
class Sample:
    text: TextKey
    location: str
    content: Content
    segments: int


def sample_of(config: Config, now: float, text: TextKey, site: str) -> Sample:
    """The visit has every variable. Raises TemplateError."""
    name, language, channel = text
    template, zone = config.templates[name][language][channel], config.zone_of(site)
    today = day_of(now, zone)
    day = today + timedelta((_WEDNESDAY - today.weekday() - 1) % 7 + 1)
    start_at = datetime.combine(day, _TIME, zone).timestamp()
    own = [each for each in needs_of(template) - BUILT_IN if "." not in each]
    if not site:
        own.append("location")
    data = json.dumps({each: f"({each.replace('_', ' ')})" for each in own})
    visit = Appointment(id="", timezone=zone.key, location=site, data=data)
    subject = Subject(visit, start_at, Recipient(id=""))
    content = render_visit(config, template, channel, subject, language or config.language)
    content = as_sent(config, channel, content)
    return Sample(text, site, content, billed_units(channel, content))


def fault_in_sample(config: Config, now: float, text: TextKey, site: str) -> TemplateError | None:
    try:
        sample_of(config, now, text, site)
    except TemplateError as fault:
        return fault
    return None
