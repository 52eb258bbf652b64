"""Checks `[plans]`: each step, and the templates that it names."""

import re
from collections.abc import Iterator
from contextlib import suppress

from duebell.config.model import (
    Config,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.values import (
    fault_in,
)
from duebell.content.templates import variables_in
from duebell.content.variables import KEPT_AFTER_A_VISIT
from duebell.domain.record import DAY_S
from duebell.domain.reminders.plans import FOLLOW_UP_LIFE_S, Step

_MAX_STEPS = 20
_TEMPLATE_NAME = re.compile(r"[\w.:-]{1,128}", re.ASCII)


def check_plans(config: Config) -> Iterator[FieldError]:
    for name, plan in config.plans.items():
        if len(plan.steps) > _MAX_STEPS:
            yield FieldError(f"plans.{name}.steps", f"must be {_MAX_STEPS} at most")
        for n, step in enumerate(plan.steps):
            for key, cause in _check_step(config, step):
                yield FieldError(f"plans.{name}.steps.{n}.{key}", cause)
        for key, template in plan.on_change.items():
            if not config.correction_channels(plan, template):
                yield FieldError(
                    f"plans.{name}.{key}", f"there is no text under [templates.{template}]"
                )
            elif not _TEMPLATE_NAME.fullmatch(template):
                yield FieldError(f"plans.{name}.{key}", "must be 1 to 128 of A-Z a-z 0-9 . _ : -")


def _check_step(config: Config, step: Step) -> Iterator[FieldError]:
    if bool(step.before) == bool(step.after):
        yield FieldError("before", 'is required, such as "2d"; or else after, but not both')
    else:
        yield from fault_in("after" if step.after else "before", lambda _: step.lead, "")
    if step.after:
        yield from _check_follow_up(config, step)
    elif step.when:
        yield FieldError("when", "is only for a step with after")
    if step.at is not None and not re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", step.at, re.ASCII):
        yield FieldError(
            "at", 'must be a time of day on a 24-hour clock, such as "07:30" or "17:00"'
        )
    if not _TEMPLATE_NAME.fullmatch(step.template):
        yield FieldError("template", "must be 1 to 128 of A-Z a-z 0-9 . _ : -")
    if not step.channels or len(set(step.channels)) < len(step.channels):
        yield FieldError("channels", "must name one or more channels, each once")
    texts = config.templates.get(step.template, {}).get("", {})
    for channel in step.channels:
        if channel not in config.channels:
            yield FieldError("channels", f"there is no [channels.{channel}]")
        elif channel not in texts and any(p.needs_text for p in config.channels[channel].providers):
            yield FieldError(
                "template", f"there is no {channel} text under [templates.{step.template}]"
            )


def _check_follow_up(config: Config, step: Step) -> Iterator[FieldError]:
    if not step.when:
        yield FieldError("when", 'is required with after: "no-show" or "arrived"')
    if step.unless or not step.catch_up:
        yield FieldError("unless" if step.unless else "catch_up", "is only for a step with before")
    with suppress(ValueError):  # A bad duration has its own error.
        days, seconds = step.lead
        kept_days = min(config.retention.ledger_days, config.retention.recipients_days)
        if (kept_days - days) * DAY_S < seconds + FOLLOW_UP_LIFE_S:
            yield FieldError("after", "must end two days before [retention] deletes the visit")
    if dropped := sorted(variables_in(config, step.template) - KEPT_AFTER_A_VISIT):
        cause = f"{step.template} uses {dropped[0]}, but a visit's data is deleted when it begins"
        yield FieldError("template", cause)
