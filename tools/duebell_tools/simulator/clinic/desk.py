"""The front desk reads its lists, makes some of the calls, and handles some of the replies."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from random import Random
from typing import NamedTuple, cast

from duebell.desk.reply_lines import ReplyLine
from duebell.domain.providers.provider import Content, DeliveryStatus, OutboundMessage
from duebell.domain.schedule.source import CallOutcome
from duebell.operation import NotFound, Refusal, pages
from duebell.operations.call_list import CallLine, NotReached
from duebell.operations.calls import Called, CalledView
from duebell.operations.reminders import Show, SourceView
from duebell.operations.replies import HandleReply, Replies
from duebell_tools.simulator.clinic.lines import Heard, lines_in
from duebell_tools.simulator.clinic.patients import HINTS, Patients, Written
from duebell_tools.simulator.clinic.phones import Phones
from duebell_tools.simulator.clinic.truth import ZONES, Knowledge
from duebell_tools.simulator.cloud import Cloud, NoAnswer
from duebell_tools.simulator.invocation import Invocation
from duebell_tools.simulator.provider import ACCEPTED, ProviderCall
from duebell_tools.simulator.receipts import Receipts

_CLOCKS_S = 2
_OUTCOMES: dict[CallOutcome, int] = {"told": 3, "confirmed": 3, "left-message": 2, "no-answer": 3}
_SLIP_SHARE = 0.1


class Rung(NamedTuple):
    visit: str
    patient: str  # their number, which a merge of charts keeps
    at: float
    outcome: CallOutcome


class DeskRound(NamedTuple):
    """What the front desk read at one sitting."""

    began_at: float
    ended_at: float
    lists: dict[date, list[CallLine]]  # of the coming days
    responses: dict[str, SourceView]  # the visits that have one
    replies: list[ReplyLine]


class FrontDesk:
    def __init__(
        self,
        cloud: Cloud,
        random: Random,
        knowledge: Knowledge,
        receipts: Receipts,
        patients: Patients,
        phones: Phones,
        *,
        makes_calls: bool,
    ) -> None:
        self._cloud, self._random, self._knowledge = cloud, random, knowledge
        self._receipts, self._patients, self._phones = receipts, patients, phones
        self._call_share = random.choice([0, 0.5]) * makes_calls
        self.is_working = True
        self.rounds: list[DeskRound] = []
        self.outcomes: list[Rung] = []
        self.calls: list[Heard] = []  # those in which anything was said
        self.confirmed: list[Heard] = []  # those of the calls
        self.lost_track_of: set[str] = set()  # visits whose call may or may not be on record
        self.handled: set[str] = set()  # replies

    def work(self) -> None:
        while True:
            self._cloud.kernel.sleep(self._random.uniform(1, 18) * 3600)
            self.rounds.append(read := self.read())
            for line in (line for lines in read.lists.values() for line in lines):
                can_read_out = line.can_confirm and line.location and line.recipient
                if self.is_working and can_read_out and self._random.random() < self._call_share:
                    self._call(line)
            for reply in read.replies:
                if self.is_working and reply.open and self._random.random() < 0.5:
                    self._handle(reply)

    def read(self) -> DeskRound:
        cloud, written = self._cloud, self._patients.written
        began_at, today = cloud.now, datetime.fromtimestamp(cloud.now, ZONES["west"]).date()
        days = (today + timedelta(n) for n in range(5))
        lists = {day: self._call_list(day) for day in days}
        may_have_responses = written or self.confirmed or self._phones.presses
        shown = self.look_up(self._knowledge.visits if may_have_responses else ())
        responses = {id: visit for id, visit in shown.items() if visit.response}
        replies = self._replies() if written else []
        return DeskRound(began_at, cloud.now, lists, responses, replies)

    def look_up(self, ids: Iterable[str]) -> dict[str, SourceView]:
        """The visits among these that duebell has."""
        found = {}
        for id in list(ids):
            with suppress(NotFound):
                if isinstance(shown := self._cloud.insist(Show(id=id)), SourceView):
                    found[id] = shown
        return found

    def original_of(self, reply: ReplyLine) -> Written | None:
        """None if that phone wrote the same words about two things at once."""
        came_at = datetime.fromisoformat(reply.at).timestamp()
        alike = [
            each
            for each in self._patients.written
            if (each.text.phone, each.text.text) == (reply.phone, reply.text)
            and each.sent_at - _CLOCKS_S <= came_at <= each.heard_at + _CLOCKS_S
        ]
        return (
            alike[0]
            if len({(x.about[0].call.message.claim, x.about[0].visit) for x in alike}) == 1
            else None
        )

    def _call_list(self, day: date) -> list[CallLine]:
        found = pages(self._cloud.insist, lambda after: NotReached(day=f"{day}", after=after))
        return [line for page in found for line in page.appointments]

    def _replies(self) -> list[ReplyLine]:
        found = pages(self._cloud.insist, lambda after: Replies(after=after))
        return [reply for page in found for reply in page.replies]

    def _call(self, line: CallLine) -> None:
        """They read out what the line says, to the patient or to a machine."""
        cloud, began_at = self._cloud, self._cloud.now
        if self._random.random() < _SLIP_SHARE:
            return self._slip(line)
        outcome = self._random.choices(list(_OUTCOMES), list(_OUTCOMES.values()))[0]
        cloud.kernel.sleep(_CLOCKS_S)
        if not self._record(Called(appointment=line.appointment, outcome=outcome, seen=line.seen)):
            return None
        self.outcomes.append(Rung(line.appointment, line.recipient[2:], cloud.now, outcome))
        return None if outcome == "no-answer" else self._read_out(line, began_at, outcome)

    def _slip(self, line: CallLine) -> None:
        """They press Told on the wrong line, and undo it. The patient has heard nothing."""
        done = self._record(Called(appointment=line.appointment, seen=line.seen))
        undo = Called(
            appointment=line.appointment,
            undo=True,
            seen=done.line.seen if done and done.line else "",
        )
        if done and not self._record(undo):
            self.lost_track_of.add(line.appointment)

    def _record(self, order: Called) -> CalledView | None:
        is_in_doubt = False
        while True:
            try:
                return self._cloud.dispatch(order)
            except NoAnswer:
                is_in_doubt = True
            except Refusal:
                self.lost_track_of |= {order.appointment} if is_in_doubt else set()
                return None

    def _read_out(self, line: CallLine, began_at: float, outcome: CallOutcome) -> None:
        cloud = self._cloud
        wall = line.start.rpartition(" ")[0].replace(" ", "T")
        words = f"call {line.appointment}/{line.recipient[2:]} {line.location} {wall} -"
        message = OutboundMessage(
            id="",
            claim=f"call-{len(self.calls)}",
            recipient=line.recipient,
            channel="call",
            template="call",
            deliver_by=cloud.now,
            content=Content(words),
        )
        nobody = cast(Invocation, None)
        (heard,) = lines_in(
            ProviderCall(message, began_at, cloud.now, cloud.now, ACCEPTED, True, nobody)
        )
        if outcome != "left-message":  # Nothing shows that anybody listened to that.
            self._receipts.statuses[message.claim] = DeliveryStatus.DELIVERED
            self._receipts.heard_at[message.claim] = cloud.now
        self.calls.append(heard)
        self.confirmed += [heard] * (outcome == "confirmed")

    def _handle(self, reply: ReplyLine) -> None:
        """Where it is not clear who wrote, they ring the phone and ask."""
        self.handled.add(reply.id)
        about, original = None, self.original_of(reply)
        # Words that were erased or lost may have been an opt-out.
        if reply.text in HINTS or (reply.holds_texts and not reply.text):
            return self._stop_texts(reply)
        if reply.ambiguous and original:
            meant = original.about[0]
            theirs = [
                each
                for each in reply.candidates
                if (each.appointment, each.recipient[2:]) == (meant.visit, str(meant.patient))
            ]
            # A visit that has moved is offered once for each time that they were told.
            wall = meant.slot.wall
            words = f"{wall:%b} {wall.day}, {wall:%-I:%M %p} at {meant.slot.site}"
            exact = [each for each in theirs if words in each.visit]
            about = next((each.choice for each in exact or theirs), None)
        with suppress(Refusal):
            handled = self._cloud.insist(HandleReply(id=reply.id, about=about))
            if original and not handled.reply.open:
                original.handled_at = self._cloud.now
        return None

    def _stop_texts(self, reply: ReplyLine) -> None:
        """A line that has lost its number may be that of any phone that wrote at its time."""
        came_at = datetime.fromisoformat(reply.at).timestamp()
        writers = (
            each.text.phone
            for each in self._patients.written
            if each.sent_at - _CLOCKS_S <= came_at <= each.heard_at + _CLOCKS_S
        )
        phones = [reply.phone] if reply.phone else sorted(set(writers))
        said = [self._knowledge.stops["phone", each].say(True, self._cloud.now) for each in phones]
        with suppress(Refusal):
            self._cloud.insist(HandleReply(id=reply.id, texts="stop"))
            if reply.phone:
                said[0].confirmed_at = self._cloud.now
