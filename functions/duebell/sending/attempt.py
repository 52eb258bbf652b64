"""One call to the provider: slot, claim, last checks, the call itself, and its outcome."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Concatenate, ParamSpec

from duebell.config.model import ChannelConfig
from duebell.domain import transitions
from duebell.domain.backoff import retry_delay_s
from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.notices import Notice
from duebell.domain.pacer import Slot
from duebell.domain.provider import OutboundMessage, Outcome, SendResult
from duebell.domain.reminder import Reminder, State
from duebell.domain.transitions import NOT_CALLED
from duebell.ports import Dependencies, NotReady, Provider, QueueDelivery, update
from duebell.privacy.consent import block
from duebell.sending.blocked import Blocked, Stop, Unwanted, Wait
from duebell.sending.caps import check_caps
from duebell.sending.message import Draft, check_again, draft_message
from duebell.sending.pacing import NoSlot, Pacing

P = ParamSpec("P")

_WRITE_TRIES = 3


@dataclass
class SendTask:
    """A reminder in a sender's hands."""

    deps: Dependencies
    delivery: QueueDelivery
    token: str
    reminder: Reminder  # as it last stood in the table

    @property
    def is_owned(self) -> bool:
        """Whether it is still this message's to send."""
        return self.reminder.awaits(self.token)

    def apply(
        self,
        transition: Callable[Concatenate[Reminder, float, P], Reminder],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Tries hard: a claim or an outcome that goes unwritten becomes a needless `unknown`."""

        def move(reminder: Reminder) -> Reminder:
            return transition(reminder, self.deps.runtime.now(), *args, **kwargs)

        for tries_left in reversed(range(_WRITE_TRIES)):
            try:
                self.reminder = update(self.deps.store, self.reminder, move)
                return
            except Exception:
                if not tries_left:
                    raise


_BLOCKS = {Outcome.OPTED_OUT: "stop", Outcome.BAD_ADDRESS: "bad-address"}


@dataclass
class CallStats:
    """What the calls came to, for the metrics."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    segments: Counter[str] = field(default_factory=Counter)  # that may have gone, by site
    capped: int = 0
    lateness_s: float | None = None  # of the latest that was accepted


@dataclass(frozen=True)
class Attempts:
    """Makes the calls of one batch."""

    deps: Dependencies
    settings: ChannelConfig
    provider: Provider
    pacing: Pacing
    stats: CallStats = field(default_factory=CallStats)

    def attempt(self, task: SendTask, give_up_at: float) -> NoSlot | None:
        """One call at most. The task shows what came of it, unless there was no slot."""
        draft = None
        # The rate may count segments, and the claim records what the patient is about to be told.
        if self.settings.needs_text or task.reminder.is_about_a_visit:
            if not isinstance(drafted := draft_message(self.deps, task.reminder), Draft):
                _apply_blocked(task, drafted)
                return None
            draft = drafted
        not_ready = self._prepare()
        slot = self.pacing.wait_for_slot(draft.message.units if draft else 1, give_up_at)
        if isinstance(slot, NoSlot):
            return slot
        companions = [replace(task, reminder=p.reminder) for p in draft.parts[1:]] if draft else []
        if not_ready:
            self._report(slot, not_ready)
        elif message := self._claim([task, *companions], draft, slot):
            self._call([task, *companions], slot, message)
        return None

    def _prepare(self) -> SendResult | None:
        try:
            self.provider.prepare()
        except NotReady as error:
            return SendResult(Outcome.ACCOUNT_PROBLEM, str(error))
        return None

    def _claim(
        self, tasks: list[SendTask], draft: Draft | None, slot: Slot
    ) -> OutboundMessage | None:
        """The message, if every reminder in it is now ours and nothing stands against sending."""
        claim, verdict = self.deps.runtime.token(), None

        def take(n: int) -> bool:
            return self._claim_one(tasks[n], n, draft, claim)

        try:
            # All senders begin with the same one, so that two never split a family between them.
            first, *rest = sorted(range(len(tasks)), key=lambda n: tasks[n].reminder.id)
            if take(first) and all(self.deps.runtime.gather(take, rest)):
                verdict = self._last_checks([task.reminder for task in tasks], draft, slot)
        finally:
            if not isinstance(verdict, OutboundMessage):
                _apply_to_all(tasks, partial(transitions.release, claim=claim, reason=NOT_CALLED))
        if verdict is None or isinstance(verdict, OutboundMessage):
            return verdict
        _apply_blocked(tasks[0], verdict)
        return None

    def _claim_one(self, task: SendTask, n: int, draft: Draft | None, claim: str) -> bool:
        settings, now = self.settings, round(self.deps.runtime.now(), 3)
        channel = (draft.parts[0] if draft else task).reminder.channel
        notice = Notice(claim, now, channel, settings.provider, settings.vendor.needs_receipt)
        notice = draft.notice_for(draft.parts[n], notice) if draft else notice
        if n:
            task.apply(transitions.join, notice=notice)
        else:
            token, idempotent = task.token, settings.idempotent
            task.apply(
                transitions.claim, token=token, claim=claim, idempotent=idempotent, notice=notice
            )
        return task.reminder.state is State.SENDING and task.reminder.claim == claim

    def _last_checks(
        self, claimed: list[Reminder], draft: Draft | None, slot: Slot
    ) -> OutboundMessage | Blocked | None:
        """Made after the claim, so that whatever was confirmed before it is obeyed."""
        if not isinstance(final := check_again(self.deps, claimed), Draft):
            return final
        if draft and not final.says_the_same_as(draft):  # the notices would be wrong
            return None
        message = final.message
        if cap := check_caps(self.deps, claimed[0], message.address_key):
            self.stats.capped += 1
            return cap
        # The claim may have been slow, or this process frozen.
        call_by = min(message.deliver_by, *(each.held_until - CALL_LIMIT_S for each in claimed))
        in_time = self.pacing.still_allows(slot) and self.deps.runtime.now() < call_by
        return message if in_time else None

    def _call(self, tasks: list[SendTask], slot: Slot, message: OutboundMessage) -> None:
        runtime, result, reminder = (
            self.deps.runtime,
            self.provider.send(message),
            tasks[0].reminder,
        )
        # If the writes below fail, this line is an operator's evidence.
        runtime.log("called", id=message.id, outcome=result.outcome, code=result.code)
        delay_s = retry_delay_s(result.retry_after_s, reminder.attempts, runtime.random())
        if result.outcome is Outcome.ACCEPTED:
            self.stats.lateness_s = max(0.0, runtime.now() - reminder.wanted_at)
        if result.outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN) and (own := reminder.notices):
            self.stats.segments[own[-1].quote.location if own[-1].quote else ""] += own[-1].segments
        record = partial(
            transitions.record_result,
            claim=message.claim,
            result=result,
            retry_at=runtime.now() + delay_s,
            max_attempts=self.settings.attempts,
            idempotent=self.settings.idempotent,
        )
        try:
            self._report(slot, result)  # first, since other senders are about to call
            if message.address_key and result.outcome in _BLOCKS:
                why = "landline" if result.is_landline else _BLOCKS[result.outcome]
                block(self.deps, message.address_key, why)
        finally:
            _apply_to_all(tasks, record)

    def _report(self, slot: Slot, result: SendResult) -> None:
        self.stats.outcomes[result.outcome] += 1
        self.pacing.report(slot, result)


def _apply_to_all(tasks: list[SendTask], transition: Callable[[Reminder, float], Reminder]) -> None:
    """One that fails, or has been erased, must not cost the others their outcome."""
    with ExitStack() as each:
        for task in reversed(tasks):
            each.callback(task.apply, transition)


def _apply_blocked(task: SendTask, why: Blocked) -> None:
    match why:
        case Stop(state, reason):
            task.apply(transitions.end_unsent, token=task.token, state=state, reason=reason)
        case Wait(until, reason):
            task.apply(transitions.postpone, token=task.token, reason=reason, due_at=until)
        case Unwanted(revision):
            task.apply(transitions.withdraw, revision=revision, reason="withdrawn")
