"""Talks a call through, a turn at a time.

The provider is handed no words until somebody answers. So a message is checked once more just
before it is spoken, and a confidential one can be kept from a machine.
"""

from dataclasses import dataclass
from functools import cached_property

from duebell.config.confidential import is_confidential
from duebell.content.prompts import Prompts, prompts_in
from duebell.content.templates import template_for
from duebell.domain.channels import CALL_CHANNEL
from duebell.domain.patients.consent import NO_CALLS
from duebell.domain.providers.calls import (
    CONFIRM_KEY,
    HEARD,
    NOT_LEFT,
    OUTDATED,
    REBOOK_KEY,
    STOP_KEY,
    VOICEMAIL,
    CallTurn,
    Listener,
    Script,
    Stage,
)
from duebell.domain.providers.provider import DeliveryStatus, Receipt
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Answer
from duebell.inbound.receipts import apply_events
from duebell.inbound.responses import answer_message
from duebell.ports import Dependencies
from duebell.privacy.consent import address_key, block
from duebell.queries import read_recipient, source_of, with_edits
from duebell.sending.calls.lines import Lines
from duebell.sending.eligibility import Eligible, check_wanted
from duebell.sending.message import Draft, draft_of

_ANSWERS: dict[str, Answer] = {CONFIRM_KEY: "confirmed", REBOOK_KEY: "rebook"}
# The message is followed by hardly a pause, since its end is what shows that it was heard.
_WAIT_S: dict[Stage | None, int] = {"private": 10, "message": 1, "menu": 10}


def take_turn(deps: Dependencies, turn: CallTurn) -> Script:
    """It is safe to repeat, as a provider may."""
    if turn.stage == "ended":
        Lines(deps).free(turn.claim)
        return Script()
    if turn.key == STOP_KEY:  # This is first, and holds even if the reminder has been erased.
        block(deps, address_key(deps, CALL_CHANNEL, turn.phone), NO_CALLS)
    leader = deps.store.get(Reminder, turn.id)
    notice = next((n for n in leader.notices if n.claim == turn.claim), None) if leader else None
    return _Call(with_edits(deps), turn, leader, notice).next() if leader and notice else Script()


@dataclass(frozen=True)
class _Call:
    deps: Dependencies
    turn: CallTurn
    leader: Reminder
    notice: Notice

    def next(self) -> Script:
        turn = self.turn
        if turn.key == STOP_KEY:
            return self._say(self._prompts.stopped)
        if turn.stage == "answered":
            return self._greet()
        if turn.stage == "private":
            return self._play("person") if turn.key else self._hang_up(NOT_LEFT)
        if turn.key:
            return self._answer() if turn.key in _ANSWERS and self._asks else self._play("person")
        return self._after_message() if turn.stage == "message" else Script()

    def _greet(self) -> Script:
        listener = self.turn.listener
        sources = (source_of(self.deps.store, each) for each in self._reminders)
        is_private = any(is_confidential(self.deps.config, each) for each in sources)
        if listener == "nobody" or (is_private and listener == "machine"):
            return self._hang_up(NOT_LEFT)
        if is_private:  # Detection takes some machines for people, but no machine presses a key.
            return self._say(self._prompts.private, then="private")
        return self._play(listener)

    def _play(self, listener: Listener) -> Script:
        if self._draft:
            return self._say(self._draft.message.content.text, then="message", to=listener)
        if self.turn.stage in ("answered", "private"):  # They have heard none of it.
            self._report(DeliveryStatus.UNDELIVERED, OUTDATED)
        return Script() if listener == "machine" else self._say(self._prompts.sorry)

    def _after_message(self) -> Script:
        """If nobody can tell who was listening, only a key shows that the message was heard."""
        if self.turn.listener == "machine":
            self._report(DeliveryStatus.DELIVERED, VOICEMAIL)
            return Script()
        if self.turn.listener == "person":
            self._report(DeliveryStatus.DELIVERED, HEARD)
        return self._say(self._prompts.menu if self._asks else self._prompts.stop_menu, then="menu")

    def _answer(self) -> Script:
        answer = _ANSWERS[self.turn.key]
        self._report(DeliveryStatus.DELIVERED, HEARD)
        if not answer_message(self.deps, self._reminders, self.turn.claim, answer):
            return self._say(self._prompts.sorry)
        thanks = self._prompts.confirmed if answer == "confirmed" else self._prompts.rebook
        # A key cuts the message short, and they must still hear what they have answered.
        draft = self._draft if self.turn.stage == "message" else None
        return self._say(thanks, *([draft.message.content.text] if draft else []))

    def _hang_up(self, code: str) -> Script:
        self._report(DeliveryStatus.UNDELIVERED, code)
        return Script()

    def _say(self, *words: str, then: Stage | None = None, to: Listener = "unsure") -> Script:
        return Script(words, self._prompts.locale, then, to, _WAIT_S.get(then, 0))

    def _report(self, status: DeliveryStatus, code: str) -> None:
        apply_events(self.deps, [Receipt(self.leader.id, self.turn.claim, status, code)])

    @cached_property
    def _reminders(self) -> list[Reminder]:
        others = self.deps.store.get_many(Reminder, self.notice.companions)
        return [self.leader, *(others[id] for id in self.notice.companions if id in others)]

    @property
    def _notices(self) -> list[Notice]:
        return [n for each in self._reminders for n in each.notices if n.claim == self.turn.claim]

    @property
    def _asks(self) -> bool:
        """Whether the message has a coming visit to confirm."""
        quotes, now = (each.quote for each in self._notices), self.deps.runtime.now()
        return any(each and not each.is_cancelled and each.start_at > now for each in quotes)

    @cached_property
    def _draft(self) -> Draft | None:
        """The message, if it may still go, and says just what its notices do."""
        deps, claim = self.deps, self.turn.claim
        is_open = self.notice.may_have_arrived and all(
            each.claim == claim and not each.withdrawn for each in self._reminders
        )
        found = [check_wanted(deps, each) for each in self._reminders] if is_open else []
        parts = [each for each in found if isinstance(each, Eligible)]
        if not (parts and isinstance(draft := draft_of(deps, parts), Draft)):
            return None
        is_same = draft.quotes == [each.quote for each in self._notices]
        is_theirs = all(each.destination[1] == self.notice.address_key for each in parts)
        is_in_time = deps.runtime.now() < draft.message.deliver_by
        return draft if is_same and is_theirs and is_in_time else None

    @cached_property
    def _prompts(self) -> Prompts:
        config = self.deps.config
        person = read_recipient(self.deps.store, self.leader.recipient_key)
        language, _ = template_for(config, self.leader.template, CALL_CHANNEL, person.language)
        return prompts_in(config.channels[CALL_CHANNEL], language)
