"""Works out what the statements about an appointment or a series come to. It writes nothing."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from duebell.config.model import Config, plain
from duebell.domain.copying import replace
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import day_of
from duebell.domain.schedule import fields
from duebell.domain.schedule.source import ATTENDANCE, Appointment, Doubt, DoubtReason, Source
from duebell.domain.statements import Newest, Statement, Statements, newness, without
from duebell.formats.records.fields import data_as_text

_REJECTED = fields.REJECTED.format("")
_VARIABLE = fields.VARIABLE.format("")
_NAMED = fields.NAMED.format("")
_PERSONAL = ("data", "type", "plan")  # such as a video link, which no other patient may get


class Slot(NamedTuple):
    start_at: float
    timezone: str
    location: str


@dataclass(frozen=True)
class Resolver:
    config: Config
    person_with: Callable[[str], Recipient]  # by a chart's key, after any merge

    def resolve(self, source: Source, statements: Statements) -> Source:
        statements = self._without_other_patients(statements)
        standing = Newest(statements)
        values = self._values_in(standing)
        rejected = _rejected_in(standing)
        # Until a record has been read, what a rejected one seems to say lets the desk call.
        shown = _readable(standing.values, _REJECTED) | values
        slot = self._slot_of(shown)
        if values["status"] in ATTENDANCE and fields.ATTENDED in values:
            slot = _as_attended(slot, Slot(*json.loads(values[fields.ATTENDED])))
        facts: dict[str, Any] = {
            "statements": statements,
            "status": values["status"],
            "start_at": slot.start_at,
            "timezone": slot.timezone,
            "data": _data_in(standing),
            "doubt": self._doubt(standing, values, rejected, slot)
            or self._dispute(statements, values, slot),
        }
        if key := shown.get("recipient"):
            facts |= self._patient(source, key)
        if isinstance(source, Appointment):
            facts |= self._details(values) | {"location": slot.location}
        else:
            facts |= {n: shown[n] for n in ("channel", "template", "start", "rrule") if n in shown}
        return replace(source, **facts)

    def _values_in(self, newest: Newest) -> dict[str, str]:
        """Without a zone that was given for another site, or a plan for another type."""
        values = {"status": "booked"} | newest.values
        if values.get("timezone") and _is_outdated(newest, "timezone", "location"):
            values["timezone"] = ""
        if (
            values.get("plan")
            and self.config.import_.plans
            and _is_outdated(newest, "plan", "type")
        ):
            values["plan"] = ""
        return values

    def _slot_of(self, values: Mapping[str, str]) -> Slot:
        location, given = values.get("location", ""), values.get("timezone")
        zone = ZoneInfo(given) if given else self.config.zone_of(location)
        if "start" not in values:
            return Slot(0, zone.key, location)
        start = datetime.fromisoformat(values["start"])
        return Slot(start.replace(tzinfo=start.tzinfo or zone).timestamp(), zone.key, location)

    def _patient(self, source: Source, key: str) -> dict[str, str]:
        person = self.person_with(key)
        if person.id == source.recipient_key:  # a patient with no details has no record
            return {}
        return {"recipient": person.reference, "recipient_key": person.id}

    def _details(self, values: Mapping[str, str]) -> dict[str, str]:
        details = {name: values.get(name, "") for name in ("type", "clinician")}
        plan = values.get("plan") or self.config.plan_for_type(details["type"])
        return details | {"plan": plan if values.keys() >= {"recipient", "start"} else ""}

    def _doubt(
        self, standing: Newest, values: Mapping[str, str], rejected: Mapping[str, str], slot: Slot
    ) -> Doubt | None:
        """Whatever stops its reminders, although nothing says that it is off."""
        unknown = self._unknown(values, rejected)
        if values["status"] != "booked" and "status" not in unknown:
            return None
        if values["status"] == "booked" and _is_absent(standing, slot):
            return Doubt("left-export")
        if not unknown and values.keys() >= {"recipient", "start"}:
            return None
        whose = rejected.get("recipient") or values.get("recipient", fields.AWAITED)
        reason: DoubtReason = "no-patient" if whose == fields.AWAITED else "row-rejected"
        other = self._slot_of({**values, **_readable(rejected)})
        start_at = 0 if rejected.get("start") == fields.UNREADABLE else other.start_at
        heard_at = max((each.span.latest for each in standing.by_field.values()), default=0)
        return Doubt(reason, start_at, other.location, heard_at)

    def _dispute(
        self, statements: Statements, values: Mapping[str, str], slot: Slot
    ) -> Doubt | None:
        """A statement that may be newer says otherwise about whether, when, where or for whom."""
        if len(statements) == 1 or values["status"] in ATTENDANCE:
            return None
        rival = Newest(statements, at_best=True)
        others, is_on = self._values_in(rival), values["status"] == "booked"
        if self._unknown(others, rejected := _rejected_in(rival)):
            others |= _readable(rejected)
            if is_on and self._is_same_slot(values, others):
                return Doubt("sources-disagree")
        if others["status"] != "booked" or _is_absent(rival, slot):
            return Doubt("sources-disagree") if is_on else None
        other = self._slot_of(others)
        if not other.start_at or (is_on and self._is_same_slot(values, others)):
            return None
        return Doubt("sources-disagree", other.start_at, other.location)

    def _is_same_slot(self, values: Mapping[str, str], others: Mapping[str, str]) -> bool:
        own, other = self._slot_of(values), self._slot_of(others)
        is_there = (own.start_at, own.location) == (other.start_at, other.location)
        return is_there and self._is(values, "recipient", others.get("recipient", ""))

    def _unknown(self, values: Mapping[str, str], rejected: Mapping[str, str]) -> set[str]:
        return {name for name, value in rejected.items() if not self._is(values, name, value)}

    def _is(self, values: Mapping[str, str], name: str, value: str) -> bool:
        """Whether the field has this value, though perhaps written in another way."""
        own = values.get(name, "")
        if own == value or not own or value in (fields.UNREADABLE, fields.AWAITED):
            return own == value
        if name == "recipient":
            return self.person_with(own).id == self.person_with(value).id
        return name == "start" and self._slot_of(values) == self._slot_of({**values, name: value})

    def _without_other_patients(self, statements: Statements) -> Statements:
        """What was said before the visit was last somebody else's does not carry over."""
        named = [(each, key) for each in statements for key in _patients_in(each)]
        if len({key for _, key in named}) < 2:
            return statements
        newest = Newest(statements)
        whose = self.person_with(newest.values["recipient"]).id
        others = [each for each, key in named if self.person_with(key).id != whose]
        if not others:
            return statements
        theirs_until = max(newness(each.span) for each in others)

        def is_forgotten(statement: Statement, field: str) -> bool:
            if field.partition(".")[0] not in _PERSONAL:
                return False
            if "recipient" in statement.values:
                return newness(statement.span) <= theirs_until
            return newness(statement.span) < newness(newest.of("recipient").span)

        return without(statements, is_forgotten)


def _patients_in(statement: Statement) -> set[str]:
    keys = {name.removeprefix(_NAMED) for name in statement.values if name.startswith(_NAMED)}
    return keys | {statement.values["recipient"]} if "recipient" in statement.values else keys


def _is_outdated(newest: Newest, field: str, context: str) -> bool:
    given_for = newest.of(field).values.get(context)
    is_same = given_for is not None and plain(given_for) == plain(newest.values[context])
    return not is_same and newest.is_after(newest.of(context), field)


def _rejected_in(newest: Newest) -> dict[str, str]:
    """The fields whose last word came from a rejected record."""
    return {
        name: value
        for field, value in newest.values.items()
        if (name := field.removeprefix(_REJECTED)) != field
        and newest.is_after(newest.of(field), name, fields.READ)
    }


def _readable(values: Mapping[str, str], prefix: str = "") -> dict[str, str]:
    return {
        field.removeprefix(prefix): value
        for field, value in values.items()
        if field.startswith(prefix) and value not in (fields.UNREADABLE, fields.AWAITED)
    }


def _is_absent(newest: Newest, slot: Slot) -> bool:
    return newest.is_after(newest.of(fields.absent(slot.location, slot.start_at)), fields.PRESENT)


def _as_attended(booked: Slot, attended: Slot) -> Slot:
    """Some exports give the time of arrival, which is no move."""
    if not booked.start_at:
        return attended
    days = {day_of(each.start_at, ZoneInfo(booked.timezone)) for each in (booked, attended)}
    is_as_booked = len(days) == 1 and booked.location == attended.location
    return booked if is_as_booked or (booked.location and not attended.location) else attended


def _data_in(newest: Newest) -> str:
    """The last whole record's, with the variables that patches have changed since."""
    whole = newest.values.get("data", "{}")
    changes = {
        field.removeprefix(_VARIABLE): json.loads(value) if field.startswith(_VARIABLE) else None
        for field, value in newest.values.items()
        # A table copies a type or a clinician into the data, where it would hide a newer one.
        if field.startswith(_VARIABLE) or field in ("type", "clinician")
        if newest.is_after(newest.of(field), "data")
    }
    if not changes:
        return whole
    data = json.loads(whole) | changes
    return data_as_text({k: v for k, v in data.items() if v is not None or k not in changes})
