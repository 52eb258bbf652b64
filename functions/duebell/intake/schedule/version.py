"""One version of a visit or a series: the newest statement of each field, read together."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from duebell.config.model import Config, plain
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule import fields
from duebell.domain.schedule.snapshots import Coverage
from duebell.domain.statements import Newest, Span, Statement, Statements
from duebell.formats.records.fields import data_as_text

PersonWith = Callable[[str], Recipient]  # by a chart's key, after any merge

_REJECTED = fields.REJECTED.format("")
_MAYBE_ABSENT = fields.MAYBE_ABSENT.format("")
_VARIABLE = fields.VARIABLE.format("")


class Slot(NamedTuple):
    start_at: float
    timezone: str
    location: str


class Version:
    def __init__(self, newest: Newest, config: Config, person_with: PersonWith) -> None:
        self.newest, self._config, self._person_with = newest, config, person_with
        self.values = values = {"status": "booked"} | newest.values
        if values.get("timezone") and self._is_outdated("timezone", by="location"):
            values["timezone"] = ""
        if values.get("plan") and config.import_.plans and self._is_outdated("plan", by="type"):
            values["plan"] = ""
        self.is_booked = values["status"] == "booked"
        self.is_complete = "recipient" in values and "start" in values
        self.is_confirmed = any(map(values.get, fields.CONFIRMATIONS))
        self.plan = config.plan_for(
            values.get("type", ""), values.get("location", ""), values.get("plan", "")
        )
        # These fields had their last word from a rejected record.
        self.rejected = {
            name: value
            for name, value in prefixed(values, _REJECTED).items()
            if newest.is_after(newest.of(_REJECTED + name), name, fields.READ)
        }

    def slot(self, changes: Mapping[str, str] | None = None) -> Slot:
        values = {**self.values, **changes} if changes else self.values
        location, given = values.get("location", ""), values.get("timezone")
        zone = ZoneInfo(given) if given else self._config.zone_of(location)
        if "start" not in values:
            return Slot(0, zone.key, location)
        start = datetime.fromisoformat(values["start"])
        return Slot(start.replace(tzinfo=start.tzinfo or zone).timestamp(), zone.key, location)

    def unknown_fields(self) -> set[str]:
        return {name for name, value in self.rejected.items() if not self.has(name, value)}

    def has(self, name: str, value: str) -> bool:
        """Whether the field has this value, though perhaps written in another way."""
        own = self.values.get(name, "")
        if own == value or not (own and value) or value in (fields.UNREADABLE, fields.AWAITED):
            return own == value
        if name == "recipient":
            return self._person_with(own).id == self._person_with(value).id
        return name == "start" and self.slot() == self.slot({name: value})

    def is_absent_from(self, slot: Slot, *, for_certain: bool = False) -> bool:
        names = [fields.absent(slot.location, slot.start_at)]
        scopes = {} if for_certain else prefixed(self.values, _MAYBE_ABSENT)
        for lacked_at, scope in scopes.items():
            coverages = msgspec.json.decode(scope, type=list[Coverage])
            if any(each.covers(slot.location, slot.start_at) for each in coverages):
                names.append(_MAYBE_ABSENT + lacked_at)
        return any(self.newest.is_after(self.newest.of(name), fields.PRESENT) for name in names)

    def data(self) -> str:
        """The last whole record's, with the variables that patches have changed since."""
        newest, whole = self.newest, self.values.get("data", "{}")
        changes = {
            name: json.loads(value)
            for name, value in prefixed(self.values, _VARIABLE).items()
            if newest.is_after(newest.of(_VARIABLE + name), "data")
        }
        # A table copies a type or a clinician into the data, where it would hide a newer one.
        copies = (name for name in ("type", "clinician") if f'"{name}"' in whole)
        changes |= {name: None for name in copies if newest.is_after(newest.of(name), "data")}
        if not changes:
            return whole
        data = json.loads(whole) | changes
        return data_as_text({k: v for k, v in data.items() if v is not None or k not in changes})

    def _is_outdated(self, field: str, *, by: str) -> bool:
        """A zone was given for one site, and a plan for one type."""
        newest, given_for = self.newest, self.newest.of(field).values.get(by)
        is_same = given_for is not None and plain(given_for) == plain(newest.values[by])
        return not is_same and newest.is_after(newest.of(by), field)


def standing_in(statements: Statements) -> Newest:
    """A cancellation wins against a booking of the same date, unless a newer file has the booking.

    Some servers leave a visit's date as it is when the visit is put back on. A file is newer only
    if it has a change from after the cancellation arrived, which no old file can have.
    """
    newest = Newest(statements)
    if fields.ENDED not in newest.values or newest.values["status"] != "booked":
        return newest
    booked, ended = newest.of("status").span, Newest(statements, at_best=True).of(fields.ENDED)
    ended_by = max(ended.span.latest, ended.span.arrived_at)  # A sender's clock may be fast.
    if booked.earliest != ended.span.earliest or booked.latest > ended_by:
        return newest
    winner = Statement(ended.span.winning_ties(), {"status": ended.values[fields.ENDED]})
    return Newest([*statements, winner])


def patients_named(statements: Iterable[Statement]) -> list[tuple[Span, str]]:
    """When the visit was given to whom, by their keys."""
    prefix = fields.NAMED.format("")
    return [(each.span, key) for each in statements for key in prefixed(each.values, prefix)]


def prefixed(values: Mapping[str, str], prefix: str) -> dict[str, str]:
    """Those whose names begin so, under the rest of their names."""
    return {k.removeprefix(prefix): v for k, v in values.items() if k.startswith(prefix)}


def readable(values: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in values.items() if v not in (fields.UNREADABLE, fields.AWAITED)}
