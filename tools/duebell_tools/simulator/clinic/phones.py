"""Patients' phones ring. People and machines pick up, press keys and hang up, or nobody does."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import NamedTuple

from duebell.domain.providers.calls import CallTurn, Listener, Script, Stage
from duebell.domain.providers.provider import Content, DeliveryStatus, Lookup, NotTaken, Receipt
from duebell_tools.simulator.automated_calls import ask, receipt_for, report_end
from duebell_tools.simulator.clinic.lines import Heard, lines_in
from duebell_tools.simulator.clinic.patients import Intent
from duebell_tools.simulator.clinic.statements import Statement
from duebell_tools.simulator.clinic.truth import CANARY, Knowledge
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import ProviderCall
from duebell_tools.simulator.receipts import Receipts

_LISTENERS: dict[Listener, int] = {"person": 6, "machine": 3, "unsure": 3, "nobody": 1}
_FAILURES = {"": 12, "busy": 3, "no-answer": 4, "failed": 1}
_INTENTS: dict[str, Intent] = {"1": "confirm", "2": "rebook"}
_HANG_UP = "hang up"
_DURING_MESSAGE = {"": 14, _HANG_UP: 3, "1": 1, "2": 0.5, "9": 0.3}
_AT_MENU = {"": 3, _HANG_UP: 3, "1": 5, "2": 2, "3": 1, "9": 1.5}
_HOOK_LIMIT_S = 15  # Twilio then drops the call.
_TALK_LIMIT_S = 150
_LIST_IS_COMPLETE_S = 2700


class Speech(NamedTuple):
    """The clinic's own message, as duebell handed it over at one turn."""

    words: str
    asked_at: float
    at: float


@dataclass
class Ring:
    """One automated call, as it went at the patient's end."""

    call: ProviderCall
    failure: str  # This is empty if something picked up.
    rang_at: float
    rang_until: float
    ended_at: float = math.inf
    reported_at: float = math.inf  # This is when duebell had the report of its end.
    speeches: list[Speech] = field(default_factory=list)

    @property
    def has_rung(self) -> bool:
        return self.failure != "failed"

    def saying(self, speech: Speech) -> ProviderCall:
        message = replace(self.call.message, content=Content(speech.words))
        return replace(self.call, message=message)


@dataclass
class KeyPress:
    intent: Intent
    about: list[Heard]
    at: float
    heard_at: float = math.inf

    def is_about(self, visit: str) -> bool:
        return any(line.visit == visit for line in self.about)


class Phones:
    """What was heard goes into `receipts`, so that the same checks judge calls and texts.

    There, a call is undelivered if none of its message was said, and delivered if it may count as
    having told them. It must count from `heard_at`. One that was heard in part has no status.
    """

    def __init__(
        self, cloud: Cloud, random: Random, knowledge: Knowledge, receipts: Receipts
    ) -> None:
        self._cloud, self._random = cloud, random
        self._knowledge, self._receipts = knowledge, receipts
        self.rings: dict[str, Ring] = {}  # by claim
        self.presses: list[KeyPress] = []
        self.presses_keys = True
        self.on_next_ring: list[Callable[[Heard], None]] = []

    def ring(self, call: ProviderCall) -> None:
        if call.delivered:
            random = self._random
            rang_at = self._cloud.now + random.choice([1, 30]) * random.random()
            ring = Ring(call, self._draw(_FAILURES), rang_at, rang_at + random.uniform(1, 45))
            self.rings[call.message.claim] = ring
            self._receipts.statuses[call.message.claim] = DeliveryStatus.UNDELIVERED
            self._cloud.kernel.spawn(partial(self._go_through, ring), ring.rang_until)
            if self.on_next_ring and (line := next(lines_in(call), None)):
                self._cloud.kernel.spawn(partial(self.on_next_ring.pop(), line))

    def as_heard(self, call: ProviderCall) -> ProviderCall:
        """With the words that were spoken, if any were."""
        ring = self.rings.get(call.message.claim)
        return ring.saying(ring.speeches[-1]) if ring and ring.speeches else call

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        if ring := self.rings.get(question.claim):
            return receipt_for(ring.call.message, ring.failure * (ring.ended_at < math.inf))
        return NotTaken() if self._cloud.now > question.called_at + _LIST_IS_COMPLETE_S else None

    def _go_through(self, ring: Ring) -> None:
        cloud, random = self._cloud, self._random
        if not ring.failure:
            self._talk(ring, *random.choices([*_LISTENERS], [*_LISTENERS.values()]))
        ring.ended_at = min(ring.ended_at, cloud.now)
        for _ in range(random.choices([0, 1, 2], [1, 7, 2])[0]):
            late_s = random.choice([1, 1, 1, 100, 3600]) * random.random()
            cloud.kernel.spawn(partial(self._report, ring), cloud.now + late_s)

    def _report(self, ring: Ring) -> None:
        if report_end(self._cloud, receipt_for(ring.call.message, ring.failure)):
            ring.reported_at = min(ring.reported_at, self._cloud.now)

    def _talk(self, ring: Ring, listener: Listener) -> None:
        """`listener` is what the provider's detection makes of whoever picked up."""
        cloud, claim, receipts = self._cloud, ring.call.message.claim, self._receipts
        has_fingers = listener == "person" or (listener == "unsure" and self._random.random() < 0.7)
        script, is_known = self._ask(ring, "answered", listener), listener in ("person", "machine")
        has_heard_all = False
        while script and script.next_stage and cloud.now < ring.rang_until + _TALK_LIMIT_S:
            is_message = any(CANARY in each for each in script.words)
            if has_fingers:
                key = self._draw(_DURING_MESSAGE if is_message else _AT_MENU)
            else:  # A machine's tape may run out.
                key = _HANG_UP * (self._random.random() < 0.15)
            cloud.kernel.sleep(self._random.uniform(2, 12))
            if key == _HANG_UP:
                return
            key *= self.presses_keys
            press = self._note_press(ring, key)
            stop = self._note_stop(ring) if key == "9" else None
            has_just_heard = is_message and not key
            has_heard_all |= has_just_heard
            must_count = press or (has_just_heard and is_known)
            if must_count or (has_heard_all and key):
                receipts.statuses[claim] = DeliveryStatus.DELIVERED
            is_known |= bool(key)
            if not (script := self._ask(ring, script.next_stage, script.listener, key)):
                return
            if must_count:
                receipts.heard_at.setdefault(claim, cloud.now)
            if press:
                press.heard_at = cloud.now
            if stop:
                stop.confirmed_at = cloud.now

    def _ask(self, ring: Ring, stage: Stage, listener: Listener, key: str = "") -> Script | None:
        """A request may be repeated. Without an answer in time, the call is dropped."""
        cloud, message = self._cloud, ring.call.message
        turn = CallTurn(message.id, message.claim, stage, listener, key, message.to)
        asked_at, script = cloud.now, ask(cloud, turn)
        if self._random.random() < (0.1 if script else 0.5):
            script = ask(cloud, turn)
        if cloud.now > asked_at + _HOOK_LIMIT_S:
            ring.ended_at = asked_at + _HOOK_LIMIT_S
            return None
        for words in (each for each in (script.words if script else ()) if CANARY in each):
            if not ring.speeches:
                del self._receipts.statuses[message.claim]
            ring.speeches.append(Speech(words, asked_at, cloud.now))
        return script

    def _note_press(self, ring: Ring, key: str) -> KeyPress | None:
        """A 1 or a 2 means something only after words about a coming visit."""
        lines, now = lines_in(self.as_heard(ring.call)), self._cloud.now
        about = [x for x in lines if x.says and x.slot.start_at > now and ring.speeches]
        if not (about and key in _INTENTS):
            return None
        self.presses.append(KeyPress(_INTENTS[key], about, now))
        return self.presses[-1]

    def _note_stop(self, ring: Ring) -> Statement[bool]:
        return self._knowledge.stops["calls", ring.call.message.to].say(True, self._cloud.now)

    def _draw(self, weights: Mapping[str, float]) -> str:
        return self._random.choices([*weights], [*weights.values()])[0]
