"""Finds out at import that a visit lacks what its texts need, while somebody can still mend it."""

from collections.abc import Iterable
from itertools import starmap
from typing import NamedTuple

from duebell.config.model import Config
from duebell.config.validation import FieldError
from duebell.content.templates import MissingDetail, TemplateError, template_fault
from duebell.content.variables import Subject, variables_for
from duebell.domain.channels import Channel
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.source import Appointment, Series, Source
from duebell.formats.records.fields import MAX_DATA_BYTES, plan_named, type_fault

_Use = tuple[str, Channel]  # a template, on a channel


class Gap(NamedTuple):
    """A visit lacks a detail that some message needs."""

    fault: FieldError
    is_total: bool  # None of its steps can be written.


class Findings(NamedTuple):
    fault: FieldError | None = None
    gap: Gap | None = None


class TemplateChecks:
    """Most rows differ only in their time and their patient, so it remembers each answer."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._known: dict[object, Findings] = {}

    def check(self, source: Source, person: Recipient) -> Findings:
        names = ("plan", "location", "type", "clinician", "channel", "template", "data")
        key = *(getattr(source, name, "") for name in names), *person.names.items()
        if key not in self._known:
            self._known[key] = self._check(source, person)
        return self._known[key]

    def _check(self, source: Source, person: Recipient) -> Findings:
        config = self._config
        if len(source.data) > MAX_DATA_BYTES:
            return Findings(FieldError("data", f"must be {MAX_DATA_BYTES} bytes of JSON at most"))
        if isinstance(source, Series):  # No call list shows a series, so any fault holds it.
            faults = self._faults(source, person, [(source.template, source.channel)])
            return Findings(next(starmap(_as_field_error, faults.items()), None))
        assert isinstance(source, Appointment)
        if not source.plan:
            return Findings(FieldError("type", type_fault(source.type, config)))
        try:
            plan = config.plans[plan_named(source.plan, config)]
        except ValueError as fault:
            return Findings(FieldError("plan", str(fault)))
        steps = [(step.template, c) for step in plan.steps_before for c in step.channels]
        corrections = [
            (name, channel)
            for name in plan.on_change.values()
            for channel in config.correction_channels(plan, name)
        ]
        faults = self._faults(source, person, [*steps, *corrections])
        for use, error in faults.items():
            if not isinstance(error, MissingDetail):
                return Findings(_as_field_error(use, error))
        if not faults:
            return Findings()
        field, cause = _as_field_error(*next(iter(faults.items())))
        is_total = bool(steps) and faults.keys() >= set(steps)
        cause += "" if is_total else ", so that message cannot go"
        return Findings(gap=Gap(FieldError(field, cause), is_total))

    def _faults(
        self, source: Source, person: Recipient, uses: Iterable[_Use]
    ) -> dict[_Use, TemplateError]:
        config, faults = self._config, {}
        variables = variables_for(config, [Subject(source, source.start_at, person)], "")
        for template, channel in dict.fromkeys(uses):
            is_written_here = template in config.templates or config.channels[channel].needs_text
            if is_written_here and (fault := template_fault(config, template, channel, variables)):
                faults[template, channel] = fault
        return faults


def _as_field_error(use: _Use, fault: TemplateError) -> FieldError:
    return FieldError("template", f"{use[0]} {fault}")
