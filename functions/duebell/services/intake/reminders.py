"""A reminder is written once: the same record again changes nothing, and another is refused."""

from collections.abc import Sequence
from contextlib import suppress

from duebell.domain import transitions
from duebell.domain.limits import DEFAULT_LIFE_S
from duebell.domain.recipient import Tombstone
from duebell.domain.reminder import Event, Reminder, State
from duebell.ports import Conflict
from duebell.services.fields import data_as_text
from duebell.services.intake.batch import Batch, Result
from duebell.services.planner import shard_of
from duebell.services.records import ReminderRecord
from duebell.templates import template_fault
from duebell.validation import Problem

_CONTENT = ("recipient", "channel", "template", "send_at", "expires_at", "fingerprint")


class Reminders:
    def __init__(self, batch: Batch, records: Sequence[ReminderRecord]) -> None:
        self._batch, world = batch, batch.world
        # Reading first makes a repeated import cost reads; failed writes cost five times more.
        self._stored = world.store.get_many(Reminder, (record.id for record in records))
        new = {world.digest("reminder", r.id): r.id for r in records if r.id not in self._stored}
        self._buried = {new[key] for key in world.store.get_many(Tombstone, new)}

    def take(self, record: ReminderRecord) -> Result:
        batch = self._batch
        if record.id in self._buried or batch.people[record.recipient].erased:
            return "stale"
        if record.id not in self._stored:
            try:
                return self._create(record)
            except Conflict as conflict:
                self._stored[record.id] = conflict.current
        current = self._stored[record.id]
        batch.note(current)
        # "Now", the default for send_at, means the time of the first import.
        again = self._reminder(record, current.created_at)
        if differs := [name for name in _CONTENT if getattr(again, name) != getattr(current, name)]:
            return Problem(
                "id",
                f"is taken by a reminder with another {differs[0].replace('fingerprint', 'data')}",
            )
        return "unchanged"

    def _create(self, record: ReminderRecord) -> Result:
        world, now = self._batch.world, self._batch.now
        new = self._reminder(record, now)
        if new.expires_at <= new.send_at:
            return Problem("expires_at", "must be after send_at")
        if world.config.keep_until(new.expires_at) <= now:  # the ledger may have forgotten it
            return "stale"
        fault = template_fault(world.config, record.template, record.channel, record.data)
        if fault and not new.drill:
            return Problem("template", fault)
        self._stored[new.id] = new = world.store.put(transitions.lapse(new, now, idempotent=False))
        self._batch.note(new)
        if record.send_at is None:  # it would be due again, once the ledger has forgotten it
            with suppress(Conflict):
                world.store.put(Tombstone(id=world.digest("reminder", record.id)))
        return "created"

    def _reminder(self, record: ReminderRecord, now: float) -> Reminder:
        now = round(now, 3)
        world, send_at, data = self._batch.world, record.send_at or now, data_as_text(record.data)
        expires_at = record.expires_at or send_at + DEFAULT_LIFE_S
        return Reminder(
            id=record.id,
            recipient=record.recipient,
            owner=self._batch.people[record.recipient].id,
            channel=record.channel,
            template=record.template,
            send_at=send_at,
            expires_at=expires_at,
            keep_until=world.config.keep_until(expires_at),
            data=data,
            fingerprint=world.digest("data", data) if record.data else "",
            drill=self._batch.drill,
            shard=shard_of(world.config, record.channel, record.id),
            due_at=send_at,
            history=(Event(now, State.SCHEDULED, ""),),
        )
