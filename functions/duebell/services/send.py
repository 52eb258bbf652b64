"""The sender's batch: what goes next, where the rest waits, and what may be acknowledged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from duebell.config import Channel
from duebell.domain import transitions
from duebell.domain.limits import CALL_LIMIT_S, HAND_BACK_RECEIVES, LOOK_AHEAD_S, sqs_delay_s
from duebell.domain.message import Message
from duebell.domain.reminder import Reminder, State
from duebell.ports import Envelope, Gone, Provider, World
from duebell.services.call import Caller, Calls
from duebell.services.job import Job
from duebell.services.pacing import NoSlot, Pacing

_WRAP_UP_S = 5  # for the last outcome, and for handing back what was not reached
_AFTER_ERROR_S = 10


@dataclass
class BatchResult:
    calls: Calls
    unfinished: set[str] = field(default_factory=set)  # messages that must not be acknowledged
    ends: Counter[State] = field(default_factory=Counter)  # where this sender left its reminders
    errors: int = 0


class Sender:
    """Works through one batch, a call at a time, and is done by `ends_at`."""

    def __init__(self, world: World, channel: Channel, provider: Provider, ends_at: float) -> None:
        self._world, self._channel, self._runtime = world, channel, world.runtime
        self._settings = settings = world.config.channels[channel]
        self._last_call_at = ends_at - CALL_LIMIT_S - _WRAP_UP_S
        pacing = Pacing(world.store, world.runtime, channel, settings)
        self._caller = Caller(world, settings, provider, pacing)
        self._result = BatchResult(self._caller.calls)

    def handle(self, envelopes: Sequence[Envelope]) -> BatchResult:
        jobs = self._open(envelopes)
        while jobs:
            # A refused reminder waits out its backoff while the rest of the batch goes.
            now = self._runtime.now()
            job = min(jobs, key=lambda j: (max(now, j.reminder.due_at), j.reminder.expires_at))
            try:
                if not self._step(job):
                    continue
            except Gone:
                self._runtime.log("erased-meanwhile", id=job.reminder.id)
            except Exception as error:
                self._runtime.log("step-failed", id=job.reminder.id, error=type(error).__name__)
                self._hand_back(job.envelope, _AFTER_ERROR_S)
                self._result.errors += 1
            jobs.remove(job)
        return self._result

    def _open(self, envelopes: Sequence[Envelope]) -> list[Job]:
        messages = [(envelope, Message.parse(envelope.body)) for envelope in envelopes]
        reminders = self._world.store.get_many(Reminder, {m.id for _, m in messages if m})
        jobs = []
        for envelope, message in messages:
            if message is None:  # left to the queue's redrive policy
                self._runtime.log("message-unreadable", message=envelope.id)
                self._hand_back(envelope, 0)
            elif (reminder := reminders.get(message.id)) and reminder.channel == self._channel:
                jobs.append(Job(self._world, envelope, message.token, reminder))
        return jobs

    def _step(self, job: Job) -> bool:
        """Make one call at most. Returns whether this sender is done with the job."""
        before = job.reminder
        job.apply(transitions.lapse, idempotent=self._settings.idempotent)
        if job.is_ours and (wait := self._attempt(job)):
            wait_s = max(wait.until, job.reminder.due_at) - self._runtime.now()
            # A short wait happens in the queue, a long one in the table.
            if wait_s < LOOK_AHEAD_S and job.envelope.receives < HAND_BACK_RECEIVES:
                self._hand_back(job.envelope, sqs_delay_s(wait_s))
                return True
            due_at = job.reminder.due_at
            job.apply(transitions.put_off, token=job.token, reason=wait.reason, due_at=due_at)
        if job.is_ours:
            return False
        self._result.ends[job.reminder.state] += job.reminder.state is not before.state
        if job.reminder.state is State.DEAD and job.reminder.token == job.token:
            self._world.dlqs[self._channel].send([(job.envelope.body, 0)])
        return True

    def _attempt(self, job: Job) -> NoSlot | None:
        if job.reminder.due_at > self._last_call_at:
            return NoSlot(job.reminder.due_at, job.reminder.reason)
        self._runtime.sleep(job.reminder.due_at - self._runtime.now())
        return self._caller.attempt(job, give_up_at=self._last_call_at)

    def _hand_back(self, envelope: Envelope, delay_s: int) -> None:
        """The only way in which a message goes unacknowledged, short of a crash."""
        self._result.unfinished.add(envelope.id)
        try:
            self._world.queues[self._channel].hand_back(envelope, delay_s)
        except Exception as error:  # it comes back all the same, only later
            self._runtime.log("hand-back-failed", message=envelope.id, error=type(error).__name__)
