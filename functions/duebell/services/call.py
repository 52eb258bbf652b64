"""One call to the provider: slot, claim, last checks, the call itself, and its outcome."""

from collections import Counter
from dataclasses import dataclass, field

from duebell.config import ChannelConfig
from duebell.domain import transitions
from duebell.domain.backoff import retry_delay_s
from duebell.domain.letter import Letter, masked
from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.pacer import Slot
from duebell.domain.reminder import Reminder, State
from duebell.domain.reply import Outcome, Reply
from duebell.ports import NotReady, Provider, World
from duebell.services.caps import over_a_cap
from duebell.services.compose import Hindrance, Stop, Unwanted, Wait, compose
from duebell.services.consent import block
from duebell.services.job import Job
from duebell.services.pacing import NoSlot, Pacing

_BLOCKS = {Outcome.OPTED_OUT: "stop", Outcome.BAD_ADDRESS: "bad-address"}


@dataclass
class Calls:
    """What they came to, for the metrics."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    capped: int = 0
    lateness_s: float | None = None  # of the latest that was accepted


@dataclass(frozen=True)
class Caller:
    world: World
    settings: ChannelConfig
    provider: Provider
    pacing: Pacing
    calls: Calls = field(default_factory=Calls)

    def attempt(self, job: Job, give_up_at: float) -> NoSlot | None:
        """One call at most. The job shows what came of it, unless there was no slot."""
        units = 1
        if self.settings.needs_text:  # the rate may count segments, so the text comes first
            draft = compose(self.world, job.reminder)
            if not isinstance(draft, Letter):
                _hold_back(job, draft)
                return None
            units = draft.units
        unready = self._prepare()
        slot = self.pacing.wait_for_slot(units, give_up_at)
        if isinstance(slot, NoSlot):
            return slot
        if unready:
            self._report(slot, unready)
        elif letter := self._claim(job, slot):
            self._call(job, slot, letter)
        return None

    def _prepare(self) -> Reply | None:
        try:
            self.provider.prepare()
        except NotReady as error:
            return Reply(Outcome.ACCOUNT_PROBLEM, str(error))
        return None

    def _claim(self, job: Job, slot: Slot) -> Letter | None:
        """The letter, if the reminder is now ours and nothing stands against sending it."""
        claim, idempotent = self.world.runtime.token(), self.settings.idempotent
        job.apply(transitions.claim, token=job.token, claim=claim, idempotent=idempotent)
        reminder = job.reminder
        if reminder.state is not State.SENDING or reminder.claim != claim:
            return None
        verdict = None
        try:
            verdict = self._last_checks(reminder, slot)
        finally:
            if not isinstance(verdict, Letter):
                job.apply(transitions.release, claim=claim, reason="not-called")
        if verdict is None or isinstance(verdict, Letter):
            return verdict
        _hold_back(job, verdict)
        return None

    def _last_checks(self, reminder: Reminder, slot: Slot) -> Letter | Hindrance | None:
        """Made after the claim, so that whatever was confirmed before it is obeyed."""
        letter = compose(self.world, reminder)
        if not isinstance(letter, Letter):
            return letter
        if cap := over_a_cap(self.world, reminder, letter.address_key):
            self.calls.capped += 1
            return cap
        # The claim may have been slow, or this process frozen.
        call_by = min(letter.deliver_by, reminder.held_until - CALL_LIMIT_S)
        in_time = self.pacing.still_allows(slot) and self.world.runtime.now() < call_by
        return letter if in_time else None

    def _call(self, job: Job, slot: Slot, letter: Letter) -> None:
        runtime, reply = self.world.runtime, self.provider.send(letter)
        # If the writes below fail, this line is an operator's evidence.
        runtime.log("called", id=letter.id, outcome=reply.outcome, code=reply.code)
        delay_s = retry_delay_s(reply.retry_after_s, job.reminder.attempts, runtime.random())
        retry_at, to = runtime.now() + delay_s, letter.to and masked(letter.channel, letter.to)
        if reply.outcome is Outcome.ACCEPTED:
            self.calls.lateness_s = max(0.0, runtime.now() - job.reminder.wanted_at)

        def settle(reminder: Reminder, now: float) -> Reminder:
            return transitions.settle(
                transitions.note_address(reminder, claim=letter.claim, masked=to),
                now,
                claim=letter.claim,
                reply=reply,
                retry_at=retry_at,
                max_attempts=self.settings.attempts,
                idempotent=self.settings.idempotent,
            )

        try:
            self._report(slot, reply)  # first, since other senders are about to call
            if letter.address_key and reply.outcome in _BLOCKS:
                block(self.world.store, letter.address_key, _BLOCKS[reply.outcome])
        finally:
            job.apply(settle)

    def _report(self, slot: Slot, reply: Reply) -> None:
        self.calls.outcomes[reply.outcome] += 1
        self.pacing.report(slot, reply)


def _hold_back(job: Job, why: Hindrance) -> None:
    match why:
        case Stop(state, reason):
            job.apply(transitions.stop, token=job.token, state=state, reason=reason)
        case Wait(until, reason):
            job.apply(transitions.put_off, token=job.token, reason=reason, due_at=until)
        case Unwanted(revision):
            job.apply(transitions.withdraw, revision=revision, reason="withdrawn")
