"""A reminder is written once: the same record again changes nothing, and another is refused."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

from duebell.config.validation import FieldError
from duebell.content.templates import template_error
from duebell.content.variables import name_variables
from duebell.domain.channels import TRAITS
from duebell.domain.limits import DEFAULT_LIFE_S
from duebell.domain.patients.recipient import Recipient, Tombstone
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.source import PlannedReminder
from duebell.formats.records.fields import data_as_text
from duebell.formats.records.models import ReminderRecord
from duebell.intake.batch import ERASED, Batch, RecordOutcome
from duebell.intake.planning.planner import new_reminder
from duebell.intake.planning.reconcile import channels_due_soon
from duebell.ports import Conflict
from duebell.table import keep_until

_CONTENT = ("recipient", "channel", "template", "send_at", "expires_at", "fingerprint")


class ReminderInserts:
    def __init__(self, batch: Batch, records: Sequence[ReminderRecord]) -> None:
        self._batch, deps = batch, batch.deps
        # Reading first makes a repeated import cost reads; failed writes cost five times more.
        self._stored = deps.store.get_many(Reminder, (record.id for record in records))
        new = {deps.keyed_hash("reminder", r.id): r.id for r in records if r.id not in self._stored}
        self._erased_ids = {new[key] for key in deps.store.get_many(Tombstone, new)}

    def insert(self, record: ReminderRecord) -> RecordOutcome:
        batch = self._batch
        if record.id in self._erased_ids:
            return "stale"
        if batch.person(record.recipient).erased:
            return ERASED
        if record.id not in self._stored:
            try:
                return self._create(record)
            except Conflict as conflict:
                self._stored[record.id] = conflict.current
        current = self._stored[record.id]
        batch.due_soon |= channels_due_soon(current, batch.now)
        again = self._reminder(record, record.send_at or current.send_at)
        if current.recipient_key in batch.person(record.recipient).merged_from:
            again = replace(again, recipient=current.recipient)
        if differs := [name for name in _CONTENT if getattr(again, name) != getattr(current, name)]:
            what = differs[0].replace("fingerprint", "data")
            return FieldError("id", f"is taken by a reminder with another {what}")
        return "unchanged"

    def _create(self, record: ReminderRecord) -> RecordOutcome:
        deps, now, person = self._batch.deps, self._batch.now, self._batch.person(record.recipient)
        new = self._reminder(record, record.send_at or self._first_good_time(record, person))
        if new.expires_at <= (record.send_at or 0):
            return FieldError("expires_at", "must be after send_at")
        if keep_until(Reminder, deps.config, new.expires_at) <= now:  # the ledger may have had it
            return "stale"
        variables = name_variables(person) | record.data
        fault = template_error(deps.config, record.template, record.channel, variables)
        if fault and not new.drill:
            return FieldError("template", fault)
        if now < new.expires_at <= new.send_at:
            return FieldError(
                "expires_at", "comes before quiet hours end; to send it now, give send_at"
            )
        self._stored[new.id] = new = deps.store.put(
            transitions.apply_timeouts(new, now, idempotent=False)
        )
        self._batch.due_soon |= channels_due_soon(new, now)
        if record.send_at is None:  # it would be due again, once the ledger has forgotten it
            with suppress(Conflict):
                deps.store.put(Tombstone(id=deps.keyed_hash("reminder", record.id)))
        if new.state is State.EXPIRED:
            self._batch.expired[new.channel] += 1
            return "expired"
        return "created"

    def _first_good_time(self, record: ReminderRecord, person: Recipient) -> float:
        """Now, or the end of quiet hours."""
        config, now = self._batch.deps.config, round(self._batch.now, 3)
        zone = ZoneInfo(person.timezone or config.timezone)
        is_exempt = self._batch.drill or not TRAITS[record.channel].has_quiet_hours
        if config.quiet and config.quiet.cover(now, zone) and not is_exempt:
            return config.quiet.next_end(now, zone)
        return now

    def _reminder(self, record: ReminderRecord, send_at: float) -> Reminder:
        batch, data = self._batch, data_as_text(record.data)
        planned = PlannedReminder(
            id=record.id,
            channels=(record.channel,),
            template=record.template,
            send_at=send_at,
            expires_at=record.expires_at or send_at + DEFAULT_LIFE_S,
        )
        person = batch.person(record.recipient)
        return replace(
            new_reminder(batch.deps.config, planned, person.reference, person.id, batch.now),
            data=data,
            fingerprint=batch.deps.keyed_hash("data", data) if record.data else "",
            drill=batch.drill,
            any_time=record.send_at is None,
        )
