"""The sender's batch: what goes next, where the rest waits, and what may be acknowledged."""

from collections import Counter
from collections.abc import Iterable, Sequence

from duebell.domain.channels import Channel
from duebell.domain.limits import CALL_LIMIT_S, LOOK_AHEAD_S, MAX_RETURNS, sqs_delay_s
from duebell.domain.metrics import Metric
from duebell.domain.providers.provider import Outcome
from duebell.domain.reminders import transitions
from duebell.domain.reminders.queue_message import QueueMessage
from duebell.domain.reminders.reminder import Reminder, State
from duebell.ports import Deleted, Dependencies, Provider, QueueDelivery
from duebell.queries import with_edits
from duebell.reporting.segments import count_segments
from duebell.sending.attempt import SendTask, needs_a_draft
from duebell.sending.failover import Failover
from duebell.sending.lookup import look_up
from duebell.sending.pacing import NoSlot
from duebell.sending.read_ahead import Records, read_ahead

_WRAP_UP_S = 5  # for the last outcome, and for handing back what was not reached
_RETRY_AFTER_ERROR_S = 10


class Sender:
    """Works through one batch, a call at a time, and is done by `ends_at`."""

    def __init__(
        self, deps: Dependencies, channel: Channel, providers: Sequence[Provider], ends_at: float
    ) -> None:
        deps = with_edits(deps)
        self._deps, self._channel, self._runtime = deps, channel, deps.runtime
        self._settings = deps.config.channels[channel]
        self._last_call_at = ends_at - CALL_LIMIT_S - _WRAP_UP_S
        self._failover = Failover(deps, channel, providers)
        self._unfinished: set[str] = set()
        self._end_states: Counter[State] = Counter()  # where this sender left its reminders
        self._errors = 0

    def handle(self, deliveries: Sequence[QueueDelivery]) -> set[str]:
        """Returns the ids of the deliveries that must not be acknowledged."""
        tasks = self._load_tasks(deliveries)
        while tasks:
            # A refused reminder waits out its backoff while the rest of the batch goes.
            now = self._runtime.now()
            task = min(tasks, key=lambda t: (max(now, t.reminder.due_at), t.reminder.expires_at))
            try:
                if not self._step(task):
                    continue
            except Deleted:
                self._runtime.log("erased-meanwhile", id=task.reminder.id)
            except Exception as error:
                self._runtime.log("step-failed", id=task.reminder.id, error=type(error).__name__)
                self._return_to_queue(task.delivery, _RETRY_AFTER_ERROR_S)
                self._errors += 1
            tasks.remove(task)
        self._emit_metrics()
        self._store_counts()
        return self._unfinished

    def _store_counts(self) -> None:
        """Counts are stored once a batch, since a write for each text would cost too much."""
        try:
            for each in self._failover.all:
                for site, segments in (+each.stats.segments).items():
                    count_segments(self._deps, each.settings.provider, site, segments)
        except Exception as error:  # Lost counts are no reason to have the batch delivered again.
            self._runtime.log("count-failed", error=type(error).__name__)

    def _emit_metrics(self) -> None:
        stats = [each.stats for each in self._failover.all]
        outcomes = sum((each.outcomes for each in stats), Counter())
        counts = {
            Metric.THROTTLED: outcomes[Outcome.THROTTLED],
            Metric.ACCOUNT_PROBLEMS: outcomes[Outcome.ACCOUNT_PROBLEM],
            Metric.CARRIER_CAPPED: outcomes[Outcome.CARRIER_CAP],
            Metric.FAILED: self._end_states[State.FAILED],
            Metric.EXPIRED: self._end_states[State.EXPIRED],
            Metric.ERRORS: self._errors,
            Metric.SENT: outcomes[Outcome.ACCEPTED],
            Metric.CAPPED: sum(each.capped for each in stats),
        }
        # A metric is billed for the hours in which it is sent, and no alarm needs a zero.
        values: dict[Metric, float] = {name: count for name, count in counts.items() if count}
        if lateness_s := [each.lateness_s for each in stats if each.lateness_s is not None]:
            values[Metric.LATENESS] = max(lateness_s)
        if values:
            self._runtime.emit(self._channel, values)

    def _load_tasks(self, deliveries: Sequence[QueueDelivery]) -> list[SendTask]:
        bodies = [(delivery, QueueMessage.parse(delivery.body)) for delivery in deliveries]
        reminders = self._deps.store.get_many(Reminder, {m.id for _, m in bodies if m})
        ahead, tasks = self._read_ahead(reminders.values()), []
        for delivery, parsed in bodies:
            if parsed is None:  # left to the queue's redrive policy
                self._runtime.log("message-unreadable", message=delivery.id)
                self._return_to_queue(delivery, 0)
            elif (reminder := reminders.get(parsed.id)) and reminder.channel == self._channel:
                tasks.append(SendTask(self._deps, delivery, parsed.token, reminder, ahead))
        return tasks

    def _read_ahead(self, reminders: Iterable[Reminder]) -> Records | None:
        if to_draft := [each for each in reminders if needs_a_draft(self._settings, each)]:
            try:
                return read_ahead(self._deps.store, to_draft)
            # Each reminder then reads its own records, and fails by itself.
            except Exception as error:
                self._runtime.log("read-ahead-failed", error=type(error).__name__)
        return None

    def _step(self, task: SendTask) -> bool:
        """Make one call at most. Returns whether this sender is done with the task."""
        before = task.reminder
        idempotent = self._settings.provider_of(before).idempotent
        task.apply(transitions.apply_timeouts, idempotent=idempotent)
        if before.state is State.UNKNOWN and before.token == task.token:
            look_up(self._failover.last_used_for(before), task, self._last_call_at)
        if task.is_owned and (wait := self._attempt(task)):
            wait_s = max(wait.until, task.reminder.due_at) - self._runtime.now()
            # A short wait happens in the queue, a long one in the table.
            if wait_s < LOOK_AHEAD_S and task.delivery.receives < MAX_RETURNS:
                self._return_to_queue(task.delivery, sqs_delay_s(wait_s))
                return True
            due_at = task.reminder.due_at
            task.apply(transitions.postpone, token=task.token, reason=wait.reason, due_at=due_at)
        if task.is_owned:
            return False
        self._end_states[task.reminder.state] += task.reminder.state is not before.state
        if task.reminder.state is State.DEAD and task.reminder.token == task.token:
            self._deps.dlqs[self._channel].send([(task.delivery.body, 0)])
        return True

    def _attempt(self, task: SendTask) -> NoSlot | None:
        if task.reminder.due_at > self._last_call_at:
            return NoSlot(task.reminder.due_at, task.reminder.reason)
        self._runtime.sleep(task.reminder.due_at - self._runtime.now())
        return self._failover.attempt(task, give_up_at=self._last_call_at)

    def _return_to_queue(self, delivery: QueueDelivery, delay_s: int) -> None:
        """The only way in which a message goes unacknowledged, short of a crash."""
        self._unfinished.add(delivery.id)
        try:
            self._deps.queues[self._channel].return_to_queue(delivery, delay_s)
        except Exception as error:  # The message comes back all the same, only later.
            self._runtime.log("hand-back-failed", message=delivery.id, error=type(error).__name__)
