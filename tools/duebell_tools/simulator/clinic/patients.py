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

Intent = Literal["confirm", "rebook", "words", "stop", "wrong-number"]

_WEIGHTS: dict[Intent, float] = {
    "confirm": 6,
    "rebook": 2,
    "words": 3,
    "stop": 0.5,
    "wrong-number": 0.2,
}
_WORDINGS = {
    "confirm": ("C", "c.", "Yes!", "Sí", "Confirmed, thanks"),
    "rebook": ("R", "2", "reschedule please"),
    "words": ("Do I stop my pills first?", "I have to cancel", "Tengo el azúcar alto"),
    "stop": ("Quit texting me", "stop pls", "No quiero más mensajes", "Cancel"),
    "wrong-number": ("wrong number sorry", "Tiene el número equivocado"),
}
_IN_TIME_S = 900  # nobody confirms a visit that is about to begin


@dataclass
class Written:
    """A text from a patient, and what they meant by it."""

    text: InboundText
    intent: Intent
    about: list[Heard]  # the text that it answers. Its first line is the writer's
    sent_at: float
    heard_at: float = math.inf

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
            if random.random() < self.share:
                at = self._cloud.now + 30 + random.choice([60, 3600, 20 * 3600]) * random.random()
                self.about_to_answer.append(line := random.choice(lines))
                self._cloud.kernel.spawn(partial(self._answer, line), at)

    def stop_writing(self) -> None:
        self.share = 0

    def _answer(self, line: Heard) -> None:
        """They go by the last that they have read about that visit."""
        random, inbox = self._random, self._inboxes[line.call.message.to]
        self.about_to_answer.remove(line)
        own = [x for x in inbox if (x.visit, x.patient) == (line.visit, line.patient)][-1]
        about = [own, *(x for x in inbox if x.call is own.call and x is not own)]
        (intent,) = random.choices([*_WEIGHTS], [*_WEIGHTS.values()])
        if intent in ("confirm", "rebook") and not own.says:
            intent = "words"
        for _ in range(random.choice([1, 1, 1, 2])):
            is_answered = any(each.about[0].call is own.call for each in self.written)
            is_old = is_answered and inbox[-1].call is not own.call
            if self.share and not is_old and own.slot.start_at > self._cloud.now + _IN_TIME_S:
                self._write(intent, about)
                self._cloud.kernel.sleep(20 * random.random())

    def _write(self, intent: Intent, about: list[Heard]) -> None:
        cloud, random, phone = self._cloud, self._random, about[0].call.message.to
        id, words = f"reply-{len(self.written)}.", random.choice(_WORDINGS[intent])
        words += f" {CANARY} {id}" * (intent == "words")
        # With Advanced Opt-Out, Twilio takes a yes for a START.
        text = InboundText(id, phone, words, "START" if words == "Yes!" else "")
        self.written.append(written := Written(text, intent, about, cloud.now))
        subjects = {"stop": ["phone"], "wrong-number": ["phone", "wrong"]}.get(intent, [])
        said = [self._knowledge.stops[s, phone].say(True, cloud.now) for s in subjects]
        if random.random() < 0.3:
            again_at = cloud.now + random.choice([0.01, 3600]) * random.random()
            cloud.kernel.spawn(partial(cloud.tell_until_heard, text), again_at)
        cloud.tell_until_heard(text)
        written.heard_at = cloud.now
        for statement in said:
            statement.confirmed_at = cloud.now
