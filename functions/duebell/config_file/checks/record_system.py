"""Checks the links to the record system: `[fhir]` and `[hl7]` in, and `[events]` out."""

import re
from collections.abc import Iterator

from duebell.config.model import (
    Config,
    EventsConfig,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.values import (
    SECRET_NAME,
    fault_in,
    url_fault,
)
from duebell.content.templates import template_variables
from duebell.content.variables import BUILT_IN
from duebell.domain.reminders.plans import parse_duration
from duebell.domain.schedule.opening_hours import OpeningHours
from duebell.formats.hl7.fields import PATHS
from duebell.formats.hl7.message import PATH

_BUS = re.compile(r"(arn:aws[\w-]*:events:[a-z0-9-]+:\d{12}:event-bus/)?[\w.-]{1,256}", re.ASCII)


def check_feeds(config: Config) -> Iterator[FieldError]:
    for feed, secret in config.feed_secrets.items():
        if not SECRET_NAME.fullmatch(secret):
            cause = f"must be a name in Secrets Manager, such as duebell/{feed}"
            yield FieldError(f"{feed}.secret", cause)
    hl7 = config.hl7
    yield from fault_in("hl7.opening_hours", OpeningHours.parse, hl7.opening_hours)
    if hl7.expect_every is not None:
        yield from fault_in("hl7.expect_every", parse_duration, hl7.expect_every)
    for name, paths in hl7.fields.items():
        if name not in PATHS and name not in template_variables(config) - BUILT_IN:
            cause = f"is neither used by a template, nor one of {', '.join(PATHS)}"
            yield FieldError(f"hl7.fields.{name}", cause)
        elif not all(map(PATH.fullmatch, [paths] if isinstance(paths, str) else paths)):
            yield FieldError(
                f"hl7.fields.{name}", 'must be like "SCH-1" or "AIL-3.4", or a list of such'
            )


def check_events(events: EventsConfig, region: str) -> Iterator[FieldError]:
    if (bus := events.bus or "").startswith("arn:") and f":{region}:" not in bus:
        yield FieldError("events.bus", f"must be in {region}; a rule can forward from there")
    if events.bus is not None and not _BUS.fullmatch(events.bus):
        yield FieldError(
            "events.bus", 'must be the name or the ARN of an event bus, such as "default"'
        )
    if events.url is None:
        if events.secret is not None or events.format != "json":
            yield FieldError("events.url", "is required with events.secret or events.format")
    elif cause := url_fault(events.url):
        yield FieldError("events.url", cause)
    elif not SECRET_NAME.fullmatch(events.secret or ""):
        cause = "must be a name in Secrets Manager, such as duebell/events, which signs each post"
        yield FieldError("events.secret", cause)
