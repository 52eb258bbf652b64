"""Finds out at import that a visit lacks what its texts need, while somebody can still mend it."""

from duebell.config.model import Config
from duebell.config.validation import FieldError
from duebell.content.templates import template_error
from duebell.content.variables import Subject, variables_for
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.source import Appointment, Series, Source
from duebell.formats.records.fields import MAX_DATA_BYTES, plan_named


class TemplateChecks:
    """Most rows differ only in their time and their patient, so it remembers each answer."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._known: dict[object, FieldError | None] = {}

    def fault_in(self, source: Source, person: Recipient) -> FieldError | None:
        names = ("plan", "location", "type", "clinician", "channel", "template", "data")
        key = *(getattr(source, name, "") for name in names), *person.names.items()
        if key not in self._known:
            self._known[key] = self._check(source, person)
        return self._known[key]

    def _check(self, source: Source, person: Recipient) -> FieldError | None:
        config = self._config
        if len(source.data) > MAX_DATA_BYTES:
            return FieldError("data", f"must be {MAX_DATA_BYTES} bytes of JSON at most")
        if isinstance(source, Series):
            uses = [(source.template, source.channel)]
        else:
            assert isinstance(source, Appointment)
            try:
                plan = config.plans[plan_named(source.plan, config)]
            except ValueError as fault:
                return FieldError("plan", str(fault))
            uses = [(step.template, channel) for step in plan.steps for channel in step.channels]
            for name in filter(None, (plan.on_moved, plan.on_cancelled)):
                uses += [(name, each) for each in config.correction_channels(plan, name)]
        for template, channel in dict.fromkeys(uses):
            if template in config.templates or config.channels[channel].needs_text:
                variables = variables_for(config, [Subject(source, source.start_at, person)], "")
                if cause := template_error(config, template, channel, variables):
                    return FieldError("template", cause)
        return None
