"""Merges statements into one appointment or series. It writes nothing."""

from collections.abc import Iterable, Sequence

import msgspec

from duebell.config.validation import FieldError
from duebell.domain.copying import replace
from duebell.domain.schedule import fields
from duebell.domain.schedule.changes import (
    close_if_covered,
    follow_merge,
    follow_schedule,
    settle_override,
)
from duebell.domain.schedule.closures import Closures
from duebell.domain.schedule.snapshots import Coverage, Snapshots
from duebell.domain.schedule.source import Appointment, Doubt, Source
from duebell.domain.statements import Newest, Span, Statement, merge
from duebell.formats.dating import Spans
from duebell.intake.batch import Batch
from duebell.intake.schedule.resolving import Resolver
from duebell.intake.schedule.template_checks import Findings, Gap, TemplateChecks
from duebell.intake.schedule.version import Version, standing_in
from duebell.queries import read_closures, read_snapshots


class Merger:
    def __init__(self, batch: Batch) -> None:
        self._batch, config = batch, batch.deps.config
        self._resolver, self._checks = Resolver(config, batch.person_with), TemplateChecks(config)
        self._snapshots: Snapshots = read_snapshots(batch.deps.store)
        self._closures: Closures = read_closures(batch.deps.store)

    def merged(self, old: Source, statements: Iterable[Statement], spans: Spans) -> Source:
        if old.recipient_key:
            old = follow_merge(old, self._batch.person_with(old.recipient_key))
        new = self._resolver.resolve(old, merge(old.statements, statements, fields.CONTEXT))
        if absences := self._absences(new):
            new = self._resolver.resolve(old, merge(new.statements, absences, fields.CONTEXT))
        if self._is_over(old, new):
            new = new.without_data()
        elif self.fault_in(new):
            new = replace(new, doubt=Doubt("row-rejected", new.start_at))
        is_same = old.says_the_same_as(new)
        # Without a date of its own, a change is taken to have been made when it was last true.
        changed = spans.changed or Span.at(spans.own.latest, 0)
        if (spans.changed or not is_same) and changed.latest > new.updated_at:
            new = replace(new, updated_at=changed.latest)
        new = settle_override(new if is_same else follow_schedule(old, new, changed))
        if is_same and new.override == old.override:
            return new
        booked_at = spans.changed.earliest if spans.changed else 0
        if is_same:  # A row that has only been touched was not booked anew.
            booked_at = min(booked_at, old.updated_at)
        return close_if_covered(old, new, self._closures, booked_at)

    def standing(self, source: Source) -> Version:
        return Version(
            standing_in(source.statements), self._batch.deps.config, self._batch.person_with
        )

    def fault_in(self, source: Source) -> FieldError | None:
        """Why it has to be held, although it is on and could be read."""
        return self._checked(source).fault

    def gap_in(self, source: Source) -> Gap | None:
        """A detail that it lacks stops only the messages that need it."""
        return self._checked(source).gap

    def alone(self, source: Source, values: dict[str, str]) -> Source:
        """What a whole record says by itself."""
        statements = (Statement(Span.at(0, 0), values),)
        return self._resolver.resolve(type(source)(id=source.id), statements)

    def _checked(self, source: Source) -> Findings:
        is_on = source.status == "booked" and not (source.hold or source.has_left_export)
        if not is_on:
            return Findings()
        findings = self._checks.check(source, self._batch.person_with(source.recipient_key))
        # The data of a past visit has been dropped.
        return findings._replace(gap=None) if source.start_at <= self._batch.now else findings

    def _absences(self, source: Source) -> list[Statement]:
        """A snapshot could not mark a visit that had not come yet, or was then somewhere else."""
        if not isinstance(source, Appointment):
            return []
        spans = self._snapshots.spans_covering(source.location, source.start_at)
        absences = [absence(source, span) for span in spans]
        readings = [Newest(source.statements, at_best=each) for each in (False, True) if spans]
        return [a for a in absences if any(each.is_after(a, fields.PRESENT) for each in readings)]

    def _is_over(self, old: Source, new: Source) -> bool:
        if isinstance(new, Appointment):
            return 0 < new.start_at <= self._batch.now
        has_ended = bool(old.purge_at) and old.data == "{}"
        return has_ended and old.says_the_same_as(new.without_data())


def absence(visit: Appointment, span: Span) -> Statement:
    return Statement(span, {fields.absent(visit.location, visit.start_at): ""})


def possible_absence(visit: Appointment, scope: Sequence[Coverage]) -> Statement:
    covered = [replace(each, tail=()) for each in scope]  # Those are other visits' hashes.
    name = fields.maybe_absent(visit.location, visit.start_at)
    return Statement(scope[0].span, {name: msgspec.json.encode(covered).decode()})
