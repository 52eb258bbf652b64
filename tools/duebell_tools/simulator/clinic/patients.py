"""Patients answer their texts: late, twice, from shared phones, and in their own words."""

import math
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Literal

from duebell.domain.providers.provider import InboundText
from duebell_tools.simulator.clinic.lines import Heard, lines_in
from duebell_tools.simulator.clinic.truth import CANARY, Knowledge
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import ProviderCall
from duebell_tools.simulator.receipts import Receipts

Intent = Literal["confirm", "rebook", "words", "stop", "wrong-number", "hint", "take-back"]

HINTS = ("He passed away last week", "We are not patients there anymore", "Nie piszcie do mnie")

_WEIGHTS: dict[Intent, float] = {
    "confirm": 6,
    "rebook": 2,
    "words": 3,
    "stop": 0.5,
    "wrong-number": 0.2,
    "hint": 0.7,  # an opt-out that does not say so
}
_WORDINGS = {
    "confirm": ("C", "c.", "Yes!", "Sí", "Confirmed, thanks"),
    "rebook": ("R", "2", "reschedule please"),
    "words": ("Do I stop my pills first?", "I have to cancel", "Tengo el azúcar alto"),
    "stop": ("Quit texting me", "stop pls", "No quiero más mensajes", "Cancel"),
    "wrong-number": ("wrong number sorry", "Tiene el número equivocado"),
    "hint": HINTS,
    "take-back": ("Sorry, I can't make it after all", "Ya no puedo ir"),
}
_IN_TIME_S = 900  # nobody confirms a visit that is about to begin
_READ_TOGETHER_S = 3000
_CLOCKS_S = 3


@dataclass
class Written:
    """A text from a patient, and what they meant by it."""

    text: InboundText
    intent: Intent
    about: list[Heard]  # the text that it answers. Its first line is the writer's
    sent_at: float
    heard_at: float = math.inf
    handled_at: float = math.inf

    @property
    def is_in_own_words(self) -> bool:
        return self.intent in ("words", "hint", "take-back")

    def is_about(self, visit: str) -> bool:
        return any(line.visit == visit for line in self.about)


class Patients:
    def __init__(
        self, cloud: Cloud, random: Random, knowledge: Knowledge, receipts: Receipts
    ) -> None:
        self._cloud, self._random = cloud, random
        self._knowledge, self._receipts = knowledge, receipts
        self.share = random.choice([0, 0.3, 0.8])
        self._inboxes: dict[str, list[Heard]] = {}  # by phone
        self.written: list[Written] = []
        self.about_to_answer: list[Heard] = []

    def read(self, call: ProviderCall) -> None:
        random, lines = self._random, list(lines_in(call))
        if lines and self._receipts.arrived(call):
            self._inboxes.setdefault(call.message.to, []).extend(lines)
            self._note_crossings(lines)
            if random.random() < self.share:
                at = self._cloud.now + 30 + random.choice([60, 3600, 20 * 3600]) * random.random()
                self.about_to_answer.append(line := random.choice(lines))
                self._cloud.kernel.spawn(partial(self._answer, line), at)

    def stop_writing(self) -> None:
        self.share = 0

    def may_be_held(self, phone: str | None, since: float, until: float) -> bool:
        """Whether the phone had a reply in the patient's own words that nobody had handled."""
        own = (each for each in self.written if each.text.phone == phone and each.is_in_own_words)
        return any(each.sent_at <= until and since < each.handled_at for each in own)

    def _note_crossings(self, lines: list[Heard]) -> None:
        """A C that is still on its way is on the same screen as the patient's newest text."""
        call = lines[0].call
        for each in self.written:
            is_crossed = each.intent == "confirm" and each.heard_at > call.left_at - _CLOCKS_S
            if is_crossed and each.text.phone == call.message.to:
                each.about = [
                    *each.about,
                    *(x for x in lines if x.patient == each.about[0].patient),
                ]

    def _answer(self, line: Heard) -> None:
        """They go by the last that they have read about that visit."""
        random, inbox = self._random, self._inboxes[line.call.message.to]
        self.about_to_answer.remove(line)
        own = [x for x in inbox if (x.visit, x.patient) == (line.visit, line.patient)][-1]
        (intent,) = random.choices([*_WEIGHTS], [*_WEIGHTS.values()])
        if intent in ("confirm", "rebook") and not own.says:
            intent = "words"
        if intent == "confirm" and self._has_overtaken(inbox[-1], own):
            own = inbox[-1]
        about, read = [own, *(x for x in inbox if x.call is own.call and x is not own)], len(inbox)
        for _ in range(random.choice([1, 1, 1, 2])):
            is_answered = any(each.about[0].call is own.call for each in self.written)
            is_old = is_answered and inbox[-1].call is not own.call
            if self._may_write_about(own) and not is_old and len(inbox) == read:
                self._write(intent, about)
                self._cloud.kernel.sleep(20 * random.random())
        if intent == "confirm" and random.random() < 0.25:
            self._cloud.kernel.sleep(random.choice([60, 12 * 3600]) * random.random())
            if self._may_write_about(own):
                self._write("take-back", about)

    def _has_overtaken(self, latest: Heard, own: Heard) -> bool:
        """Nobody writes a bare C to an old text when a newer one about another visit is theirs."""
        is_newer = latest.call.left_at > own.call.left_at + _READ_TOGETHER_S
        is_ahead = latest.says is not None and latest.slot.start_at > self._cloud.now
        return latest.patient == own.patient and is_newer and is_ahead

    def _may_write_about(self, line: Heard) -> bool:
        return bool(self.share) and line.slot.start_at > self._cloud.now + _IN_TIME_S

    def _write(self, intent: Intent, about: list[Heard]) -> None:
        cloud, random, phone = self._cloud, self._random, about[0].call.message.to
        id, words = f"reply-{len(self.written)}.", random.choice(_WORDINGS[intent])
        words += f" {CANARY} {id}" * (intent == "words")
        # With Advanced Opt-Out, Twilio takes a yes for a START.
        text = InboundText(id, phone, words, "START" if words == "Yes!" else "")
        self.written.append(written := Written(text, intent, about, cloud.now))
        subjects = {"stop": ["phone"], "wrong-number": ["phone", "wrong"]}.get(intent, [])
        said = [self._knowledge.stops[s, phone].say(True, cloud.now) for s in subjects]
        if intent == "hint":  # It is an opt-out for certain only once the desk has read it.
            self._knowledge.stops["phone", phone].say(True, cloud.now)
        if random.random() < 0.3:
            again_at = cloud.now + random.choice([0.01, 3600]) * random.random()
            cloud.kernel.spawn(partial(cloud.tell_until_heard, text), again_at)
        cloud.tell_until_heard(text)
        written.heard_at = cloud.now
        for statement in said:
            statement.confirmed_at = cloud.now
