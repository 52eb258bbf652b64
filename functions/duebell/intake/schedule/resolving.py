"""Works out what the statements about an appointment or a series come to. It writes nothing."""

from typing import Any

from duebell.config.model import Config
from duebell.domain.copying import replace
from duebell.domain.patients.contacts import as_text, choices_in
from duebell.domain.patients.recipient import GUARDIAN
from duebell.domain.schedule import fields
from duebell.domain.schedule.source import Appointment, Doubt, Source
from duebell.domain.statements import Newest, Statement, Statements, newness, without
from duebell.intake.schedule.doubts import dispute, stoppage
from duebell.intake.schedule.outcomes import Outcome
from duebell.intake.schedule.version import (
    PersonWith,
    Slot,
    Version,
    patients_named,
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
        outcome = Outcome(standing, standing.slot(values))
        slot = outcome.slot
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
            has_a_plan = standing.is_complete and not outcome.names_another_patient
            facts |= {name: values.get(name, "") for name in ("type", "clinician")}
            facts |= {
                "location": slot.location,
                "plan": standing.plan if has_a_plan else "",
                "contacts": _contacts(standing, rival),
                "confidential_plan": values.get(fields.CONFIDENTIAL, ""),
                "is_confirmed": standing.is_confirmed and rival.is_confirmed,
                "is_outcome_read": outcome.is_read,
            }
        else:
            facts |= {
                n: values[n] for n in ("channel", "template", "start", "rrule") if n in values
            }
        return replace(source, **facts)

    def _without_other_patients(self, statements: Statements) -> Statements:
        """What was said before the visit was last somebody else's does not carry over."""
        named = patients_named(statements)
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
