"""Works out what the statements about an appointment or a series come to. It writes nothing."""

import json
from typing import Any
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.domain.copying import replace
from duebell.domain.patients.contacts import as_text, choices_in
from duebell.domain.patients.recipient import GUARDIAN
from duebell.domain.record import day_of
from duebell.domain.schedule import fields
from duebell.domain.schedule.source import ATTENDANCE, Appointment, Doubt, Source
from duebell.domain.statements import Newest, Statement, Statements, newness, without
from duebell.intake.schedule.doubts import dispute, stoppage
from duebell.intake.schedule.version import (
    PersonWith,
    Slot,
    Version,
    prefixed,
    readable,
    standing_in,
)

_REPLACED_BY = {fields.VARIABLE.format(""): "data", fields.REJECTED.format(""): fields.READ}
# No other patient may get these, such as a video link or a guardian.
_PERSONAL = ("data", "type", "plan", fields.CONTACTS, fields.CONFIRMED, fields.CONFIDENTIAL)


class Resolver:
    def __init__(self, config: Config, person_with: PersonWith) -> None:
        self._config, self._person_with = config, person_with

    def resolve(self, source: Source, statements: Statements) -> Source:
        if len(statements) > 1:
            statements = _without_replaced(self._without_other_patients(statements))
        standing = Version(standing_in(statements), self._config, self._person_with)
        rival = standing
        if len(statements) > 1:
            rival = Version(Newest(statements, at_best=True), self._config, self._person_with)
        values = standing.values
        if not standing.is_complete:  # then whatever else is known helps the desk to find it
            cancelled = prefixed(values, fields.CANCELLED.format(""))
            rejected = readable(prefixed(values, fields.REJECTED.format("")))
            values = cancelled | rejected | values
        slot = standing.slot(values)
        if values["status"] in ATTENDANCE and (place := _since_booked(standing, fields.ATTENDED)):
            slot = _as_attended(slot, Slot(*json.loads(place)))
        facts: dict[str, Any] = {
            "statements": statements,
            "status": values["status"],
            "start_at": slot.start_at,
            "timezone": slot.timezone,
            "data": standing.data(),
            "doubt": _doubt(standing, rival, slot),
        }
        if (key := values.get("recipient")) and self._person_with(key).id != source.recipient_key:
            person = self._person_with(key)
            facts |= {"recipient": person.reference, "recipient_key": person.id}
        if isinstance(source, Appointment):
            facts |= {name: values.get(name, "") for name in ("type", "clinician")}
            facts |= {
                "location": slot.location,
                "plan": standing.plan if self._has_a_plan(standing) else "",
                "contacts": _contacts(standing, rival),
                "confidential_plan": values.get(fields.CONFIDENTIAL, ""),
                "is_confirmed": standing.is_confirmed and rival.is_confirmed,
                "is_outcome_read": values["status"] in ATTENDANCE
                and _since_booked(standing, fields.OUTCOME_SITE) in ("", slot.location),
            }
        else:
            facts |= {
                n: values[n] for n in ("channel", "template", "start", "rrule") if n in values
            }
        return replace(source, **facts)

    def _has_a_plan(self, version: Version) -> bool:
        """An outcome may name another patient than the booking, whose details are not theirs."""
        if not version.is_complete or version.values["status"] not in ATTENDANCE:
            return version.is_complete
        named = fields.NAMED.format("")
        keys = prefixed(version.values, named)
        booked = max(keys, key=lambda k: newness(version.newest.of(named + k).span), default="")
        booked = booked or version.newest.of("start").values.get(fields.MEANT_FOR, "")
        whose = self._person_with(version.values["recipient"])
        return not booked or self._person_with(booked).id == whose.id

    def _without_other_patients(self, statements: Statements) -> Statements:
        """What was said before the visit was last somebody else's does not carry over."""
        prefix = fields.NAMED.format("")
        named = [(each.span, key) for each in statements for key in prefixed(each.values, prefix)]
        if len({key for _, key in named}) < 2:
            return statements
        given = Newest(statements).of("recipient")
        whose = self._person_with(given.values["recipient"]).id
        others = [newness(span) for span, key in named if self._person_with(key).id != whose]

        def is_forgotten(statement: Statement, field: str) -> bool:
            if not others or field.partition(".")[0] not in _PERSONAL:
                return False
            meant_for = statement.values.get(fields.MEANT_FOR)
            if "recipient" in statement.values or (
                meant_for and self._person_with(meant_for).id == whose
            ):
                return newness(statement.span) <= max(others)
            # It is this patient's only if it certainly came after they did.
            return any(
                newness(statement.span, at_best=each) < newness(given.span, at_best=each)
                for each in (False, True)
            )

        return without(statements, is_forgotten)


def _doubt(standing: Version, rival: Version, slot: Slot) -> Doubt | None:
    stopped = stoppage(standing, rival, slot)
    return stopped if rival is standing else stopped or dispute(standing, rival)


def _contacts(standing: Version, rival: Version) -> str:
    """If two sources differ, an address counts only if neither passed over its column.

    So a guardian is used only if both name one.
    """
    own, other = (each.values.get(fields.CONTACTS, "") for each in (standing, rival))
    if own == other or not other:
        return own
    first: dict[str, int] = {}
    for choice in choices_in(other):
        first.setdefault(choice.channel, choice.rank)
    kept = [c for c in choices_in(own) if c.rank >= first.get(c.channel, GUARDIAN + 1)]
    channels = {each.channel for each in kept}
    more = (c for c in choices_in(other) if c.rank != GUARDIAN and c.channel not in channels)
    return as_text([*kept, *more])


def _without_replaced(statements: Statements) -> Statements:
    """A whole record replaces the variables of patches, and settles what was rejected before."""
    if not any(
        field.startswith(tuple(_REPLACED_BY)) for each in statements for field in each.values
    ):
        return statements
    readings = Newest(statements), Newest(statements, at_best=True)

    def is_forgotten(statement: Statement, field: str) -> bool:
        whole = next((by for prefix, by in _REPLACED_BY.items() if field.startswith(prefix)), None)
        return whole is not None and not any(each.is_after(statement, whole) for each in readings)

    return without(statements, is_forgotten)


def _since_booked(version: Version, field: str) -> str:
    """What an outcome said, unless the visit has since been given a start or a site."""
    newest = version.newest
    is_old = any(newest.is_after(newest.of(name), field) for name in ("start", "location"))
    return "" if is_old else version.values.get(field, "")


def _as_attended(booked: Slot, attended: Slot) -> Slot:
    """Some exports give the time of arrival, which is no move."""
    if not booked.start_at:
        return attended
    days = {day_of(each.start_at, ZoneInfo(booked.timezone)) for each in (booked, attended)}
    is_as_booked = len(days) == 1 and booked.location == attended.location
    return booked if is_as_booked or (booked.location and not attended.location) else attended
