"""The sixth promise: each patient was last told the truth or is on the call list, not both."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from duebell.domain.provider import DeliveryStatus
from duebell.operations.call_list import CallLine
from duebell_tools.simulator.clinic.messages import AMPLE_S, Heard, crashes_in
from duebell_tools.simulator.clinic.model import DeskRound, ModelClinic
from duebell_tools.simulator.clinic.truth import ZONES, TimeAndSite, Visit


def check_told_or_listed(clinic: ModelClinic, heard: list[Heard]) -> Iterator[str]:
    for desk in clinic.rounds:
        for id in clinic.visits:
            statements = clinic.knowledge.visits[id]
            holders = {each.value.patient for each in statements.all if each.value}
            is_known = any(each.confirmed_at < desk.began_at - AMPLE_S for each in statements.all)
            if is_known and not holders & clinic.erased:
                lines = [x for x in heard if x.visit == id and x.call.arrived_at <= desk.ended_at]
                yield from (
                    f"told or listed: {id} {x}" for x in _Case(clinic, desk, id, lines).faults()
                )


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
        versions = [visit for visit in statements.possible(*self.span) if visit]
        if not any(self._is_told_or_listed(visit) for visit in versions):
            yield f"at {versions[-1].slot.wall} was neither told nor listed"
        if (visit := statements.certain(*self.span)) and (line := self._line_for(visit.slot)):
            if self._has_proof(visit):
                yield f"was told the truth, and is listed as {line.reason}"
            elif not self._is_real_reason(visit, line):
                yield f"is listed as {line.reason}, which is not so"

    def _is_told_or_listed(self, visit: Visit) -> bool:
        clinic, slot = self.clinic, visit.slot
        is_over = slot.start_at <= self.desk.ended_at
        if is_over or visit.status == "deleted" or self._may_stop("patient", visit.patient):
            return True
        arrived = [x for x in self._theirs(visit) if clinic.receipts.arrived(x.call)]
        last = arrived[-1] if arrived else None
        if visit.status == "cancelled" or self._may_stop("visit", self.id):
            is_misled = last and last.says and last.slot.start_at > self.desk.ended_at
            return not (is_misled and clinic.settings.has_on_cancelled) or self._is_listed_at_all()
        if self._may_stop("closed", slot.site_and_day) and last and not last.says:
            return True
        if self._line_for(slot):
            # They would come at the time that they were told, so that day's list needs them too.
            believed = last.says if last else None
            is_ahead = (
                believed and believed.start_at > self.desk.ended_at and self._is_their_last(last)
            )
            return not (believed and is_ahead) or self._line_for(believed) is not None
        if clinic.knowledge.must_stop(("closed", slot.site_and_day), self.span[0]):
            return False
        # Without a receipt, it only happens to have arrived.
        proven = (x for x in reversed(arrived) if clinic.receipts.status_of(x.call))
        reached = (x for x in proven if self._may_be_their_address(visit, x))
        true = next(reached, None)
        return bool(last and true and last.says == true.says == slot) and not self._lacks_prep(
            visit, arrived
        )

    def _has_proof(self, visit: Visit) -> bool:
        """A receipt shows that the last thing that anybody tried to tell them was the truth."""
        clinic, theirs = self.clinic, self._theirs(visit)
        stops = ("patient", visit.patient), ("visit", self.id), ("closed", visit.slot.site_and_day)
        if visit.status != "booked" or any(self._may_stop(*each) for each in stops):
            return False
        wrong = [n for n, line in enumerate(theirs) if line.says != visit.slot]
        proven = [x for x in theirs[max(wrong, default=-1) + 1 :] if self._has_receipt(visit, x)]
        has_prep = not clinic.settings.has_prep or any(x.template == "prep" for x in proven)
        is_prep_ahead = self.desk.ended_at < self._day_begins_at(visit.slot, -1) + 6 * 3600
        return bool(proven) and (has_prep or is_prep_ahead) and not crashes_in(clinic, self.id)

    def _is_real_reason(self, visit: Visit, line: CallLine) -> bool:
        clinic, number = self.clinic, visit.patient
        phones = clinic.knowledge.phones[number].possible(*self.span)
        refusals = [("texts", number), *(("phone", phone) for phone in phones)]
        if None in phones:
            return True
        match line.reason:
            case "opted-out":
                return (
                    any(self._may_stop(*each) for each in refusals) or len(self._phones(number)) > 1
                )
            case "landline":
                return clinic.landline in self._phones(number)
            case "outdated":
                has_changed = (
                    any(x.says != visit.slot for x in self.lines) or len(self._phones(number)) > 1
                )
                return bool(has_changed or crashes_in(clinic, self.id) or self._may_be_off(visit))
            case "not-yet":  # promise no text that cannot go
                is_barred = clinic.knowledge.must_stop(("texts", number), self.span[0]) or all(
                    clinic.knowledge.must_stop(("phone", phone), self.span[0]) for phone in phones
                )
                return bool(clinic.patients[number].email) or not is_barred
            case "row-rejected" | "left-export":
                return visit.status == "deleted"
        return line.phone in (*phones, "")

    def _lacks_prep(self, visit: Visit, arrived: list[Heard]) -> bool:
        is_too_late = self._day_begins_at(visit.slot, 0) < self.span[0]
        day = visit.slot.wall.date()
        had = any(x.template == "prep" and x.slot.wall.date() == day for x in arrived)
        return self.clinic.settings.has_prep and is_too_late and not had

    def _theirs(self, visit: Visit) -> list[Heard]:
        return [line for line in self.lines if line.patient == visit.patient]

    def _is_their_last(self, line: Heard | None) -> bool:
        """Of all that may have arrived."""
        return line is self.lines[-1] and not crashes_in(self.clinic, self.id)

    def _may_be_their_address(self, visit: Visit, line: Heard) -> bool:
        phones = self.clinic.knowledge.phones[visit.patient].possible(*self.span)
        return (
            line.call.message.channel == "email" or None in phones or line.call.message.to in phones
        )

    def _has_receipt(self, visit: Visit, line: Heard) -> bool:
        clinic, message = self.clinic, line.call.message
        phone = clinic.knowledge.phones[visit.patient].certain(*self.span)
        is_delivered = clinic.receipts.status_of(line.call) is DeliveryStatus.DELIVERED
        is_heard = clinic.receipts.heard_at.get(message.claim, math.inf) < self.desk.began_at
        is_orphaned = clinic.erased and len(message.content.text.splitlines()) > 1
        return (
            is_delivered
            and is_heard
            and not is_orphaned
            and (message.channel == "email" or message.to == phone)
        )

    def _line_for(self, slot: TimeAndSite) -> CallLine | None:
        return self.desk.lists.get(slot.wall.date(), {}).get(self.id)

    def _is_listed_at_all(self) -> bool:
        """A cancellation may come with a time that duebell never took."""
        return any(self.id in each for each in self.desk.lists.values())

    def _may_be_off(self, visit: Visit) -> bool:
        is_stopped = self._may_stop("visit", self.id) or self._may_stop(
            "closed", visit.slot.site_and_day
        )
        return visit.status != "booked" or is_stopped

    def _may_stop(self, kind: str, subject: object) -> bool:
        return self.clinic.knowledge.may_stop((kind, subject), self.desk.ended_at)

    def _phones(self, number: int) -> set[str | None]:
        return {each.value for each in self.clinic.knowledge.phones[number].all}

    def _day_begins_at(self, slot: TimeAndSite, days_on: int) -> float:
        return datetime.combine(
            slot.wall.date() + timedelta(days_on), time(), ZONES[slot.site]
        ).timestamp()
