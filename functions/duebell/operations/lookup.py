"""Was this patient told?"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from duebell import table
from duebell.addressing import addressed
from duebell.desk.reply_lines import ReplyLine, reply_lines
from duebell.desk.standings import VisitStanding, reach_of, read_consents, read_standings
from duebell.desk.told_lines import ToldLine, ToldLines
from duebell.desk.wording import Wording
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients import addresses
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.reminders.transitions import MERGED
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.fields import REFERENCE_PATTERN, Phone, Reference
from duebell.operation import BadRequest, Operation
from duebell.operations.people import ConsentView
from duebell.ports import Dependencies
from duebell.privacy.confidential import hidden_from
from duebell.privacy.consent import address_key, find_recipient
from duebell.queries import holders_of, owned_by, paused_channels, reminders_of, survivors_of

_ZEROS = "Check for leading zeros."
_MAX_VISITS, _MAX_OTHER_LINES = 100, 50


@dataclass(frozen=True)
class VisitAnswer:
    appointment: str
    recipient: str
    name: str
    visit: str  # when and where
    answer: str
    reason: str | None  # as on the call list
    is_told: bool
    response: str | None
    seen: str  # for `called`
    can_confirm: bool
    history: list[ToldLine]


@dataclass(frozen=True)
class ToldView:
    recipients: list[str]
    consents: list[ConsentView]  # of each
    visits: list[VisitAnswer]  # the nearest first, and those that are over last
    others: list[ToldLine]  # reminders of no visit, the nearest first
    reminders: list[ToldLine]  # both together
    replies: list[ReplyLine]  # that they may have written, and that the desk has still to handle
    note: str  # what was not found, if there is nothing else to say


@dataclass
class _Found:
    people: dict[str, Recipient] = field(default_factory=dict)  # by key
    visits: dict[str, Appointment] = field(default_factory=dict)
    others: dict[str, list[Reminder]] = field(default_factory=dict)  # of no visit, by person
    phone: str = ""
    phone_key: str = ""  # if that is how they were found
    hidden: set[str] = field(default_factory=set)  # confidential visits, which this phone lacks
    asked_for: str = ""  # what may be an appointment's id


class Told(Operation[ToldView], name="told", role="desk"):
    search: Annotated[str, Field(max_length=200)] = ""  # any of the three below
    recipient: Reference | None = None
    appointment: Reference | None = None
    phone: Phone = ""

    def run(self, deps: Dependencies) -> ToldView:
        if sum(map(bool, (self.search.strip(), self.recipient, self.appointment, self.phone))) != 1:
            raise BadRequest("give a phone number, a chart number or an appointment")
        found, now = self._find(deps), deps.runtime.now()
        wording = Wording(deps.config, paused_channels(deps.store, deps.config.channels))
        nearest = sorted(
            found.visits.values(), key=lambda v: (v.start_at < now, abs(v.start_at - now), v.id)
        )
        visits = [
            _answer(wording, now, each)
            for each in read_standings(deps, nearest[:_MAX_VISITS])
            if each.visit.id == found.asked_for or each.history.person.id in found.people
        ]
        others = list(_other_lines(deps, wording, found))
        references = (*(p.reference for p in found.people.values()), *(v.recipient for v in visits))
        note = (
            "This patient is known, but has no visit and no reminder."
            if found.people
            else self._not_found(found)
        )
        recipients = list(dict.fromkeys(filter(None, references)))
        people = [find_recipient(deps, each) for each in recipients]
        return ToldView(
            recipients=recipients,
            consents=[ConsentView.of(deps, each) for each in people],
            visits=visits,
            others=others,
            reminders=[*(line for visit in visits for line in visit.history), *others],
            replies=reply_lines(deps, _open_replies(deps, people, found)),
            note="" if visits or others else note,
        )

    def references_in(self, result: ToldView) -> dict[str, Any]:
        """The audit log cannot hold a phone number, so it names whom that led to."""
        return {"found": result.recipients} if self.phone or self.search else {}

    def _find(self, deps: Dependencies) -> _Found:
        store, found, search = deps.store, _Found(phone=self.phone), self.search.strip()
        reference = search if re.fullmatch(REFERENCE_PATTERN, search) else ""
        with suppress(ValueError):
            found.phone = found.phone or addresses.phone(search, deps.config.country)
        people = [find_recipient(deps, who) for who in filter(None, [self.recipient or reference])]
        phone_key = address_key(deps, REPLY_CHANNEL, found.phone) if found.phone else ""
        holders = holders_of(store, phone_key) if phone_key else []
        people += survivors_of(store, holders)
        found.asked_for = self.appointment or reference
        found.visits = store.get_many(Appointment, filter(None, [found.asked_for]))
        for person in (each for each in people if not each.erased):
            visits = {visit.id: visit for visit in owned_by(store, Appointment, person.id)}
            reminders = list(reminders_of(store, person))
            # They may have been told of a visit that is now somebody else's.
            told_of = (table.id_in(r.source) for r in reminders if r.is_about_a_visit and r.notices)
            found.visits |= (
                store.get_many(Appointment, sorted(set(told_of) - visits.keys())) | visits
            )
            if person.etag or visits or reminders:
                found.people[person.id] = person
                found.others[person.id] = [
                    r for r in reminders if not (r.is_about_a_visit or r.is_answer)
                ]
        if holders:
            found.phone_key = phone_key
            found.hidden = hidden_from(deps, phone_key, holders, found.visits.values())
            found.visits = {id: v for id, v in found.visits.items() if id not in found.hidden}
        return found

    def _not_found(self, found: _Found) -> str:
        if self.recipient or self.appointment:
            return f"There is no such {'chart' if self.recipient else 'appointment'}. {_ZEROS}"
        if found.phone:
            return "No patient has this phone number now."
        if found.asked_for:
            return f"This is no chart, appointment or whole phone number. {_ZEROS}"
        return "Names cannot be looked up. Type a phone, a chart number or an appointment."


def _answer(wording: Wording, now: float, found: VisitStanding) -> VisitAnswer:
    visit, history, reach, standing, _ = found
    lines = ToldLines(wording, now, history.person, reach, visit.zone, history)
    in_order = sorted(history.reminders.values(), key=lambda each: each.send_at)
    where = f" at {wording.site(visit.location)}" if visit.location else ""
    return VisitAnswer(
        appointment=visit.id,
        recipient=visit.recipient,
        name=history.person.name,
        visit=(wording.when(visit.start_at, visit.zone) if visit.start_at else "Time unknown")
        + where,
        answer=wording.why(found),
        reason=standing.reason,
        is_told=bool(standing.proof and not standing.reason),
        response=standing.response,
        seen=found.seen,
        can_confirm=found.can_confirm and visit.start_at > now,
        history=[lines.line(reminder) for reminder in in_order if reminder.reason != MERGED],
    )


def _open_replies(deps: Dependencies, people: list[Recipient], found: _Found) -> list[PatientReply]:
    keys = {key for each in people for key in (each.id, *each.merged_from)}
    owners = sorted(keys | {phone for each in people for phone in each.phones})
    replies = (
        r for owner in owners for r in owned_by(deps.store, PatientReply, owner) if r.is_open
    )
    theirs = (r for r in replies if any(each.recipient_key in keys for each in r.candidates))
    shown = (r for r in theirs if not any(each.visit in found.hidden for each in r.candidates))
    # A guardian's number must not lead to what the child wrote from another.
    shown = (r for r in shown if found.phone_key in ("", r.phone_key))
    return sorted(shown, key=lambda reply: reply.at)


def _other_lines(deps: Dependencies, wording: Wording, found: _Found) -> Iterator[ToldLine]:
    people = {key: addressed(deps, person, None) for key, person in found.people.items()}
    now, consents = deps.runtime.now(), read_consents(deps, list(people.values()))
    for key, person in people.items():
        reach = reach_of(deps.config, person, None, consents)
        lines = ToldLines(wording, now, person, reach, reach.zone)
        nearest = sorted(found.others[key], key=lambda r: (r.is_on_its_way, abs(r.send_at - now)))
        yield from map(lines.line, nearest[:_MAX_OTHER_LINES])
