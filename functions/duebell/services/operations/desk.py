"""The front desk's questions."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from duebell.config import Config
from duebell.domain.letter import masked
from duebell.domain.recipient import Recipient
from duebell.domain.record import DAY_S, utc
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import Appointment
from duebell.ports import World
from duebell.services.compose import source_of
from duebell.services.consent import address_key
from duebell.services.fields import LocationKey, Phone, Reference
from duebell.services.indexes import owned_by, read_records
from duebell.services.operations.base import After, Operation
from duebell.services.operations.schedule import coming_keys

_MOST_LINES = 50
_PAGE = 500

# "yes" needs a receipt, and nothing that a sandbox took is ever more than a rehearsal.
_TOLD = {
    State.DELIVERED: "yes",
    State.SENT: "sent, no receipt",
    State.UNKNOWN: "perhaps",
    State.SCHEDULED: "not yet",
    State.QUEUED: "not yet",
    State.SENDING: "not yet",
}


def told(reminder: Reminder) -> str:
    rehearsed = reminder.state is State.SENT and reminder.reason == "sandbox"
    return "no, only a rehearsal" if rehearsed else _TOLD.get(reminder.state, "no")


def _reached(reminder: Reminder) -> bool:
    return told(reminder) in (_TOLD[State.DELIVERED], _TOLD[State.SENT])


@dataclass(frozen=True)
class ToldLine:
    id: str
    recipient: str
    told: str
    channel: str
    to: str  # masked
    about: str  # the time that was quoted, as the patient read it
    state: State
    reason: str  # for a receipt, its code
    at: str  # of the last news; if it has not gone yet, when it will


@dataclass(frozen=True)
class ToldView:
    recipients: list[str]
    reminders: list[ToldLine]  # latest first


@dataclass(frozen=True)
class Unreached:
    location: str
    start: str  # on that location's clock
    appointment: str
    recipient: str
    phone: str  # masked
    why: str


@dataclass(frozen=True)
class UnreachedPage:
    date: str
    appointments: list[Unreached]
    after: str | None


class Told(Operation):
    """Was this patient told?"""

    NAME = "told"
    ACTS = False

    recipient: Reference | None = None
    appointment: Reference | None = None
    phone: Phone = ""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.recipient, self.appointment, self.phone))) != 1:
            raise ValueError("give one of recipient, appointment and phone")
        return self

    def run(self, world: World) -> ToldView:
        owners = self._owners(world)
        found = [r for key in owners.values() for r in owned_by(world.store, Reminder, key)]
        if self.appointment:
            found = [r for r in found if r.source == f"{Appointment.KIND}/{self.appointment}"]
        found.sort(key=lambda reminder: reminder.send_at, reverse=True)
        people = world.store.get_many(Recipient, owners.values())
        lines = [_line(world, r, people.get(r.owner)) for r in found[:_MOST_LINES]]
        if self.phone:  # the audit line cannot hold the number, so it names whom that led to
            world.runtime.log("audit", operation=self.NAME, by=self.by, found=list(owners))
        return ToldView(list(owners), lines)

    def _owners(self, world: World) -> dict[str, str]:
        """Keys, by reference."""
        if self.recipient:
            return {self.recipient: world.digest("recipient", self.recipient)}
        if self.appointment:
            visit = world.store.get(Appointment, self.appointment)
            return {visit.recipient: visit.owner} if visit and visit.owner else {}
        sharers = owned_by(world.store, Recipient, address_key(world, "sms", self.phone))
        return {person.reference: person.id for person in sharers}


class NotReached(Operation):
    """A day's appointments, by default tomorrow's, of which no reminder has got through."""

    NAME = "not-reached"
    ACTS = False

    day: Annotated[date, Field(ge=date(2000, 1, 1), lt=date(2200, 1, 1))] | None = None
    location: LocationKey = ""
    after: After = None

    def run(self, world: World) -> UnreachedPage:
        config, store = world.config, world.store
        day = self.day or datetime.fromtimestamp(
            world.runtime.now(), config.zone
        ).date() + timedelta(1)
        noon_at = datetime.combine(day, time(12), config.zone).timestamp()
        keys, after = coming_keys(world, noon_at - DAY_S, noon_at + DAY_S, self.after, _PAGE)
        visits = [
            visit
            for visit in read_records(store, Appointment, keys)
            if visit.status != "cancelled"
            and self.location in ("", visit.location)
            and _wall(visit.start_at, visit.timezone).startswith(day.isoformat())
        ]
        people = store.get_many(Recipient, (visit.owner for visit in visits))

        def unreached(visit: Appointment) -> Unreached | None:
            # Not only those that it wants now: a step that went before a replan told them too.
            about = f"{visit.KIND}/{visit.id}", visit.start_at
            owned = owned_by(store, Reminder, visit.owner, prefix=f"{visit.id[:100]}.")
            reminders = [r for r in owned if (r.source, r.quoted_at) == about]
            if visit.status == "booked" and any(map(_reached, reminders)):
                return None
            return Unreached(
                location=_place(config, visit.location),
                start=_wall(visit.start_at, visit.timezone),
                appointment=visit.id,
                recipient=visit.recipient,
                phone=_masked(people.get(visit.owner), "sms"),
                why=_why(visit, reminders),
            )

        rows = filter(None, world.runtime.gather(unreached, visits))
        return UnreachedPage(day.isoformat(), list(rows), after)


def _line(world: World, r: Reminder, person: Recipient | None) -> ToldLine:
    source = source_of(world.store, r)
    about = (
        _wall(r.quoted_at, source.timezone if source else world.config.timezone)
        if r.quoted_at
        else ""
    )
    at = r.due_at if told(r) == "not yet" else r.history[-1].at
    to = r.sent_to or _masked(person, r.channel)
    return ToldLine(r.id, r.recipient, told(r), r.channel, to, about, r.state, r.reason, utc(at))


def _why(visit: Appointment, reminders: Iterable[Reminder]) -> str:
    if visit.status == "held":
        return "on hold: its row in the last export was rejected"
    whys = [
        f"{r.channel} due {_wall(r.due_at, visit.timezone)}"
        if told(r) == "not yet"
        else f"{r.channel} {'rehearsed' if r.state is State.SENT else r.state} ({r.reason})"
        for r in sorted(reminders, key=lambda reminder: reminder.send_at)
    ]
    return "; ".join(whys) or "no reminder was planned"


def _masked(person: Recipient | None, channel: str) -> str:
    address = person.addresses.get(channel) if person else None
    return masked(channel, address.value) if address else ""


def _place(config: Config, key: str) -> str:
    return (key in config.locations and config.locations[key].name) or key


def _wall(at: float, zone: str) -> str:
    return datetime.fromtimestamp(at, ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M %Z")
