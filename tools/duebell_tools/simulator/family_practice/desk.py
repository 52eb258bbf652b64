"""The front desk reads its call lists, looks visits up, and makes some of the calls."""

from contextlib import suppress
from random import Random
from typing import NamedTuple

from duebell.desk.told_lines import ToldLine
from duebell.domain.schedule.source import CallOutcome
from duebell.operation import Refusal, pages
from duebell.operations.call_list import CallLine, NotReached
from duebell.operations.calls import Called
from duebell.operations.lookup import Told
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.family_practice.truth import Records, Visit


class DeskRound(NamedTuple):
    """What the desk read at one sitting, during which no record changed."""

    began_at: float
    ended_at: float
    records: Records
    listed: dict[str, CallLine]  # by visit, from the list of its own day

    @property
    def coming(self) -> list[Visit]:
        return [visit for visit in self.records.visits.values() if visit.is_coming(self.ended_at)]


class Conversation(NamedTuple):
    """Staff spoke to the patient, and said all that was then true of the visit."""

    at: float
    visit: Visit


class FrontDesk:
    def __init__(self, cloud: Cloud, random: Random) -> None:
        self._cloud, self._random = cloud, random
        self._call_share = random.choice([0, 0.3])
        self.rounds: list[DeskRound] = []
        self.calls: list[Conversation] = []
        self.lookups: dict[str, list[ToldLine]] = {}  # by visit

    def work(self, records: Records) -> None:
        cloud, began_at = self._cloud, self._cloud.now
        days = {v.id: f"{v.wall.date()}" for v in records.visits.values() if v.is_coming(began_at)}
        lines = (line for day in sorted({*days.values()}) for line in self._call_list(day))
        listed = {
            line.appointment: line for line in lines if days.get(line.appointment) == line.day
        }
        self.rounds.append(DeskRound(began_at, cloud.now, records, listed))
        for id, line in listed.items():
            if self._random.random() < self._call_share:
                outcome: CallOutcome = "told" if self._random.random() < 0.7 else "no-answer"
                if outcome == "told":
                    self.calls.append(Conversation(cloud.now, records.visits[id]))
                with suppress(Refusal):
                    cloud.insist(Called(appointment=id, outcome=outcome, seen=line.seen))

    def look_up(self, id: str) -> None:
        self.lookups[id] = self._cloud.insist(Told(appointment=id)).reminders

    def _call_list(self, day: str) -> list[CallLine]:
        found = pages(self._cloud.insist, lambda after: NotReached(day=day, after=after))
        return [line for page in found for line in page.appointments]
