"""The sixth promise: each patient was last told the truth or is on the call list, not both."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import product

from duebell.domain.providers.provider import DeliveryStatus, Outcome
from duebell.domain.record import DAY_S, epoch
from duebell.domain.reminders.transitions import HISTORY_LIMIT
from duebell.operations.call_list import CallLine
from duebell_tools.simulator.clinic.booking_checks import may_be_news_of_booking
from duebell_tools.simulator.clinic.desk import DeskRound
from duebell_tools.simulator.clinic.lines import Heard, is_about
from duebell_tools.simulator.clinic.messages import AMPLE_S, crashes_in, may_be_disputed
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.clinic.settings import QUIET_HOURS
from duebell_tools.simulator.clinic.truth import ZONES, TimeAndSite, Visit, VisitStatements

_BY_PHONE = ("sms", "voice")


def check_told_or_listed(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    for desk in clinic.desk.rounds:
        for id in clinic.visits:
            statements = clinic.knowledge.visits[id]
            holders = {each.value.patient for each in statements.all if each.value}
            is_known = any(
                each.confirmed_at < desk.began_at - AMPLE_S and not each.omits
                for each in statements.all
            )
            if is_known and not (holders & clinic.erased or id in clinic.desk.lost_track_of):
                lines = [x for x in heard if x.visit == id and x.call.arrived_at <= desk.ended_at]
                faults = _Case(clinic, desk, id, lines).faults()
                yield from (f"told or listed: {id} {fault}" for fault in faults)


@dataclass(frozen=True)
class _Case:
    """One visit, at one reading of the call lists."""

    clinic: ModelClinic
    desk: DeskRound
    id: str
    lines: list[Heard]

    @property
    def span(self) -> tuple[float, float]:
        return self.desk.began_at - AMPLE_S, self.desk.ended_at

    def faults(self) -> Iterator[str]:
        statements = self.clinic.knowledge.visits[self.id]
        # A row that could not be read excuses nothing: it is among these.
        versions = [visit for visit in statements.possible(*self.span, by_truth=True) if visit]
        # A message that came while the desk was reading may count or not.
        earlier = [line for line in self.lines if line.call.arrived_at <= self.desk.began_at]
        cases = self, replace(self, lines=earlier)
        if not any(case._is_told_or_listed(visit) for case in cases for visit in versions):
            yield f"at {versions[-1].slot.wall} was neither told nor listed"
        if self._is_listed_as_disputed() and not may_be_disputed(self.clinic, self.id, *self.span):
            yield "is listed as sources-disagree, and no two sources do"
        if not (visit := statements.certain(*self.span)):
            return
        for number in {line.patient for line in self.lines} - {visit.patient}:
            if (
                visit.status == "booked"
                and not self._may_be_off(visit)
                and not self._is_expected(number)
            ):
                yield "went to somebody else, and its former patient is not listed"
        if not self._is_listed_as_disputed() and (line := self._line_on(visit.slot, visit.patient)):
            if line.reason == "row-rejected" and self._may_be_cancelled_by_another_id(visit):
                return
            has_own_cause = line.reason in ("rebook", "unread-reply")
            has_own_cause |= line.reason == "missed-step" and self._first_lacked_its_site()
            if self._has_proof(visit) and not has_own_cause:
                yield f"was told the truth, and is listed as {line.reason}"
            elif not self._is_real(visit, line):
                yield f"is listed as {line.reason}, which is not so"

    def _starts_by_end_of_quiet_hours(self, visit: Visit) -> bool:
        """By the clock of any site that this start has had."""
        statements = self.clinic.knowledge.visits[self.id].all
        said = (x.value for x in statements if x.value and x.sent_at <= self.desk.ended_at)
        slots = (each.slot for each in said if each.slot.start_at == visit.slot.start_at)
        return any(slot.wall.time() <= time(QUIET_HOURS[1]) for slot in (visit.slot, *slots))

    def _is_told_or_listed(self, visit: Visit) -> bool:
        slot, arrived = visit.slot, self._arrived(visit.patient)
        if slot.start_at <= self.desk.ended_at or self._may_stop("patient", visit.patient):
            return True
        if visit.status == "cancelled" and self._was_reminded_all_the_same(visit):
            return self._is_expected(visit.patient)
        if visit.status == "cancelled" or self._may_stop("visit", self.id):
            is_asked_for = self.clinic.settings.has_on_cancelled and not self._may_have_twin()
            if not is_asked_for or self._is_expected(visit.patient):
                return True
            # If staff cancelled it while the desk was reading, it may have been read as booked.
            was_stopped = self.clinic.knowledge.may_stop(("visit", self.id), self.desk.began_at)
            if visit.status == "cancelled" or was_stopped:
                return False
        if self._may_stop("closed", slot.site_and_day) and arrived and not arrived[-1].says:
            return True
        if visit.status == "deleted":
            return not self._was_last_booked(visit) or bool(self._line_on(slot, visit.patient))
        is_in_doubt = None in self.clinic.knowledge.visits[self.id].possible(*self.span)
        is_in_doubt |= self._is_listed_as_disputed()
        if self._line_on(slot, None if is_in_doubt else visit.patient):
            return self._is_expected(visit.patient) or is_in_doubt
        if self.clinic.knowledge.must_stop(("closed", slot.site_and_day), self.span[0]):
            return False
        # Without a receipt, it only happens to have arrived.
        proven = [
            x for x in arrived if self.clinic.receipts.status_of(x.call) and self._may_be_theirs(x)
        ]
        if self.clinic.may_have_answered(self.id, "confirm", "rebook"):
            proven = arrived
        is_true = proven and arrived[-1].says == proven[-1].says == slot
        return bool(is_true) and not self._lacks_prep(visit, arrived)

    def _is_listed_as_disputed(self) -> bool:
        lines = (line for lines in self.desk.lists.values() for line in lines)
        return any((x.appointment, x.reason) == (self.id, "sources-disagree") for x in lines)

    def _was_reminded_all_the_same(self, cancelled: Visit) -> bool:
        """After the cancellation had arrived, as may happen if that looked older than it was."""
        statements = self.clinic.knowledge.visits[self.id]
        for line in self._arrived(cancelled.patient)[-1:]:
            truths = statements.possible(line.call.left_at - AMPLE_S, self.span[1], by_truth=True)
            is_standing = statements.certain(*self.span) == cancelled
            return bool(line.says) and not is_standing and set(truths) == {cancelled}
        return False

    def _is_expected(self, number: int) -> bool:
        """They will come at the time that they last read, so that day's list must have them."""
        arrived = self._arrived(number)
        believed = arrived[-1].says if arrived else None
        if (
            not believed
            or believed.start_at <= self.desk.ended_at
            or self._may_stop("patient", number)
        ):
            return True
        return self._line_on(believed, number) is not None

    def _has_proof(self, visit: Visit) -> bool:
        """A receipt shows that the last thing that anybody tried to tell them was the truth."""
        clinic, theirs = self.clinic, [x for x in self.lines if x.patient == visit.patient]
        if self._may_be_off(visit) or self._may_stop("patient", visit.patient):
            return False
        wrong = [n for n, line in enumerate(theirs) if line.says != visit.slot]
        proven = [x for x in theirs[max(wrong, default=-1) + 1 :] if self._has_receipt(x)]
        proven = [x for x in proven if not may_be_news_of_booking(clinic, x)]
        has_prep = not clinic.settings.has_prep or any(x.template == "prep" for x in proven)
        is_prep_ahead = self.desk.ended_at < self._day_begins_at(visit.slot, -1) + 6 * 3600
        return bool(proven) and (has_prep or is_prep_ahead) and not crashes_in(clinic, self.id)

    def _is_real(self, visit: Visit, line: CallLine) -> bool:
        """Whether its reason and its phone are borne out."""
        clinic, knowledge, number = self.clinic, self.clinic.knowledge, visit.patient
        phones = knowledge.phones[number].possible(*self.span)
        ever = {s.value for s in knowledge.phones[number].all}
        if None in phones:
            return True
        calls = [x.call for x in self.lines if x.patient == number]
        events = [e for r in clinic.reminders_of(f"appointment/{self.id}") for e in r.history]
        states, causes = {e.state for e in events}, {e.reason.rpartition(":")[2] for e in events}
        refusals = [("texts", number), *product(("phone", "calls"), ever)]
        is_barred = knowledge.must_stop(("texts", number), self.span[0]) or all(
            knowledge.must_stop(("phone", phone), self.span[0]) for phone in phones
        )
        has_changed = len(ever) > 1 or any(x.says != visit.slot for x in self.lines)
        has_crashed = bool(crashes_in(clinic, self.id)) or self._is_busy()
        was_unreadable = not all(each.value for each in knowledge.visits[self.id].all)
        closure = ("closed", visit.slot.site_and_day)
        is_closing = self._may_stop(*closure) and not knowledge.must_stop(closure, self.span[0])
        holders = {each.value.patient for each in knowledge.visits[self.id].all if each.value}
        is_handed_on = self._may_stop(*closure) and len(holders) > 1  # its notice went to another
        kept_since = self.span[1] - clinic.settings.retention_days * DAY_S
        is_forgotten = any(x.slot.start_at < kept_since for x in self.lines)
        lost = (m for vendor in clinic.cloud.vendors.values() for m in vendor.never_arrived)
        evidence = {
            "not-yet": clinic.patients[number].email or not is_barred,  # it promises a message
            "opted-out": any(self._may_stop(*each) for each in refusals),
            "rebook": clinic.may_have_answered(self.id, "rebook"),
            "unread-reply": any(clinic.replying.may_be_held(x, *self.span) for x in ever),
            "wrong-number": any(self._may_stop("wrong", phone) for phone in ever),
            "landline": clinic.landline in ever,
            "no-address": None in ever or self._came_before_its_patient(number),
            "undelivered": DeliveryStatus.UNDELIVERED in map(clinic.receipts.status_of, calls),
            "failed": clinic.settings.limits
            or "call-limit" in causes
            or any(c.result.outcome is not Outcome.ACCEPTED for c in calls)
            or (was_unreadable and "failed" in states),  # its template lacked a cell
            "expired": "expired" in states
            or "too-late-to-call" in causes
            or any(clinic.replying.may_be_held(x, 0, self.span[1]) for x in ever)
            or (was_unreadable and visit.slot.start_at < self.span[1])  # it was read too late
            or self._starts_by_end_of_quiet_hours(visit),
            "unknown": calls or has_crashed or any(is_about(each, self.id) for each in lost),
            "outdated": has_changed or has_crashed or self._may_be_off(visit),
            "missed-step": clinic.settings.has_prep or self._first_lacked_its_site(),
            "left-export": visit.status == "deleted",
            "row-rejected": visit.status == "deleted" or self._may_have_refused_a_patch(),
            "deceased": self._may_stop("patient", number),
            "not-planned": len(clinic.early_steps) > 1
            or visit.slot.start_at < self.span[1]
            or is_closing
            or is_handed_on
            or is_forgotten,
        }
        is_known = any(
            each.confirmed_at < self.span[0] for each in knowledge.phones[number].all if each.value
        )
        may_lack_phone = not line.phone and (line.reason == "deceased" or not is_known)
        return bool(evidence.get(line.reason)) and (line.phone in phones or may_lack_phone)

    def _first_lacked_its_site(self) -> bool:
        """Then a step could not be written, and no later one makes up for that."""
        return any("site" in each.omits for each in self.clinic.knowledge.visits[self.id].all[:1])

    def _may_have_refused_a_patch(self) -> bool:
        """It came with no readable record to build on, and nothing later has replaced it."""
        said = self.clinic.knowledge.visits[self.id]
        patches = (each for each in said.standing(*self.span) if each and each.omits)
        return any(None in said.possible(each.sent_at, each.sent_at) for each in patches)

    def _came_before_its_patient(self, number: int) -> bool:
        """As a FHIR Appointment may, so that a message about it had nowhere to go."""
        knowledge = self.clinic.knowledge
        first_at = min(each.confirmed_at for each in knowledge.visits[self.id].all)
        return all(each.confirmed_at > first_at for each in knowledge.phones[number].all)

    def _is_busy(self) -> bool:
        """A send was claimed just as the desk looked, or in a part of its history that was cut."""
        own = [r.history for r in self.clinic.reminders_of(f"appointment/{self.id}")]
        claims = [(e, e) for history in own for e in history if e.state == "sending"]
        cuts = [(history[0], history[1]) for history in own if len(history) == HISTORY_LIMIT]
        since, until = self.span
        return any(epoch(a.at) <= until and since <= epoch(b.at) for a, b in claims + cuts)

    def _lacks_prep(self, visit: Visit, arrived: list[Heard]) -> bool:
        is_too_late = self._day_begins_at(visit.slot, 0) < self.span[0]
        day = visit.slot.wall.date()
        had = any(x.template == "prep" and x.slot.wall.date() == day for x in arrived)
        return self.clinic.settings.has_prep and is_too_late and not had

    def _was_last_booked(self, visit: Visit) -> bool:
        """Before it was deleted, and with no doubt about it."""
        statements, others = self.clinic.knowledge.visits[self.id], VisitStatements()
        others.all = [each for each in statements.all if each.value != visit]
        return others.certain(*self.span) == replace(visit, status="booked")

    def _may_be_cancelled_by_another_id(self, visit: Visit) -> bool:
        """A cancellation under another id, with this patient and time."""
        return any(
            (each.status, each.patient, each.slot.start_at)
            == ("cancelled", visit.patient, visit.slot.start_at)
            for said in self._versions_by_id().values()
            for each in said
            if each.id != visit.id
        )

    def _may_have_twin(self) -> bool:
        """Another visit of theirs, at a time that this one has had, may be the same one."""
        said = self._versions_by_id()
        own = {(each.patient, each.slot) for each in said.pop(self.id)}
        return any((each.patient, each.slot) in own for others in said.values() for each in others)

    def _versions_by_id(self) -> dict[str, list[Visit]]:
        """All that any input has said of each visit."""
        return {
            id: [s.value for s in each.all if s.value]
            for id, each in self.clinic.knowledge.visits.items()
        }

    def _arrived(self, number: int) -> list[Heard]:
        return [
            x for x in self.lines if x.patient == number and self.clinic.receipts.arrived(x.call)
        ]

    def _may_be_theirs(self, line: Heard) -> bool:
        phones = self.clinic.knowledge.phones[line.patient].possible(*self.span, by_truth=True)
        message = line.call.message
        is_disowned = self.clinic.knowledge.must_stop(("wrong", message.to), self.span[0])
        is_theirs = None in phones or (message.to in phones and not is_disowned)
        return message.channel not in _BY_PHONE or is_theirs

    def _has_receipt(self, line: Heard) -> bool:
        clinic, message = self.clinic, line.call.message
        phone = clinic.knowledge.phones[line.patient].certain(*self.span)
        is_delivered = clinic.receipts.status_of(line.call) is DeliveryStatus.DELIVERED
        is_heard = clinic.receipts.heard_at.get(message.claim, math.inf) < self.desk.began_at
        is_orphaned = clinic.erased and len(message.content.text.splitlines()) > 1
        is_theirs = message.to == phone and not self._may_stop("wrong", phone)
        is_theirs |= message.channel not in _BY_PHONE
        return is_delivered and is_heard and is_theirs and not is_orphaned

    def _line_on(self, slot: TimeAndSite, number: int | None) -> CallLine | None:
        """With no number, whoever's it is."""
        lines = (x for x in self.desk.lists.get(slot.wall.date(), ()) if x.appointment == self.id)
        return next((x for x in lines if number is None or x.recipient[2:] == str(number)), None)

    def _may_be_off(self, visit: Visit) -> bool:
        stops = ("visit", self.id), ("closed", visit.slot.site_and_day)
        return visit.status != "booked" or any(self._may_stop(*each) for each in stops)

    def _may_stop(self, kind: str, subject: object) -> bool:
        return self.clinic.knowledge.may_stop((kind, subject), self.desk.ended_at)

    def _day_begins_at(self, slot: TimeAndSite, days_on: int) -> float:
        day = slot.wall.date() + timedelta(days_on)
        return datetime.combine(day, time(), ZONES[slot.site]).timestamp()
