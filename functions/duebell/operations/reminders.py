"""Operations on single reminders, appointments and series."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import JsonValue

from duebell.desk.standings import VisitStanding, read_standings
from duebell.desk.wording import Wording
from duebell.domain.record import utc
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.changes import set_override
from duebell.domain.schedule.source import (
    SOURCE_KINDS,
    Answer,
    Appointment,
    Override,
    Series,
    Source,
)
from duebell.domain.schedule.standing import StandingState
from duebell.formats.records.fields import REFERENCE_PATTERN, AnyCase, Reference
from duebell.formats.records.parsing import parse_record
from duebell.intake.operations import Import
from duebell.intake.planning.reconcile import change_source
from duebell.operation import After, NotFound, Operation, Refusal
from duebell.operations.ledger import page_of_everybody, page_of_recipient
from duebell.ports import Dependencies, update
from duebell.privacy.consent import find_recipient
from duebell.queries import paused_channels, read_recipient
from duebell.waking import wake_scheduler

RecordKind = Literal["reminder", "appointment", "series"]

_LEDGER_PAGE = 1000


@dataclass(frozen=True)
class EventView:
    at: str
    state: State
    reason: str


@dataclass(frozen=True)
class ReminderView:
    id: str
    state: State
    reason: str
    attempts: int
    recipient: str
    channel: str
    template: str
    send_at: str
    expires_at: str
    source: str  # such as "appointment/a-9"
    history: list[EventView]
    called_at: str | None  # of the last call that may have been taken, or was rejected
    provider: str  # that had it
    is_backup: bool
    withdrawn: str  # why it is no longer wanted

    @classmethod
    def of(cls, r: Reminder) -> Self:
        last_call = r.notices[-1] if r.notices else None
        return cls(
            id=r.id,
            state=r.state,
            reason=r.reason,
            attempts=r.attempts,
            recipient=r.recipient,
            channel=r.channel,
            template=r.template,
            send_at=utc(r.send_at),
            expires_at=utc(r.expires_at),
            source=r.source,
            history=[EventView(utc(e.at), e.state, e.reason) for e in r.history],
            called_at=utc(last_call.at) if last_call else None,
            provider=last_call.provider if last_call else "",
            is_backup=r.was_with_backup,
            withdrawn=r.withdrawn,
        )


@dataclass(frozen=True)
class StandingView:
    """Whether the patient knows the truth about a visit."""

    state: StandingState
    reason: str | None  # as on the call list
    why: str

    @classmethod
    def of(cls, deps: Dependencies, found: VisitStanding) -> Self:
        standing, paused = found.standing, paused_channels(deps.store, deps.config.channels)
        return cls(standing.state, standing.reason, Wording(deps.config, paused).why(found))


@dataclass(frozen=True)
class SourceView:
    id: str
    kind: str
    state: str
    reason: str  # why it is not booked
    recipient: str
    start: str | None
    timezone: str
    updated_at: str
    location: str
    rrule: str
    response: Answer | None
    standing: StandingView | None  # None for a series
    reminders: list[ReminderView]  # those that it wants now

    @classmethod
    def of(cls, deps: Dependencies, s: Source) -> Self:
        found = deps.store.get_many(Reminder, (each.id for each in s.planned))
        visit = next(read_standings(deps, [s])) if isinstance(s, Appointment) else None
        return cls(
            id=s.id,
            kind=s.KIND,
            state=s.state,
            reason=_why_not_booked(s),
            recipient=s.recipient,
            start=utc(s.start_at) if s.start_at else None,
            timezone=s.timezone,
            updated_at=utc(s.updated_at),
            location=s.location if isinstance(s, Appointment) else "",
            rrule=s.rrule if isinstance(s, Series) else "",
            response=visit.standing.response if visit else None,
            standing=StandingView.of(deps, visit) if visit else None,
            reminders=[ReminderView.of(found[each.id]) for each in s.planned if each.id in found],
        )


@dataclass(frozen=True)
class LedgerPage:
    reminders: list[ReminderView]
    after: str | None  # pass it back for the next page


class Schedule(Operation[ReminderView], name="schedule", role="act"):
    reminder: dict[str, JsonValue]

    def references(self) -> dict[str, Any]:
        id = str(self.reminder.get("id"))
        return super().references() | ({"id": id} if re.fullmatch(REFERENCE_PATTERN, id) else {})

    def run(self, deps: Dependencies) -> ReminderView:
        taken = Import(records=[self.reminder | {"kind": "reminder"}], direct=True).run(deps)
        if taken.rejections:
            raise Refusal("\n".join(f"{r.field}: {r.cause}" for r in taken.rejections))
        if taken.stale:
            raise Refusal("this recipient or this id was erased, and cannot be used again")
        record = parse_record(self.reminder, deps.config).record
        return ReminderView.of(find_reminder(deps, record.id if record else ""))


class Show(Operation[ReminderView | SourceView], name="show", role="desk"):
    id: Reference
    kind: RecordKind | None = None

    def run(self, deps: Dependencies) -> ReminderView | SourceView:
        found = _find(deps, self.id, self.kind)
        return SourceView.of(deps, found) if isinstance(found, Source) else ReminderView.of(found)


class Ledger(Operation[LedgerPage], name="ledger", role="desk"):
    recipient: Reference | None = None
    state: Annotated[State, AnyCase] | None = None
    after: After = None

    def run(self, deps: Dependencies) -> LedgerPage:
        if self.recipient:
            person = find_recipient(deps, self.recipient)
            reminders, after = page_of_recipient(deps.store, person, self.after, _LEDGER_PAGE)
        else:
            reminders, after = page_of_everybody(deps.store, self.state, self.after, _LEDGER_PAGE)
        matching = [r for r in reminders if self.state in (None, r.state)]
        matching.sort(key=lambda reminder: (reminder.send_at, reminder.id))
        return LedgerPage([ReminderView.of(reminder) for reminder in matching], after)


class Cancel(Operation[ReminderView | SourceView], name="cancel", role="act"):
    id: Reference
    kind: RecordKind | None = None
    by_api: bool = False

    def run(self, deps: Dependencies) -> ReminderView | SourceView:
        found, now = _find(deps, self.id, self.kind), deps.runtime.now()
        if isinstance(found, Source):
            return _override(deps, found, Override(now, self.by_api))
        reminder = update(deps.store, found, lambda r: transitions.cancel(r, now))
        match reminder.state:
            case State.SENT | State.DELIVERED | State.UNDELIVERED:
                raise Refusal(f"{self.id} has already been sent")
            case State.SENDING:
                raise Refusal(f"{self.id} is being sent right now; it will not be tried again")
            case State.UNKNOWN:
                raise Refusal(f"{self.id} may have been sent; it will not be tried again")
        return ReminderView.of(reminder)


class Reinstate(Operation[SourceView], name="reinstate", role="act"):
    """Undoes staff's cancellation, so that the record system's word holds."""

    id: Reference
    kind: RecordKind | None = None

    def run(self, deps: Dependencies) -> SourceView:
        if not isinstance(found := _find(deps, self.id, self.kind), Source):
            raise Refusal(f"{self.id} is a single reminder, whose cancellation is final")
        return _override(deps, found, None)


def _why_not_booked(source: Source) -> str:
    if source.override:
        return "closed" if source.override.template else "cancelled-by-staff"
    if source.doubt and (source.hold or source.has_left_export):
        return source.doubt.reason
    return "" if source.status == "booked" else source.status


def _find(deps: Dependencies, id: str, kind: RecordKind | None) -> Reminder | Source:
    kinds: list[type[Any]] = [Reminder, *SOURCE_KINDS.values()]
    stored = (deps.store.get(each, id) for each in kinds if kind in (None, each.KIND))
    found: list[Reminder | Source] = [record for record in stored if record]
    if len(found) > 1:
        raise Refusal(f"{id} is ambiguous; give its kind: {' or '.join(r.KIND for r in found)}")
    if not found:
        raise NotFound(f"there is no {kind or 'reminder, appointment or series'} {id}")
    return found[0]


def find_reminder(deps: Dependencies, id: str) -> Reminder:
    if reminder := deps.store.get(Reminder, id):
        return reminder
    raise NotFound(f"there is no reminder {id}")


def _override(deps: Dependencies, source: Source, override: Override | None) -> SourceView:
    zone = read_recipient(deps.store, source.recipient_key).timezone if source.recipient_key else ""
    changed = change_source(deps, source, partial(set_override, override=override), zone)
    wake_scheduler(deps, changed.due_soon)
    return SourceView.of(deps, changed.source)
