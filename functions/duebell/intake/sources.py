"""Appointments and series are upserts, and the later `updated_at` wins."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from duebell.config.validation import FieldError
from duebell.content.templates import template_error
from duebell.content.variables import variables_for
from duebell.domain.limits import DEFAULT_LIFE_S
from duebell.domain.recipient import Tombstone
from duebell.domain.record import DAY_S
from duebell.domain.source import SOURCE_KINDS, Appointment, Series, Source
from duebell.intake import planner
from duebell.intake.batch import Batch, RecordOutcome
from duebell.intake.fields import data_as_text
from duebell.intake.reconcile import reconcile
from duebell.intake.records import (
    AppointmentRecord,
    Cancellation,
    PartialRecord,
    SeriesRecord,
    SourceRecord,
)
from duebell.ports import update
from duebell.privacy.erasure import write_tombstone

S = TypeVar("S", bound=Source)

_JUST_MISSED_S = 300  # a series that starts "now" is imported a little after


class SourceUpserts:
    def __init__(self, batch: Batch, records: Sequence[SourceRecord]) -> None:
        self._batch, self._config = batch, batch.deps.config
        self._stored = {
            (name, id): source
            for name, kind in SOURCE_KINDS.items()
            for id, source in batch.deps.store.get_many(
                kind, [record.id for record in records if record.kind == name]
            ).items()
        }
        new = {
            batch.deps.keyed_hash(record.kind, record.id): record
            for record in records
            if (record.kind, record.id) not in self._stored
        }
        for key, tombstone in batch.deps.store.get_many(Tombstone, new).items():
            kind, id = new[key].kind, new[key].id
            self._stored[kind, id] = SOURCE_KINDS[kind](
                id=id, updated_at=tombstone.updated_at, revision=tombstone.revision
            )

    def upsert(self, record: SourceRecord) -> RecordOutcome:
        batch = self._batch
        before = self._stored.get((record.kind, record.id)) or SOURCE_KINDS[record.kind](
            id=record.id
        )
        updated_at = record.updated_at or batch.as_of
        if updated_at > batch.now + DAY_S:
            return FieldError(
                "updated_at", "is in the future, so later changes would count as older"
            )
        erased = bool(record.person) and batch.people[record.person].erased
        if erased and not before.etag:  # an older row must not give the slot to somebody else
            write_tombstone(batch.deps, before, updated_at)
            return "stale"
        transition = self._transition(record, erased)
        if isinstance(transition, FieldError):
            assert isinstance(record, AppointmentRecord | SeriesRecord)
            self.upsert(PartialRecord.about(record, self._config))
            return transition

        def apply(source: Source) -> Source:
            if self._outdates(source, record):
                return source
            changed = transition(source)
            if isinstance(record, PartialRecord):  # the mended row will have the same time
                return changed
            if isinstance(record, Cancellation) and record.vanished:
                return source if changed is source else replace(changed, vanished_at=updated_at)
            # An unchanged row is written only for a time of its own, or every night would cost.
            later = record.updated_at and updated_at > source.updated_at
            if changed is source and not (later or source.vanished_at):
                return source
            return replace(changed, updated_at=updated_at, vanished_at=0)

        after = self._stored[record.kind, record.id] = update(batch.deps.store, before, apply)
        if after.revision != before.revision:
            batch.due_soon |= reconcile(batch.deps, after)
        if erased or self._outdates(after, record):
            return "stale"
        if after.revision == before.revision:
            return "unchanged"
        return "updated" if before.etag else "created"

    def is_stale(self, record: SourceRecord) -> bool:
        source = self._stored.get((record.kind, record.id))
        return source is not None and self._outdates(source, record)

    def _outdates(self, source: Source, record: SourceRecord) -> bool:
        """Of two with one time, a cancellation wins: a needless reminder is the worse mistake."""
        updated_at = record.updated_at or self._batch.as_of
        if source.status == "cancelled" and not isinstance(record, Cancellation):
            if not source.vanished_at:
                return updated_at <= source.updated_at
            if max(updated_at, self._batch.as_of) <= source.vanished_at:
                return True
        return updated_at < source.updated_at

    def _transition(
        self, record: SourceRecord, erased: bool
    ) -> Callable[[Source], Source] | FieldError:
        now = self._batch.now
        if erased or isinstance(record, Cancellation):  # whoever had the slot before has lost it
            return lambda source: cancelled(source, now)
        if isinstance(record, PartialRecord):
            return lambda source: self._held(source, record)
        assert isinstance(record, AppointmentRecord | SeriesRecord)
        new = self._content(record)
        if fault := self._template_fault(new):
            return fault
        return lambda source: self._booked(source, new)

    def _content(self, record: AppointmentRecord | SeriesRecord) -> Source:
        zone, start = record.zone(self._config), record.start_in(self._config)
        common = Source(
            id=record.id,
            status="booked",
            recipient=record.recipient,
            recipient_key=self._batch.people[record.recipient].id,
            start_at=start.timestamp(),
            timezone=zone.key,
            data=data_as_text(record.data),
        )
        new: Source
        if isinstance(record, AppointmentRecord):
            new = Appointment(**vars(common), location=record.location, plan=record.plan)
        else:
            wall = start.astimezone(zone).replace(tzinfo=None).isoformat()
            new = Series(
                **vars(common),
                channel=record.channel,
                template=record.template,
                start=wall,
                rrule=record.rrule,
            )
        return new

    def _template_fault(self, source: Source) -> FieldError | None:
        if isinstance(source, Series):
            uses = [(source.template, source.channel)]
        else:
            assert isinstance(source, Appointment)
            steps = self._config.plans[source.plan].steps
            uses = [(step.template, channel) for step in steps for channel in step.channels]
        for template, channel in dict.fromkeys(uses):
            if template in self._config.templates or self._config.channels[channel].needs_text:
                variables = variables_for(self._config, source, source.start_at, "")
                if fault := template_error(self._config, template, channel, variables):
                    return FieldError("template", fault)
        return None

    def _booked(self, old: Source, new: Source) -> Source:
        if old.status == "booked" and old.says_the_same_as(new):
            return old
        new = replace(
            new,
            etag=old.etag,
            updated_at=old.updated_at,
            revision=old.revision,
            planned=old.planned,
            to_withdraw=old.to_withdraw,
        )
        if isinstance(new, Series):
            return self._series(cast(Series, old), new)
        return self._appointment(cast(Appointment, old), cast(Appointment, new))

    def _series(self, old: Series, new: Series) -> Series:
        """What the old rule had planned is withdrawn, unless the new one wants it too."""
        now = self._batch.now
        fresh = replace(new, planned=(), planned_until=now - DEFAULT_LIFE_S)
        fresh = planner.extended(fresh, now, now + planner.SERIES_AHEAD_S)
        current = (
            w for w in fresh.planned if w.send_at > now - _JUST_MISSED_S or old.has_planned(w.id)
        )
        new = replace(new, planned_until=fresh.planned_until)
        return planner.with_plan(new, tuple(current), now)

    def _appointment(self, old: Appointment, new: Appointment) -> Appointment:
        batch, now = self._batch, self._batch.now
        new, zone = replace(new, aliases=old.aliases), batch.people[new.recipient].timezone
        if old.status != "booked" or (old.start_at, old.recipient) != (new.start_at, new.recipient):
            steps = planner.steps_of(self._config, new, zone, now, catch_up=batch.catch_up)
            return planner.with_plan(new, steps, now)
        if (old.plan, old.timezone) != (new.plan, new.timezone):
            return planner.replanned(self._config, new, zone, now)
        return planner.with_plan(new, old.planned, now)

    def _held(self, source: Source, partial: PartialRecord) -> Source:
        """A rejected row that may mean "not then": better no reminder than a wrong one."""
        same_visit = partial.patient in (None, source.recipient) and (
            partial.start is None or partial.start_in(source.timezone or "UTC") == source.start_at
        )
        if source.status != "booked" or (partial.status_known and same_visit):
            return source
        return planner.with_plan(replace(source, status="held"), (), self._batch.now)


def cancelled(source: S, now: float) -> S:
    if source.etag and source.status == "cancelled":
        return source
    return planner.with_plan(replace(source, status="cancelled", data="{}"), (), now)
