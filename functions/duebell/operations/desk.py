"""The front desk's questions."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from duebell import table
from duebell.config.model import Config
from duebell.domain.addresses import masked
from duebell.domain.recipient import Recipient
from duebell.domain.record import DAY_S, utc
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import Appointment
from duebell.intake.fields import Day, LocationKey, Phone, Reference
from duebell.operations.base import After, BadRequest, Operation
from duebell.operations.schedule import coming_keys
from duebell.ports import Dependencies
from duebell.privacy.consent import address_key, find_recipient
from duebell.queries import owned_by, read_recipient, read_records, reminders_of, source_of

_MAX_LINES = 50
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
    about: str  # the time that was quoted, as the patient read it
    channel: str
    to: str  # masked
    at: str  # of the last news; if it has not gone yet, when it will
    state: State
    reason: str  # for a receipt, its code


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


class Told(Operation[ToldView], name="told", role="desk"):
    """Was this patient told?"""

    recipient: Reference | None = None
    appointment: Reference | None = None
    phone: Phone = ""

    def run(self, deps: Dependencies) -> ToldView:
        if sum(map(bool, (self.recipient, self.appointment, self.phone))) != 1:
            raise BadRequest("give one of recipient, appointment and phone")
        owners = self._owners(deps)
        found = [
            r
            for key in owners.values()
            for r in reminders_of(deps.store, read_recipient(deps.store, key))
        ]
        if self.appointment:
            found = [
                r for r in found if r.source == table.primary_key(Appointment, self.appointment)
            ]
        found.sort(key=lambda reminder: reminder.send_at, reverse=True)
        people = deps.store.get_many(Recipient, owners.values())
        lines = [_line(deps, r, people.get(r.recipient_key)) for r in found[:_MAX_LINES]]
        return ToldView(list(owners), lines)

    def references_in(self, result: ToldView) -> dict[str, Any]:
        """The audit log cannot hold a phone number, so it names whom that led to."""
        return {"found": result.recipients} if self.phone else {}

    def _owners(self, deps: Dependencies) -> dict[str, str]:
        """Keys, by reference."""
        if self.recipient:
            return {self.recipient: find_recipient(deps, self.recipient).id}
        if self.appointment:
            visit = deps.store.get(Appointment, self.appointment)
            return {visit.recipient: visit.recipient_key} if visit and visit.recipient_key else {}
        sharers = owned_by(deps.store, Recipient, address_key(deps, "sms", self.phone))
        return {person.reference: person.id for person in sharers}


class NotReached(Operation[UnreachedPage], name="not-reached", role="desk"):
    """A day's appointments, by default tomorrow's, of which no reminder has got through."""

    day: Day | None = None
    location: LocationKey = ""
    after: After = None

    def run(self, deps: Dependencies) -> UnreachedPage:
        config, store = deps.config, deps.store
        today = datetime.fromtimestamp(deps.runtime.now(), config.zone).date()
        day = date.fromisoformat(self.day) if self.day else today + timedelta(1)
        noon_at = datetime.combine(day, time(12), config.zone).timestamp()
        keys, after = coming_keys(deps, noon_at - DAY_S, noon_at + DAY_S, self.after, _PAGE)
        visits = [
            visit
            for visit in read_records(store, Appointment, keys)
            if visit.state != "cancelled"
            and self.location in ("", visit.location)
            and _wall(visit.start_at, visit.timezone).startswith(day.isoformat())
        ]
        people = store.get_many(Recipient, (visit.recipient_key for visit in visits))

        def unreached(visit: Appointment) -> Unreached | None:
            # Not only those that it wants now: a step that went before a replan told them too.
            about = table.primary_key(Appointment, visit.id), visit.start_at
            person = people.get(visit.recipient_key) or Recipient(id=visit.recipient_key or "-")
            owned = reminders_of(store, person, prefix=f"{visit.id[:100]}.")
            reminders = [r for r in owned if (r.source, r.quoted_at) == about]
            if visit.state == "booked" and any(map(_reached, reminders)):
                return None
            return Unreached(
                location=_place(config, visit.location),
                start=_wall(visit.start_at, visit.timezone),
                appointment=visit.id,
                recipient=visit.recipient,
                phone=_masked(people.get(visit.recipient_key), "sms"),
                why=_why(visit, reminders),
            )

        rows = filter(None, deps.runtime.gather(unreached, visits))
        return UnreachedPage(day.isoformat(), list(rows), after)


def _line(deps: Dependencies, r: Reminder, person: Recipient | None) -> ToldLine:
    source = source_of(deps.store, r)
    about = (
        _wall(r.quoted_at, source.timezone if source else deps.config.timezone)
        if r.quoted_at
        else ""
    )
    at = r.due_at if told(r) == "not yet" else r.history[-1].at
    to = r.sent_to or _masked(person, r.channel)
    return ToldLine(r.id, r.recipient, told(r), about, r.channel, to, utc(at), r.state, r.reason)


def _why(visit: Appointment, reminders: Iterable[Reminder]) -> str:
    if visit.state == "held":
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
