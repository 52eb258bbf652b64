"""The events that a change to a stored record stands for.

The table's stream hands over each change after it is written, and again until its events are on the
bus and in the queue for the clinic's URL. So no crash loses one, and no send waits for one. An
event's id comes from what happened, and so is the same in each copy.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from duebell import table
from duebell.config.model import Config
from duebell.desk.standings import VisitStanding, read_standings
from duebell.domain.bookkeeping import ADMISSION_LOCK, Lock
from duebell.domain.channels import CALL_CHANNEL, CHANNELS, TRAITS
from duebell.domain.patients.consent import OPT_OUTS, WRONG_NUMBER, Block, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S, Record, utc
from duebell.domain.reminders.notices import RECORD_SYSTEM
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.source import Appointment
from duebell.domain.schedule.write_backs import staff_order_of
from duebell.formats.visits import is_rehearsal, source_id
from duebell.intake.writing import is_restated
from duebell.ports import Dependencies
from duebell.queries import owned_by, survivors_of, with_edits

EventType = Literal[
    "delivered",
    "not-reached",
    "confirmed",
    "wants-to-rebook",
    "answer-withdrawn",
    "closed",
    "cancelled",
    "reinstated",
    "opted-out",
    "opted-in",
    "replied",
]
SOURCE = "duebell"
# These change what the record system should show for a visit.
VISIT_UPDATES: tuple[EventType, ...] = (
    *("confirmed", "wants-to-rebook", "answer-withdrawn"),
    *("closed", "reinstated"),
)
# What the stack lets through from the stream: these kinds, and reminders in these states.
WATCHED_KINDS = (Appointment, Consent, PatientReply, Recipient)
UNSENT_STATES = (
    *(State.UNDELIVERED, State.FAILED, State.EXPIRED),
    *(State.SUPPRESSED, State.DEAD, State.UNKNOWN),
)
WATCHED_STATES = (State.SENT, State.DELIVERED, *UNSENT_STATES)
# Each tick writes this record. It stands for no event, and only shows that the stream is read.
HEARTBEAT_KEY = table.primary_key(Lock, ADMISSION_LOCK.format(CHANNELS[0]))


class Change(NamedTuple):
    old: Any  # None for a new record
    new: Record
    at: float


@dataclass(frozen=True)
class ClinicEvent:
    type: EventType
    id: str
    at: str
    references: dict[str, str]

    def detail(self, deployment: str) -> dict[str, str]:
        return {"id": self.id, "deployment": deployment, "at": self.at} | self.references


def events_of(deps: Dependencies, changes: Sequence[Change]) -> list[ClinicEvent]:
    # Each night's export writes to every visit and patient, though few of them have changed.
    changes = [each for each in changes if not is_restated(each.new, each.old)]
    events = list(_not_reached(deps, changes))
    for old, new, at in changes:
        match new:
            case Reminder() if not (new.is_answer or new.drill):
                events += _of_reminder(old, new, at)
            case Appointment():
                events += _of_response(deps.config, old or Appointment(id=new.id), new, at)
                events += _of_order(deps.config, old or Appointment(id=new.id), new, at)
            case Consent():
                events += _of_address(deps, old or Consent(id=new.id), new, at)
            case Recipient():
                events += _of_person(old or Recipient(id=new.id), new, at)
            case PatientReply():
                events += _of_reply(old, new)
    return list({event.id: event for event in events}.values())


def _event(type: EventType, identity: object, at: float, **references: str) -> ClinicEvent:
    id = hashlib.sha256(repr((type, identity)).encode()).hexdigest()[:32]
    return ClinicEvent(type, id, utc(at), {k: v for k, v in references.items() if v})


def _of_reminder(old: Reminder | None, new: Reminder, at: float) -> Iterator[ClinicEvent]:
    about = {"recipient": new.recipient, "reminder": new.id}
    if new.is_about_a_visit:
        about |= {"appointment": table.id_in(new.source), "start": utc(new.quoted_at)}
    known = {each.claim for each in old.notices if each.has_arrived} if old else set()
    for notice in new.notices:
        if notice.has_arrived and not (notice.is_rehearsal or notice.claim in known):
            yield _event("delivered", (new.id, notice.claim), at, **about, channel=notice.channel)
    if _has_just_failed(old, new) and not new.is_about_a_visit:
        reason = new.state.value
        yield _event("not-reached", (new.id, reason), at, **about, reason=reason)


def _has_just_failed(old: Reminder | None, new: Reminder) -> bool:
    return new.state in UNSENT_STATES and not (old and old.state is new.state)


def _not_reached(deps: Dependencies, changes: Sequence[Change]) -> Iterator[ClinicEvent]:
    """It asks what the call list asks, so one failed text says nothing if another has arrived."""
    failed = {
        table.id_in(new.source)
        for old, new, _ in changes
        if isinstance(new, Reminder) and new.is_about_a_visit and _has_just_failed(old, new)
    }
    changed = {new.id for _, new, _ in changes if isinstance(new, Appointment)}
    now, ids = deps.runtime.now(), sorted(failed | changed)
    visits = deps.store.get_many(Appointment, ids) if ids else {}
    for key in sorted({key for change in changes for key in _harder_to_reach(deps, change)}):
        visits |= {v.id: v for v in owned_by(deps.store, Appointment, key) if v.start_at > now}
    current = [visit for visit in visits.values() if _matters(visit, now)]
    for found in read_standings(with_edits(deps), current) if current else ():
        visit, reason = found.visit, found.standing.reason or ""
        is_listed = found.standing.needs_a_call and reason != "rebook"
        if is_listed and (visit.id in failed or _is_settled(found, now)):
            identity = visit.id, int(visit.start_at), visit.recipient, reason
            yield _event("not-reached", identity, now, **_about(deps.config, visit), reason=reason)


def _harder_to_reach(deps: Dependencies, change: Change) -> list[str]:
    """The keys of patients whose visits may now need a call, although those have not changed."""
    match change.old, change.new:
        case Recipient() as old, Recipient() as new if _open_channels(old) - _open_channels(new):
            return [] if new.erased else [new.id]
        case Recipient(is_address_disputed=False), Recipient(is_address_disputed=True) as new:
            return [new.id]
        case Consent() | None as old, Consent() as new if _is_stricter(
            old or Consent(id=new.id), new
        ):
            return [person.id for person in _holders_of(deps, new)]
    return []


def _is_stricter(old: Consent, new: Consent) -> bool:
    has_new_block = set(new.blocks) - set(old.blocks) or (
        new.blocks and old.exempt and not new.exempt
    )
    has_no_more_calls = new.no_calls and not old.no_calls
    return bool(has_new_block or has_no_more_calls) or (new.is_held and not old.is_held)


def _open_channels(person: Recipient) -> set[str]:
    known = person.addresses.keys() | person.guardian.keys()
    return {c for c in CHANNELS if TRAITS[c].address.channel in known and not person.refuses(c)}


def _holders_of(deps: Dependencies, address: Consent) -> list[Recipient]:
    """Some may have another address by now."""
    store = deps.store
    registered = store.get_many(Recipient, address.holders).values()
    return survivors_of(store, (*owned_by(store, Recipient, address.id), *registered))


def _matters(visit: Appointment, now: float) -> bool:
    """An export may bring visits that are long over."""
    return visit.matters_until > now - DAY_S


def _is_settled(found: VisitStanding, now: float) -> bool:
    """No reminder is still to be written or sent, and no receipt is awaited, that could end it."""
    visit, standing = found.visit, found.standing
    if standing.doubt or standing.missed_step or visit.start_at <= now:
        return True
    is_unwritten = any(each.id not in found.history.reminders for each in visit.planned)
    awaits_receipt = (last := standing.latest) and last.may_have_arrived and not last.has_arrived
    return not (standing.next or is_unwritten or awaits_receipt)


def _about(config: Config, visit: Appointment) -> dict[str, str]:
    start = utc(visit.start_at) if visit.start_at else ""
    about = {"recipient": visit.recipient, "appointment": visit.id, "start": start}
    own_id = source_id(config, visit)
    return about if own_id == visit.id else about | {"source_id": own_id}


def _of_order(
    config: Config, old: Appointment, new: Appointment, at: float
) -> Iterator[ClinicEvent]:
    """Staff have called the visit off, or put it back on."""
    order = None if is_rehearsal(config, new) else _order_of(new)
    if order and not (order == _order_of(old) and old.has_slot_of(new)):
        yield _event(order, (new.id, old.etag), at, **_about(config, new))
    # An order also ends when the record system moves the visit, which is no news to it.
    is_undone = old.override and not new.override and old.statements == new.statements
    if is_undone and new.state != "cancelled" and not is_rehearsal(config, old):
        yield _event("reinstated", (new.id, old.etag), at, **_about(config, new))


def _order_of(visit: Appointment) -> EventType | None:
    if not staff_order_of(visit):
        return None
    return "closed" if visit.is_closed else "cancelled"


def _of_response(
    config: Config, old: Appointment, new: Appointment, at: float
) -> Iterator[ClinicEvent]:
    before, said = old.response, new.response
    is_undone = len(new.calls) < len(old.calls)
    if said and said.by == RECORD_SYSTEM:  # The clinic's systems need not hear their own news.
        return
    # Nothing is written back while a visit is out of the export, so its answer is repeated.
    is_back = old.has_left_export and new.state == "booked"
    if said and (is_back or not (before and before.at == said.at)):
        type: EventType = "confirmed" if said.answer == "confirmed" else "wants-to-rebook"
        when = at if said == old.disowned or is_undone else said.at  # It is news again.
        yield _event(type, (new.id, float(when)), when, **_about(config, new), by=said.by)
    elif before and not said:
        if before.by == RECORD_SYSTEM and new.reopened_at == old.reopened_at:
            return
        reason = WRONG_NUMBER if new.disowned else "moved"
        reason = "taken-back" if new.reopened_at > old.reopened_at or is_undone else reason
        about = _about(config, old)
        yield _event("answer-withdrawn", (new.id, old.etag), at, **about, reason=reason)


def _of_address(deps: Dependencies, old: Consent, new: Consent, at: float) -> Iterator[ClinicEvent]:
    """One for each patient who has the address."""
    if (old.blocks, old.exempt, old.no_calls) == (new.blocks, new.exempt, new.no_calls):
        return
    for person in _holders_of(deps, new):
        if new.id in person.address_keys and (no_calls := new.no_calls) and not old.no_calls:
            yield _consent_event("opted-out", person, CALL_CHANNEL, no_calls, no_calls.at or at)
        elif old.no_calls and not (new.no_calls or person.refuses(CALL_CHANNEL)):
            yield _consent_event("opted-in", person, CALL_CHANNEL, old.no_calls, at)
        before, after = (_first_opt_out(each.for_person(person)) for each in (old, new))
        for channel in person.channels_at(new.id) if bool(before) != bool(after) else ():
            if after:
                # If their opt-in has ended, that is news, although the first block is old.
                block = after._replace(at=at) if old.exempt else after
                yield _consent_event("opted-out", person, channel, block, block.at or at)
            elif before and not person.refuses(channel):
                yield _consent_event("opted-in", person, channel, before, at)


def _first_opt_out(consent: Consent) -> Block | None:
    return next((each for each in consent.blocks if each.reason in OPT_OUTS), None)


def _of_person(old: Recipient, new: Recipient, at: float) -> Iterator[ClinicEvent]:
    """Staff can opt out a patient who has no address. If they have one, the ids are the same."""
    for channel in sorted(set(old.opted_out) ^ set(new.opted_out)) if not new.erased else ():
        block = Block("opted-out", (old.opted_out_at | new.opted_out_at).get(channel, 0))
        is_out = channel in new.opted_out
        yield _consent_event("opted-out" if is_out else "opted-in", new, channel, block, at)


def _consent_event(
    type: EventType, person: Recipient, channel: str, block: Block, at: float
) -> ClinicEvent:
    identity = person.id, channel, float(block.at)
    reason = block.reason if type == "opted-out" else ""
    return _event(type, identity, at, recipient=person.reference, channel=channel, reason=reason)


def _of_reply(old: PatientReply | None, new: PatientReply) -> Iterator[ClinicEvent]:
    """Once it has taken effect, since only then is it known who wrote."""
    if old and old.next_check_at is not None and new.next_check_at is None:
        is_one_visit = len(new.candidates) == 1 and not new.is_ambiguous
        about = {"recipient": new.recipient, "reply": new.id, "meaning": new.meaning}
        visit = new.candidates[0].visit if is_one_visit else ""
        yield _event("replied", new.id, new.at, **about, appointment=visit)
