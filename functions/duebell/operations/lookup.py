"""Was this patient told?"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from duebell.desk.standings import VisitStanding, reach_of, read_consents, read_standings
from duebell.desk.told_lines import ToldLine, ToldLines
from duebell.desk.wording import Wording
from duebell.domain import addresses
from duebell.domain.recipient import Recipient
from duebell.domain.source import Appointment
from duebell.domain.transitions import MERGED
from duebell.intake.fields import REFERENCE_PATTERN, Phone, Reference
from duebell.operations.base import BadRequest, Operation
from duebell.ports import Dependencies
from duebell.privacy.consent import address_key, find_recipient
from duebell.queries import owned_by, paused_channels, read_recipient, reminders_of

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
    history: list[ToldLine]


@dataclass(frozen=True)
class ToldView:
    recipients: list[str]
    visits: list[VisitAnswer]  # the nearest first, and those that are over last
    others: list[ToldLine]  # reminders of no visit, the nearest first
    reminders: list[ToldLine]  # both together
    note: str  # what was not found, if there is nothing else to say


@dataclass
class _Found:
    people: dict[str, Recipient] = field(default_factory=dict)  # by key
    visits: dict[str, Appointment] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)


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
            _answer(wording, now, each) for each in read_standings(deps, nearest[:_MAX_VISITS])
        ]
        others = list(_other_lines(deps, wording, list(found.people.values())))
        references = (*(p.reference for p in found.people.values()), *(v.recipient for v in visits))
        note = f"No {' or '.join(found.missing)} was found for this. Check for leading zeros."
        if found.people:
            note = "This patient is known, but has no visit and no reminder."
        return ToldView(
            recipients=list(dict.fromkeys(filter(None, references))),
            visits=visits,
            others=others,
            reminders=[*(line for visit in visits for line in visit.history), *others],
            note="" if visits or others else note,
        )

    def references_in(self, result: ToldView) -> dict[str, Any]:
        """The audit log cannot hold a phone number, so it names whom that led to."""
        return {"found": result.recipients} if self.phone or self.search else {}

    def _find(self, deps: Dependencies) -> _Found:
        store, found, search, phone = deps.store, _Found(), self.search.strip(), self.phone
        reference = search if re.fullmatch(REFERENCE_PATTERN, search) else None
        with suppress(ValueError):
            phone = phone or addresses.phone(search, deps.config.country)
        people: list[Recipient] = []
        if phone:
            found.missing.append("patient's phone")
            people += owned_by(store, Recipient, address_key(deps, "sms", phone))
        if self.recipient or (search and (reference or not phone)):
            found.missing.append("chart")
            people += [
                find_recipient(deps, who) for who in filter(None, [self.recipient or reference])
            ]
        if self.appointment or (search and (reference or not phone)):
            found.missing.append("appointment")
            found.visits = store.get_many(
                Appointment, filter(None, [self.appointment or reference])
            )
        for person in (
            read_recipient(store, each.id) if each.merged_into else each for each in people
        ):
            visits = {visit.id: visit for visit in owned_by(store, Appointment, person.id)}
            found.visits |= visits
            if not person.erased and (person.etag or visits or any(reminders_of(store, person))):
                found.people[person.id] = person
        return found


def _answer(wording: Wording, now: float, found: VisitStanding) -> VisitAnswer:
    visit, history, reach, standing = found
    lines = ToldLines(wording, now, history.person, reach, visit.zone, history)
    in_order = sorted(history.reminders.values(), key=lambda each: each.send_at)
    where = f" at {wording.site(visit.location)}" if visit.location else ""
    notice = standing.notice
    return VisitAnswer(
        appointment=visit.id,
        recipient=visit.recipient,
        name=history.person.name,
        visit=(wording.when(visit.start_at, visit.zone) if visit.start_at else "Time unknown")
        + where,
        answer=wording.why(found),
        reason=standing.reason,
        is_told=bool(
            not standing.reason and notice and notice.has_arrived and history.is_true(notice)
        ),
        history=[lines.line(reminder) for reminder in in_order if reminder.reason != MERGED],
    )


def _other_lines(
    deps: Dependencies, wording: Wording, people: list[Recipient]
) -> Iterator[ToldLine]:
    config, now, consents = deps.config, deps.runtime.now(), read_consents(deps, people)
    for person in people:
        reach = reach_of(config, person, None, consents)
        lines = ToldLines(wording, now, person, reach, reach.zone)
        others = (each for each in reminders_of(deps.store, person) if not each.is_about_a_visit)
        nearest = sorted(others, key=lambda each: (each.is_on_its_way, abs(each.send_at - now)))
        yield from map(lines.line, nearest[:_MAX_OTHER_LINES])
