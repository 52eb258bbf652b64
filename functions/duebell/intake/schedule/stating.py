"""Turns a record of an appointment or a series into statements."""

import json
from collections.abc import Iterable
from datetime import UTC
from functools import cached_property

from duebell.domain.patients.contacts import as_contacts
from duebell.domain.schedule import fields
from duebell.domain.schedule.source import ATTENDANCE, Source
from duebell.domain.statements import Newest, Span, Statement, newness
from duebell.formats.records.fields import data_as_text
from duebell.formats.records.models import (
    AppointmentRecord,
    Cancellation,
    PartialRecord,
    PatchRecord,
    SourceRecord,
    may_be_followed_up,
)
from duebell.intake.batch import Entry
from duebell.intake.patients.choices import choices_in_record
from duebell.ports import Dependencies

# A change in one of these is a move or a cancellation.
_DECISIVE = {
    "appointment": ("status", "recipient", "start", "timezone", "location"),
    "series": ("status", "recipient", "start", "timezone", "channel", "template", "rrule"),
}
_DETAILS = {"appointment": ("type", "clinician", "plan"), "series": ()}
_NEVER_BLANK = ("status", "recipient", "start")


class Stater:
    """`recipient_key` is empty if the record names nobody whose visits may be stored."""

    def __init__(self, deps: Dependencies, entry: Entry[SourceRecord], recipient_key: str) -> None:
        self._config, self._entry, self._record = deps.config, entry, entry.record
        self._deps, self._recipient_key = deps, recipient_key

    def statements(self, visit: Source, *, vouches: bool) -> list[Statement]:
        """A patch that `vouches` for the rest of its visit settles what was rejected before it."""
        record = self._record
        if isinstance(record, Cancellation):
            return self.ending(record.status)
        if isinstance(record, PartialRecord):
            return self.rejection(record.unreadable)
        if isinstance(record, PatchRecord):
            return self._patch(record, visit, vouches)
        named = {fields.NAMED.format(self._recipient_key): ""}
        return self._dated(self.whole | named, {fields.READ: "", fields.PRESENT: ""})

    @cached_property
    def whole(self) -> dict[str, str]:
        record = self._record
        values = self._values((*_DECISIVE[record.kind], *_DETAILS[record.kind]))
        if "plan" in values and values["plan"] == self._config.plan_for(
            values["type"], values["location"]
        ):
            values["plan"] = ""  # it goes on following the type
        return values | self._implied(values) | {"data": data_as_text(getattr(record, "data", {}))}

    def ending(self, status: str) -> list[Statement]:
        """The rest of such a row may be anything, so it moves nothing."""
        record, (own, rest, _, is_exact) = self._record, self._entry.spans
        values = {"status": status} | (self._cancelled_slot() if status == "cancelled" else {})
        if status in ATTENDANCE and isinstance(record, Cancellation):
            values |= self._attendance(record)
        if is_exact:
            values[fields.ENDED] = status
        said = [Statement(own, values), Statement(rest, {fields.PRESENT: ""})]
        return said + self._as_if_booked() if fields.ATTENDED in values else said

    def _as_if_booked(self) -> list[Statement]:
        """A visit may be booked and over between two exports, and its follow-up needs a plan.

        This is dated so early that whatever else is said of the visit overrules it.
        """
        record, now = self._record, self._deps.runtime.now()
        is_damaged = isinstance(record, PartialRecord) and record.unreadable
        is_whole = not (self._entry.notes.is_patch or is_damaged)
        if not (is_whole and self._recipient_key and may_be_followed_up(self._config, record, now)):
            return []
        values = self._values(("start", "timezone", "location", "type", "plan"))
        values[fields.MEANT_FOR] = self._recipient_key
        return [
            Statement(fields.as_never_booked(self._entry.spans.own), values | self._implied(values))
        ]

    def rejection(self, unreadable: Iterable[str]) -> list[Statement]:
        """It changes no value, but holds its visit unless it repeats what decides a reminder."""
        names, faulty = _DECISIVE[self._record.kind], set(unreadable)
        has_type = "type" in faulty or bool(getattr(self._record, "type", ""))
        if has_type and self._config.import_.plans:
            names += ("type",)  # It chooses the plan.
        if "plan" in faulty and self._config.confidential_plans:
            names += ("plan",)  # It may be a misspelling of one of those.
        values = self._values(self._given(names) if self._entry.notes.is_patch else names)
        if chosen := choices_in_record(self._deps, self._record):
            values[fields.CONTACTS] = as_contacts(chosen)
        if "" in faulty:  # the row as a whole, so what it seems to say only helps the desk
            faulty |= {"status", *(name for name in names if not values.get(name))} - {"timezone"}
        faulty |= {name for name in _NEVER_BLANK if values.get(name) == ""}
        values |= dict.fromkeys((name for name in names if name in faulty), fields.UNREADABLE)
        if self._entry.awaits_patient:
            values["recipient"] = fields.AWAITED
        rejected = {fields.REJECTED.format(name): value for name, value in values.items()}
        rest = {fields.PRESENT: ""} | self._confidentiality()
        return [Statement(self._entry.spans.rest, rejected | rest)]

    def _patch(self, record: PatchRecord, visit: Source, vouches: bool) -> list[Statement]:
        values = self._values(self._given((*_DECISIVE[record.kind], *_DETAILS[record.kind])))
        values |= self._implied(values)
        values |= {fields.VARIABLE.format(k): json.dumps(v) for k, v in record.data.items()}
        if self._recipient_key:
            values[fields.NAMED.format(self._recipient_key)] = ""
        elif values and (whose := _patient_before(visit, self._entry.spans.own)):
            values[fields.MEANT_FOR] = whose
        rest = {fields.PRESENT: ""} if values.keys() & {"status", "start", "location"} else {}
        return self._dated(values, rest | ({fields.READ: ""} if vouches else {}))

    def _implied(self, values: dict[str, str]) -> dict[str, str]:
        """The fields that follow from a visit's record, though it has none of these names."""
        record, implied = self._record, self._confidentiality()
        if (chosen := choices_in_record(self._deps, record)) is not None:
            implied[fields.CONTACTS] = as_contacts(chosen)
        if "status" in values and isinstance(record, AppointmentRecord | PatchRecord):
            is_patch = isinstance(record, PatchRecord)
            own = fields.CONFIRMED_BY_PATCH if is_patch else fields.CONFIRMED
            implied |= {fields.CONFIRMED_BY_PATCH: "", own: "yes" if record.is_confirmed else ""}
        return implied

    def _confidentiality(self) -> dict[str, str]:
        """Any record can make its visit confidential, even a rejected one. None can undo that."""
        config, record = self._config, self._record
        if not config.confidential_plans or record.kind != "appointment":
            return {}
        plan = config.plan_for(*(getattr(record, name) for name in ("type", "location", "plan")))
        return {fields.CONFIDENTIAL: plan} if plan in config.confidential_plans else {}

    def _attendance(self, record: Cancellation) -> dict[str, str]:
        """The report needs to know where and when, even of a visit that was never booked."""
        if record.unreadable & {"", "start", "timezone", "location"}:
            return {fields.OUTCOME_SITE: fields.UNREADABLE}
        values = self._confidentiality()
        if record.start or record.location:
            values[fields.OUTCOME_SITE] = record.location
        if self._recipient_key:
            values["recipient"] = self._recipient_key
        elif record.recipient or "recipient" in record.unreadable:
            values[fields.OUTCOME_SITE] = fields.UNREADABLE
        if record.start:
            place = record.start_at(self._config), record.zone(self._config).key, record.location
            values[fields.ATTENDED] = json.dumps(place)
        return values

    def _cancelled_slot(self) -> dict[str, str]:
        """The desk may be asked about it, and a feed may have booked it under another id."""
        if not self._recipient_key:
            return {}
        values = self._values(("recipient", "timezone", "location", *self._given(["start"])))
        return {fields.CANCELLED.format(name): value for name, value in values.items()}

    def _dated(self, own: dict[str, str], rest: dict[str, str]) -> list[Statement]:
        spans = self._entry.spans
        if spans.own == spans.rest:
            return [Statement(spans.own, own | rest)]
        return [Statement(spans.own, own), Statement(spans.rest, rest)]

    def _given(self, names: Iterable[str]) -> list[str]:
        record = self._record
        given = (name for name in names if name in record.model_fields_set)
        return [name for name in given if name not in _NEVER_BLANK or getattr(record, name)]

    def _values(self, names: Iterable[str]) -> dict[str, str]:
        own = {
            "status": self._record.status or "booked",
            "recipient": self._recipient_key,
            "start": self._start(),
        }
        return {name: own[name] if name in own else getattr(self._record, name) for name in names}

    def _start(self) -> str:
        """On its site's clock, so that it keeps that time if only its site changes."""
        record = self._record
        if not record.start or not record.start.tzinfo:
            return record.start.isoformat() if record.start else ""
        knows_zone = not self._entry.notes.is_patch or self._given(("timezone", "location"))
        if not knows_zone or getattr(record, "unreadable", set()) & {"timezone", "location"}:
            return record.start.astimezone(UTC).isoformat()
        return fields.start_text(record.start.astimezone(record.zone(self._config)))


def _patient_before(visit: Source, span: Span) -> str:
    """Whose the visit was just before, by their key. Empty if a patch is too late to tell."""
    named = Newest(visit.statements).of("recipient")
    return named.values.get("recipient", "") if newness(named.span) < newness(span) else ""
