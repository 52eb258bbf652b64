"""An automated call: what its provider reports at each turn, and what duebell says next."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from duebell.domain.record import Record

MAX_QUEUE_S = 30  # A call that the provider would hold for longer is cancelled, and made again.
RING_S = 45
TALK_S = 240
# No call starts this close to its deadline or to quiet hours, so that none rings after them.
CALL_MARGIN_S = 300
SHORTEST_CALL_S = 20

CONFIRM_KEY, REBOOK_KEY, STOP_KEY = "1", "2", "9"

# These are the codes of a call's receipts.
HEARD, VOICEMAIL = "heard", "voicemail"
BUSY, NO_ANSWER = "busy", "no-answer"
NOT_LEFT = "not-left"  # Something answered, with which the message could not be left.
OUTDATED = "outdated"  # By the time of the answer, the message was no longer true or wanted.
UNANSWERED = (BUSY, NO_ANSWER, NOT_LEFT, OUTDATED)

# A fax takes no message, and counts as nobody.
Listener = Literal["person", "machine", "unsure", "nobody"]
# A call is answered, and then has a stage for each thing that has just been said.
Stage = Literal["answered", "private", "message", "menu", "ended"]


@dataclass(frozen=True)
class CallTurn:
    """The provider asks what to say next, or says that the call is over."""

    id: str
    claim: str
    stage: Stage
    listener: Listener = "unsure"
    key: str = ""  # This was pressed during the stage.
    phone: str = field(default="", repr=False)


@dataclass(frozen=True)
class Script:
    """Without a next stage, the call ends once the words are said."""

    words: tuple[str, ...] = field(default=(), repr=False)
    locale: str = ""
    next_stage: Stage | None = None
    listener: Listener = "unsure"
    wait_s: int = 0  # for a key, after the words


@dataclass(frozen=True, kw_only=True)
class CallsInProgress(Record):
    """The calls of the channel `id`. One whose end is never reported counts for its longest."""

    KIND = "calls"

    ends_by: dict[str, float] = field(default_factory=dict)  # by claim

    def at(self, now: float) -> dict[str, float]:
        return {claim: at for claim, at in self.ends_by.items() if at > now}

    def plus(self, claim: str, now: float, limit: int) -> Self:
        if claim in self.ends_by or len(current := self.at(now)) >= limit:
            return self
        return replace(self, ends_by=current | {claim: now + 2 * MAX_QUEUE_S + RING_S + TALK_S})

    def minus(self, claim: str) -> Self:
        others = {each: at for each, at in self.ends_by.items() if each != claim}
        return replace(self, ends_by=others) if claim in self.ends_by else self
