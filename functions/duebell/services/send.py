"""The sender: slot, claim, one call, outcome, and only then the acknowledgement."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec

from duebell.config import Channel
from duebell.domain import transitions
from duebell.domain.backoff import retry_delay_s
from duebell.domain.letter import Letter, masked
from duebell.domain.limits import CALL_LIMIT_S, HAND_BACK_RECEIVES, LOOK_AHEAD_S, sqs_delay_s
from duebell.domain.message import Message
from duebell.domain.pacer import Slot
from duebell.domain.reminder import Reminder, State
from duebell.domain.reply import Outcome, Reply
from duebell.ports import Envelope, Gone, NotReady, Provider, World, change
from duebell.services.caps import over_a_cap
from duebell.services.compose import Stop, Unwanted, Wait, compose
from duebell.services.consent import block
from duebell.services.pacing import NoSlot, Pacing

P = ParamSpec("P")

_WRAP_UP_S = 4  # for the last outcome, and for handing back what was not reached
_AFTER_ERROR_S = 10
_WRITE_TRIES = 3
_BLOCKS = {Outcome.OPTED_OUT: "stop", Outcome.BAD_ADDRESS: "bad-address"}


@dataclass
class BatchResult:
    unfinished: set[str]  # ids of the queue messages that must not be acknowledged
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    ends: Counter[State] = field(default_factory=Counter)
    capped: int = 0
    errors: int = 0
    lateness_s: float | None = None


@dataclass
class _Job:
    envelope: Envelope
    token: str
    reminder: Reminder


class Sender:
    """Works through one batch, a call at a time, and is done by `ends_at`."""

    def __init__(self, world: World, channel: Channel, provider: Provider, ends_at: float) -> None:
        self._world, self._channel, self._provider = world, channel, provider
        self._runtime = world.runtime
        self._settings = world.config.channels[channel]
        self._last_call_at = ends_at - CALL_LIMIT_S - _WRAP_UP_S
        self._pacing = Pacing(world.store, world.runtime, channel, self._settings)
        self._result = BatchResult(set())

    def handle(self, envelopes: Sequence[Envelope]) -> BatchResult:
        self._result.unfinished |= {envelope.id for envelope in envelopes}
        jobs = self._open(envelopes)
        while jobs:
            # A refused reminder waits out its backoff while the rest of the batch goes.
            now = self._runtime.now()
            job = min(jobs, key=lambda j: (max(now, j.reminder.due_at), j.reminder.expires_at))
            try:
                done = self._step(job)
            except Gone:  # erased
                done = self._acknowledge(job.envelope)
            except Exception as error:
                self._runtime.log("step-failed", id=job.reminder.id, error=type(error).__name__)
                self._hand_back(job.envelope, _AFTER_ERROR_S)
                self._result.errors += 1
                done = True
            if done:
                jobs.remove(job)
        return self._result

    def _open(self, envelopes: Sequence[Envelope]) -> list[_Job]:
        messages = [(envelope, Message.parse(envelope.body)) for envelope in envelopes]
        reminders = self._world.store.get_many(Reminder, {m.id for _, m in messages if m})
        jobs = []
        for envelope, message in messages:
            if message is None:  # left to the queue's redrive policy
                self._runtime.log("message-unreadable", message=envelope.id)
                self._hand_back(envelope, 0)
            elif (reminder := reminders.get(message.id)) and reminder.channel == self._channel:
                jobs.append(_Job(envelope, message.token, reminder))
            else:
                self._acknowledge(envelope)
        return jobs

    def _step(self, job: _Job) -> bool:
        """Make one call at most. Returns whether this sender is done with the job."""
        self._apply(job, transitions.lapse, idempotent=self._settings.idempotent)
        if not job.reminder.awaits(job.token):
            return self._finish(job)
        if job.reminder.due_at > self._last_call_at:
            return self._wait_elsewhere(job, NoSlot(job.reminder.due_at, job.reminder.reason))
        self._runtime.sleep(job.reminder.due_at - self._runtime.now())

        # A rate may count segments, so a text is written before its slot is taken.
        draft = compose(self._world, job.reminder) if self._settings.needs_text else None
        if draft is not None and not isinstance(draft, Letter):
            self._hold_back(job, draft)
            return self._finish(job)
        unready = self._prepare()
        slot = self._pacing.wait_for_slot(draft.units if draft else 1, self._last_call_at)
        if isinstance(slot, NoSlot):
            return self._wait_elsewhere(job, slot)
        if unready:
            self._report(slot, unready)
        elif letter := self._claim(job, slot):
            self._call(job, slot, letter)
        return not job.reminder.awaits(job.token) and self._finish(job)

    def _prepare(self) -> Reply | None:
        try:
            self._provider.prepare()
        except NotReady as error:
            return Reply(Outcome.ACCOUNT_PROBLEM, str(error))
        return None

    def _claim(self, job: _Job, slot: Slot) -> Letter | None:
        """The letter, if the reminder is now ours and nothing stands against sending it."""
        claim, idempotent = self._runtime.token(), self._settings.idempotent
        self._apply(job, transitions.claim, token=job.token, claim=claim, idempotent=idempotent)
        reminder = job.reminder
        if reminder.state is not State.SENDING or reminder.claim != claim:
            return None
        cleared = False
        try:
            # Read after the claim, so that whatever was confirmed before it is obeyed.
            letter = compose(self._world, reminder)
            if isinstance(letter, Letter) and (
                cap := over_a_cap(self._world, reminder, letter.address_key)
            ):
                letter = cap
                self._result.capped += 1
            # The claim may have been slow, or this process frozen.
            if isinstance(letter, Letter) and self._pacing.still_allows(slot):
                call_by = min(letter.deliver_by, reminder.held_until - CALL_LIMIT_S)
                if cleared := self._runtime.now() < call_by:
                    return letter
        finally:
            if not cleared:
                self._apply(job, transitions.release, claim=claim, reason="not-called")
        if not isinstance(letter, Letter):
            self._hold_back(job, letter)
        return None

    def _hold_back(self, job: _Job, why: Stop | Unwanted | Wait) -> None:
        if isinstance(why, Wait):
            self._put_off(job, why.reason, why.until)
        elif isinstance(why, Unwanted):
            self._apply(job, transitions.withdraw, revision=why.revision, reason="withdrawn")
        else:
            self._apply(job, transitions.stop, token=job.token, state=why.state, reason=why.reason)

    def _call(self, job: _Job, slot: Slot, letter: Letter) -> None:
        reply = self._provider.send(letter)
        # If the writes below fail, this line is an operator's evidence.
        self._runtime.log("called", id=letter.id, outcome=reply.outcome, code=reply.code)
        delay_s = retry_delay_s(reply.retry_after_s, job.reminder.attempts, self._runtime.random())
        retry_at, settings = self._runtime.now() + delay_s, self._settings
        if reply.outcome is Outcome.ACCEPTED:
            self._result.lateness_s = max(0.0, self._runtime.now() - job.reminder.wanted_at)

        def settle(reminder: Reminder, now: float) -> Reminder:
            to = letter.to and masked(letter.channel, letter.to)
            return transitions.settle(
                transitions.note_address(reminder, claim=letter.claim, masked=to),
                now,
                claim=letter.claim,
                reply=reply,
                retry_at=retry_at,
                max_attempts=settings.attempts,
                idempotent=settings.idempotent,
            )

        try:
            self._report(slot, reply)  # first, since other senders are about to call
            if letter.address_key and reply.outcome in _BLOCKS:
                block(self._world.store, letter.address_key, _BLOCKS[reply.outcome])
        finally:
            self._apply(job, settle)

    def _report(self, slot: Slot, reply: Reply) -> None:
        self._result.outcomes[reply.outcome] += 1
        self._pacing.report(slot, reply)

    def _wait_elsewhere(self, job: _Job, wait: NoSlot) -> bool:
        """A short wait happens in the queue, a long one in the table."""
        wait_s = max(wait.until, job.reminder.due_at) - self._runtime.now()
        if wait_s < LOOK_AHEAD_S and job.envelope.receives < HAND_BACK_RECEIVES:
            self._hand_back(job.envelope, sqs_delay_s(wait_s))
            return True
        self._put_off(job, wait.reason, job.reminder.due_at)
        return self._finish(job)

    def _put_off(self, job: _Job, reason: str, due_at: float) -> None:
        self._apply(job, transitions.put_off, token=job.token, reason=reason, due_at=due_at)

    def _finish(self, job: _Job) -> bool:
        if job.reminder.state is State.DEAD and job.reminder.token == job.token:
            self._world.dlqs[self._channel].send([(job.envelope.body, 0)])
        return self._acknowledge(job.envelope)

    def _acknowledge(self, envelope: Envelope) -> bool:
        self._result.unfinished.discard(envelope.id)
        return True

    def _hand_back(self, envelope: Envelope, delay_s: int) -> None:
        try:
            self._world.queues[self._channel].hand_back(envelope, delay_s)
        except Exception as error:  # it comes back all the same, only later
            self._runtime.log("hand-back-failed", message=envelope.id, error=type(error).__name__)

    def _apply(
        self,
        job: _Job,
        transition: Callable[Concatenate[Reminder, float, P], Reminder],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Tries hard: a claim or an outcome that goes unwritten becomes a needless `unknown`."""

        def move(reminder: Reminder) -> Reminder:
            return transition(reminder, self._runtime.now(), *args, **kwargs)

        before = job.reminder
        for tries_left in reversed(range(_WRITE_TRIES)):
            try:
                job.reminder = change(self._world.store, before, move)
                break
            except Exception:
                if not tries_left:
                    raise
        self._result.ends[job.reminder.state] += job.reminder.state is not before.state
