"""Appointments and series are upserts, and the newest record wins in any order of arrival."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from duebell.config.validation import FieldError
from duebell.content.templates import template_error
from duebell.content.variables import Subject, variables_for
from duebell.domain.patients.recipient import Recipient, Tombstone
from duebell.domain.record import DAY_S
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule import changes as schedule
from duebell.domain.schedule.closures import Closures
from duebell.domain.schedule.exports import Snapshots, Version
from duebell.domain.schedule.source import (
    ATTENDANCE,
    SOURCE_KINDS,
    Appointment,
    Hold,
    Series,
    Source,
    SourceStatus,
)
from duebell.formats.records.fields import data_as_text
from duebell.formats.records.models import (
    AppointmentRecord,
    Cancellation,
    InputRecord,
    PartialRecord,
    SourceRecord,
)
from duebell.intake.batch import ERASED, Batch, Overtaken, RecordOutcome
from duebell.intake.creating import create_together
from duebell.intake.planning.reconcile import change_source, channels_due_soon, new_visit
from duebell.intake.planning.replanner import Replanner
from duebell.privacy.erasure import write_tombstone
from duebell.queries import read_closures, read_snapshots

Transition = Callable[[Source], Source]

_MAY_HIDE_A_CHANGE = {"", "status", "recipient", "start", "timezone", "location"}


class SourceUpserts:
    def __init__(
        self, batch: Batch, records: Sequence[SourceRecord], superseded: Sequence[SourceRecord]
    ) -> None:
        self._batch, self._config, deps = batch, batch.deps.config, batch.deps
        self._passed: dict[str, list[Source]] = defaultdict(list)  # what each was in between
        for record in superseded if batch.from_feed else ():
            self._passed[record.id].append(self._said(record))
        self._is_alone = len(records) == 1  # as from the API, so that a write costs little
        self._snapshots = read_snapshots(deps.store) if records else Snapshots()
        self._closures = read_closures(deps.store) if records else Closures()
        self._stored = {
            (name, id): source
            for name, kind in SOURCE_KINDS.items()
            for id, source in deps.store.get_many(
                kind, [record.id for record in records if record.kind == name]
            ).items()
        }
        keys = {(record.kind, record.id) for record in records}
        new = {deps.keyed_hash(*key): key for key in sorted(keys - self._stored.keys())}
        self._erased: set[tuple[str, str]] = set()  # kinds and ids
        for key, tombstone in deps.store.get_many(Tombstone, new).items():
            kind, id = new[key]
            if not tombstone.never_stored:
                self._erased.add((kind, id))
            self._stored[kind, id] = SOURCE_KINDS[kind](
                id=id, version=Version(tombstone.updated_at), revision=tombstone.revision
            )

    def create_new(self, records: Sequence[SourceRecord]) -> set[str]:
        """Books the visits that are simply new, and returns their ids. `upsert` is for the rest."""
        batch, now = self._batch, self._batch.deps.runtime.now()
        times_named = Counter(record.id for record in records)
        planned: dict[str, tuple[Appointment, list[Reminder]]] = {}
        for record in (r for r in records if times_named[r.id] == 1 and self._is_new(r)):
            blank, content = self._before(record), self._content(record)
            person = batch.person(record.person)
            replanner = Replanner(self._config, now, person.timezone, batch.catch_up)
            booked = self._changed(record, partial(self._booked, content), blank)
            visit = cast(Appointment, replanner.after_change(blank, booked))
            is_coming = visit.state == "booked" and visit.start_at > now
            if is_coming and not self._template_error(content, person):
                planned[record.id] = new_visit(self._config, visit, now)
        sets = {id: [visit, *reminders] for id, (visit, reminders) in planned.items()}
        for id, visit in (created := create_together(batch.deps, sets)).items():
            self._stored[Appointment.KIND, id] = visit
            batch.due_soon.update(*(channels_due_soon(each, now) for each in planned[id][1]))
        batch.planned_afresh.update(created)
        return set(created)

    def _is_new(self, record: SourceRecord) -> bool:
        is_unknown = (record.kind, record.id) not in self._stored
        return (
            isinstance(record, AppointmentRecord)
            and is_unknown
            and not (self._is_from_the_future(record) or self._is_erased(record))
            and not self.is_outdated(record)
        )

    def _is_from_the_future(self, record: SourceRecord) -> bool:
        return (record.updated_at or 0) > self._batch.now + DAY_S

    def upsert(self, record: SourceRecord) -> RecordOutcome:
        batch, before = self._batch, self._before(record)
        person = batch.person(record.person)
        if self._is_from_the_future(record):
            self._hold_instead(record, {"updated_at": None})
            return FieldError(
                "updated_at", "is in the future, so later changes would count as older"
            )
        if self._is_erased(record) and not (isinstance(record, PartialRecord) and before.etag):
            return self._refuse_erased(record, before)
        if isinstance(record, Cancellation):
            status = cast(SourceStatus, record.status)
            transition: Transition = partial(schedule.end, status=status, version=self._own(record))
            if status in ATTENDANCE and isinstance(content := self._content(record), Appointment):
                is_placed = not record.unreadable & {"", "timezone", "location"}
                content = replace(content, status=status, start_at=content.start_at * is_placed)
                transition = partial(schedule.attend, new=content)
        elif isinstance(record, PartialRecord):
            transition = partial(self._held, record)
        elif fault := self._template_error(new := self._content(record), person):
            self._hold_instead(record, {"unreadable": frozenset(["data"])})
            return fault
        else:
            transition = partial(self._booked, new)
        if self._is_resent(record, before):
            return "unchanged"

        after = self._change(record, transition, person.timezone)
        if after.revision != before.revision:
            is_as_before = before.state == "booked" and before.has_slot_of(after)
            if after.state == "booked" and not is_as_before:
                batch.planned_afresh.add(after.id)
            only_held = before.hold and not before.updated_at
            return "updated" if before.etag and not only_held else "created"
        if self.is_outdated(record, before if batch.from_feed else after):
            return "stale"
        if self._is_alone and after.etag and _is_readable(record) and not batch.from_feed:
            # An older import that is under way has read the list of unchanged rows already.
            self._change(record, partial(schedule.restate, version=self._own(record)))
        batch.note_unchanged(record.kind, record.id)
        return "unchanged"

    def is_outdated(self, record: SourceRecord, source: Source | None = None) -> bool:
        batch, source = self._batch, source or self._before(record)
        export = batch.version_of(record.updated_at)
        own = Version(batch.version.as_of, record.updated_at or 0)
        if messages := batch.visit_messages.get(record.id):
            is_late = not messages.are_patches and own.at < schedule.last_stated_at(source)
            return is_late or self._is_resent(record, source)  # `patches` has weighed each field
        if source.hold and export.is_before(source.hold.version):
            return True
        if schedule.is_outdated(own, source, cancels=isinstance(record, Cancellation)):
            return True
        is_undated = source.feed and batch.may_predate_feed and not record.updated_at
        if is_undated and schedule.would_undo_feed(self._said(record), source, batch.now):
            return True
        if (record.updated_at or 0) > source.updated_at:
            return False
        if not record.updated_at and export.is_before(source.version):
            return True
        still_missing = source.vanished_at and self._newer_snapshot_lacks(source, export)
        is_same_slot = source.start_at == record.start_at(self._config)
        return bool(still_missing and is_same_slot) or batch.confirmed_later(record.kind, record.id)

    def contradicts_newer(self, record: InputRecord) -> bool:
        """Then its contact details are out of date too, unless its file's age can tell."""
        if not isinstance(record, SourceRecord) or not self.is_outdated(record):
            return False
        source, versions = self._before(record), self._batch.person(record.person).versions
        is_older_file = self._batch.version_of(record.updated_at).changed_at <= source.updated_at
        if is_older_file and any(each.changed_at for each in versions.values()):
            return False
        is_on = not isinstance(record, Cancellation)
        return is_on != (source.status == "booked") or not source.has_slot_of(self._content(record))

    def _is_resent(self, record: SourceRecord, source: Source) -> bool:
        messages = self._batch.visit_messages.get(record.id)
        return bool(messages and schedule.has_had(source, messages.ids[-1]))

    def _changed(self, record: SourceRecord, transition: Transition, source: Source) -> Source:
        batch = self._batch
        if self.is_outdated(record, source):
            return source
        base = batch.patched.get(record.id, source)
        if source.etag and (base.version, base.hold) != (source.version, source.hold):
            raise Overtaken
        new = transition(source)
        passed = self._passed.get(record.id, ())
        if batch.is_live and (new is not source or (passed and source.etag)):
            new = schedule.note_feed_change(source, passed, new, batch.now)
        if _is_readable(record) and (messages := batch.visit_messages.get(record.id)):
            new = schedule.note_messages(new, messages, self._own(record))
        return new

    def _is_erased(self, record: SourceRecord) -> bool:
        return bool(record.person) and self._batch.person(record.person).erased

    def _before(self, record: SourceRecord) -> Source:
        return self._stored.get((record.kind, record.id)) or SOURCE_KINDS[record.kind](id=record.id)

    def _own(self, record: SourceRecord) -> Version:
        """To store. A row with no date of its own is no newer than the rest of its file."""
        export = self._batch.version
        if record.updated_at:
            return Version(export.as_of, record.updated_at)
        return Version(min(export.as_of, export.at))

    def _change(self, record: SourceRecord, transition: Transition, zone: str = "") -> Source:
        batch = self._batch
        after, due_soon = change_source(
            batch.deps,
            self._before(record),
            partial(self._changed, record, transition),
            zone,
            catch_up=batch.catch_up,
        )
        self._stored[record.kind, record.id] = after
        batch.patched.pop(record.id, None)
        batch.due_soon |= due_soon
        return after

    def _booked(self, new: Source, source: Source) -> Source:
        batch, person = self._batch, self._batch.people[new.recipient]
        if source.recipient_key in person.merged_from:
            source = schedule.merge(source, source.recipient_key, person)
        if (
            batch.direct
            and (order := source.override)
            and order.by_api
            and new.updated_at > order.at
        ):
            source = schedule.set_override(source, None)
        booked = schedule.book(source, new)
        export = batch.version_of(new.version.changed_at)
        is_new_slot = source.state != "booked" or not source.has_slot_of(new)
        if is_new_slot and self._newer_snapshot_lacks(booked, export):
            return replace(booked, vanished_at=source.vanished_at or batch.now)
        was_there = source.status == "booked" and source.updated_at and not source.vanished_at
        closure = self._closures.covering(booked) if isinstance(booked, Appointment) else None
        was_covered = closure and isinstance(source, Appointment) and closure.covers(source)
        is_put_there = not (was_there and was_covered and source.has_slot_of(new))
        # Unless it shows that it was booked after the closure, and so on purpose.
        if closure and is_put_there and new.version.changed_at <= closure.override.at:
            return schedule.set_override(booked, closure.override)
        return booked

    def _newer_snapshot_lacks(self, source: Source, export: Version) -> bool:
        return isinstance(source, Appointment) and self._snapshots.newer_covers(
            export, source.location, source.start_at
        )

    def _held(self, record: PartialRecord, source: Source) -> Source:
        """A phone call is cheap, and a wrong text is not."""
        readable = self._content(record)
        is_sure = record.status in ("", "booked") and not record.unreadable & _MAY_HIDE_A_CHANGE
        if is_sure and source.status == "booked" and source.has_slot_of(readable):
            return source
        if not source.etag:  # kept, so that an older row cannot book it, and the desk can call
            if self._batch.direct or isinstance(source, Series) or self._is_erased(record):
                return source
            source = replace(readable, version=source.version, revision=source.revision)
        changed_at = record.updated_at or self._batch.version.changed_at
        version = Version(self._batch.version.as_of, changed_at)
        awaits_patient = record.id in self._batch.awaiting_patient
        slot_hash = readable.slot_hash if record.unreadable == {"data"} else ""
        return schedule.hold(source, Hold(version, readable.start_at, awaits_patient, slot_hash))

    def _hold_instead(self, record: SourceRecord, changes: dict[str, Any]) -> None:
        partial_record = PartialRecord.model_construct(**vars(record) | changes)
        self._change(partial_record, partial(self._held, partial_record))

    def _refuse_erased(self, record: SourceRecord, before: Source) -> RecordOutcome:
        if before.etag:  # whoever had the slot before has lost it
            end = partial(schedule.end, status="cancelled", version=self._own(record))
            self._change(record, end)
        else:  # an older row must not give the slot to somebody else
            gone = replace(before, version=self._own(record))
            write_tombstone(self._batch.deps, gone, never_stored=True)
        is_over = record.kind == "appointment" and record.start_at(self._config) < self._batch.now
        is_known = isinstance(record, Cancellation) or (record.kind, record.id) in self._erased
        return "stale" if is_over or is_known else ERASED

    def _said(self, record: SourceRecord) -> Source:
        return replace(self._content(record), status=cast(SourceStatus, record.status or "booked"))

    def _content(self, record: SourceRecord) -> Source:
        """As much as the record says."""
        kind, zone = SOURCE_KINDS[record.kind], record.zone(self._config)
        person = self._batch.person(record.person)
        start_at = record.start_at(self._config)
        values: dict[str, Any] = {
            name: getattr(record, name, "") for name in (*kind.SLOT, *kind.DETAILS)
        } | {
            "recipient": "" if person.erased else person.reference,
            "recipient_key": "" if person.erased else person.id,
            "start_at": start_at,
            "timezone": zone.key,
            "data": data_as_text(getattr(record, "data", {})),
        }
        if kind is Series and (start := record.start):
            wall = start.astimezone(zone) if start.tzinfo else start
            values["start"] = wall.replace(tzinfo=None).isoformat()
        return kind(id=record.id, status="booked", version=self._own(record), **values)

    def _template_error(self, source: Source, person: Recipient) -> FieldError | None:
        if isinstance(source, Series):
            uses = [(source.template, source.channel)]
        else:
            assert isinstance(source, Appointment)
            plan = self._config.plans[source.plan]
            uses = [(step.template, channel) for step in plan.steps for channel in step.channels]
            for name in filter(None, (plan.on_moved, plan.on_cancelled)):
                uses += [(name, each) for each in self._config.correction_channels(plan, name)]
        for template, channel in dict.fromkeys(uses):
            if template in self._config.templates or self._config.channels[channel].needs_text:
                variables = variables_for(
                    self._config, [Subject(source, source.start_at, person)], ""
                )
                if fault := template_error(self._config, template, channel, variables):
                    return FieldError("template", fault)
        return None


def _is_readable(record: SourceRecord) -> bool:
    return isinstance(record, Cancellation) or not isinstance(record, PartialRecord)
