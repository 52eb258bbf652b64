"""Was this patient told?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field

from duebell import table
from duebell.addressing import addressed
from duebell.desk import search
from duebell.desk.answers import VisitAnswer, answer_about
from duebell.desk.patient_lines import PatientLine, patient_lines
from duebell.desk.reply_lines import ReplyLine, reply_lines
from duebell.desk.search import Matches
from duebell.desk.standings import reach_of, read_consents, read_standings
from duebell.desk.told_lines import ToldLine, ToldLines
from duebell.desk.visibility import seen_candidates, sees_visit
from duebell.desk.wording import Wording
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.fields import Phone, Reference
from duebell.operation import BadRequest, HashKey, Operation
from duebell.ports import Dependencies
from duebell.privacy.confidential import hidden_from
from duebell.privacy.consent import find_recipient
from duebell.queries import owned_by, paused_channels, reminders_of

_MAX_VISITS, _MAX_OTHER_LINES, _MAX_HANDLED_REPLIES = 100, 50, 20
_NO_VISIT = "This patient is known, but has no visit and no reminder to show."
_NO_VISIT_BY_PHONE = "This number leads to no visit. To be sure, search by the name or the chart."

Reminders = dict[str, list[Reminder]]  # by patient's key


@dataclass(frozen=True)
class ToldView:
    people: list[PatientLine]
    visits: list[VisitAnswer]  # the nearest first, and those that are over last
    others: list[ToldLine]  # reminders of no visit, the nearest first
    reminders: list[ToldLine]  # both together
    replies: list[ReplyLine]  # that they may have written, the latest first
    note: str  # what was not found, or what to do next


class Told(Operation[ToldView], name="told", role="desk", staff="desk"):
    search: Annotated[str, Field(max_length=200)] = ""  # a name, or any of the next three
    recipient: Reference | None = None
    appointment: Reference | None = None
    phone: Phone = ""
    patient: HashKey | None = None  # as a line gives it

    def run(self, deps: Dependencies) -> ToldView:
        found, now = self._find(deps), deps.runtime.now()
        if found.is_choice:
            note = f"{len(found.people)} patients have this name. Choose one by their chart."
            people = [replace(each, channels=[]) for each in patient_lines(deps, found.people, "")]
            return ToldView(people, [], [], [], [], note)
        reminders = {each.id: list(reminders_of(deps.store, each)) for each in found.people}
        visits = _visits_of(deps, found, reminders)
        hidden = (
            hidden_from(deps, found.phone_key, found.holders, visits) if found.holders else set()
        )
        nearest = sorted(
            (each for each in visits if each.id not in hidden),
            key=lambda v: (v.start_at < now, abs(v.start_at - now), v.id),
        )
        standings = [
            each
            for each in read_standings(deps, nearest[:_MAX_VISITS])
            if each.history.person.id in reminders or each.visit.id in [v.id for v in found.visits]
            if sees_visit(deps, each.visit)
        ]
        wording = Wording(deps.config, paused_channels(deps.store, deps.config.channels))
        others = list(_other_lines(deps, wording, found.people, reminders))
        # Whoever has a visit that was asked for by its id is shown too.
        more = {x.visit.recipient for x in standings if x.history.person.id not in reminders} - {""}
        patients = [find_recipient(deps, each) for each in sorted(more)]
        reminders |= {each.id: list(reminders_of(deps.store, each)) for each in patients}
        found = replace(found, people=[*found.people, *patients])
        answers = [
            answer_about(wording, each, now, reminders.get(each.history.person.id, []))
            for each in standings
        ]
        note = _NO_VISIT_BY_PHONE if found.phone_key else _NO_VISIT if found.people else found.note
        return ToldView(
            people=patient_lines(deps, found.people, found.phone_key),
            visits=answers,
            others=others,
            reminders=[*(line for visit in answers for line in visit.history), *others],
            replies=reply_lines(deps, _replies(deps, found, hidden)),
            note="" if answers or others else note,
        )

    def references_in(self, result: ToldView) -> dict[str, Any]:
        """The audit log cannot hold a name or a phone number, so it names whom that led to."""
        is_named = self.recipient or self.appointment
        return {} if is_named else {"found": [each.recipient for each in result.people]}

    def _find(self, deps: Dependencies) -> Matches:
        asked = (
            (search.by_anything, self.search.strip()),
            (search.by_chart, self.recipient),
            (search.by_appointment, self.appointment),
            (search.by_phone, self.phone),
            (search.by_key, self.patient),
        )
        match [(find, text) for find, text in asked if text]:
            case [(find, text)]:
                return find(deps, text)
        raise BadRequest("give a name, a phone number, a chart number or an appointment")


def _visits_of(deps: Dependencies, found: Matches, reminders: Reminders) -> list[Appointment]:
    own = (visit for key in reminders for visit in owned_by(deps.store, Appointment, key))
    visits = {visit.id: visit for visit in (*found.visits, *own)}
    # They may have been told of a visit that is now somebody else's.
    sent = (r for theirs in reminders.values() for r in theirs if r.is_about_a_visit and r.notices)
    given_away = sorted({table.id_in(each.source) for each in sent} - visits.keys())
    return [*visits.values(), *deps.store.get_many(Appointment, given_away).values()]


def _replies(deps: Dependencies, found: Matches, hidden: set[str]) -> list[PatientReply]:
    keys = {key for each in found.people for key in each.chart_keys}
    owners = sorted(keys | {phone for each in found.people for phone in each.phones})

    def is_shown(reply: PatientReply) -> bool:
        is_theirs = any(each.recipient_key in keys for each in seen_candidates(deps, reply))
        is_hidden = any(each.visit in hidden for each in reply.candidates)
        # A guardian's number must not lead to what the child wrote from another.
        return is_theirs and not is_hidden and found.phone_key in ("", reply.phone_key)

    replies = (r for owner in owners for r in owned_by(deps.store, PatientReply, owner))
    latest = sorted(filter(is_shown, replies), key=lambda reply: -reply.at)
    return [r for n, r in enumerate(latest) if r.is_open or n < _MAX_HANDLED_REPLIES]


def _other_lines(
    deps: Dependencies, wording: Wording, people: list[Recipient], reminders: Reminders
) -> Iterator[ToldLine]:
    now = deps.runtime.now()
    for person in people:
        if own := [r for r in reminders[person.id] if not (r.is_about_a_visit or r.is_answer)]:
            person = addressed(deps, person, None)
            reach = reach_of(deps.config, person, None, read_consents(deps, [person]))
            own.sort(key=lambda r: (r.is_on_its_way, abs(r.send_at - now)))
            yield from map(
                ToldLines(wording, now, person, reach, reach.zone).line, own[:_MAX_OTHER_LINES]
            )
