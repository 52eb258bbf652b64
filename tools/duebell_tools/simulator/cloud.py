"""A deployment in virtual time: the table, the queues, the schedules and the functions."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any, Self

from duebell.aws.secret import keyed_hash
from duebell.config.model import Config
from duebell.domain import limits
from duebell.domain.bookkeeping import Backfill
from duebell.domain.channels import REPLY_CHANNEL, Channel
from duebell.domain.metrics import Metric
from duebell.domain.providers.pacer import Pacer
from duebell.domain.providers.provider import ProviderEvent
from duebell.inbound.missed_replies import RepliesBehind, fetch_missed_replies
from duebell.inbound.receipts import apply_events
from duebell.operation import Operation, Refusal
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import Conflict, Dependencies, QueueDelivery, T
from duebell.scheduling.admission import run_scheduler, tick
from duebell.scheduling.recovery import next_lookup_at
from duebell.scheduling.upkeep import run_upkeep
from duebell.sending.batch import Sender
from duebell.sending.redrive import run_redrives
from duebell_tools.simulator import cpu
from duebell_tools.simulator.bucket import MemoryBucket
from duebell_tools.simulator.capacity import MeteredStore, Throttled
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.invocation import Invocation, Killed, ReplyLost
from duebell_tools.simulator.kernel import Kernel
from duebell_tools.simulator.offline import no_secret
from duebell_tools.simulator.provider import Connection, FakeProvider
from duebell_tools.simulator.queue import MemoryQueue
from duebell_tools.simulator.usage import Usage

START_AT = 1_803_913_200.0  # 2027-03-01T15:00:00Z

_DYNAMODB_S, _SQS_S, _COLD_START_S = 0.005, 0.012, 0.8
_LOG_LINE_BYTES, _REPORT_BYTES = 500, 350  # with Powertools' context; Lambda's own three lines
_METRIC_LINE_BYTES, _METRIC_BYTES = 200, 60

_Tick = tuple[str, str | None]  # a job, and its channel


class NoAnswer(Exception):
    """The operation may or may not have happened."""


class Cloud:
    def __init__(
        self,
        config: Config,
        vendors: Mapping[Channel, FakeProvider],
        *,
        backups: Mapping[Channel, FakeProvider] | None = None,
        seed: int = 0,
        faults: Faults | None = None,
        start_at: float = START_AT,
        senders_a_second: float = 5,  # how fast Lambda's poller scales up
        skip_idle_ticks: bool = False,  # for runs of several days
    ) -> None:
        self._skip_idle_ticks = skip_idle_ticks
        self.config, self.vendors, self.backups = config, vendors, dict(backups or {})
        self.random, self.faults = Random(seed), faults or Faults()
        self.senders_a_second = senders_a_second
        self.desk_page_size = limits.DESK_PAGE_SIZE
        self.kernel, self.usage = Kernel(start_at), Usage()
        self.store = MeteredStore(lambda: self.kernel.now, self._index_lag_s, self.usage)
        self.bucket = MemoryBucket(self.usage, lambda: self.kernel.now)
        self.store.put(Backfill(is_done=True))  # A new stack's first upkeep leaves this.
        self.usage.write_units = 0
        queue = partial(MemoryQueue, self.kernel, self.random, self.faults)
        self.dlqs = {name: queue(limits.TICK_TIMEOUT_S) for name in config.channels}
        self.queues = {name: queue(limits.VISIBILITY_S, dlq) for name, dlq in self.dlqs.items()}
        self.events: Counter[str] = Counter()
        self.metrics: Counter[Metric] = Counter()  # each one's sum
        self.on_log: Callable[[str, dict[str, object]], None] = lambda event, references: None
        self.on_metrics: Callable[[str | None, Mapping[Metric, float]], None] = lambda *_: None
        for channel, source in self.queues.items():
            source.on_change = _EventSource(self, channel).poll
        self.kernel.spawn(self._schedule)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kernel.close()

    @property
    def now(self) -> float:
        return self.kernel.now

    def dispatch(self, operation: Operation[T], /) -> T:
        """As the command line does. A refusal is raised, and NoAnswer if the function died."""

        def run(deps: Dependencies, _: Invocation) -> T | Refusal:
            try:
                return Dispatcher(deps, "act")(operation)
            except Refusal as refusal:
                return refusal

        result = self.run_to_end(operation.ROLE, run)
        if result is None or isinstance(result, Refusal):
            raise result or NoAnswer()
        return result

    def insist(self, operation: Operation[T], /) -> T:
        """As `dispatch`, and again until it is answered."""
        while True:
            with suppress(NoAnswer):
                return self.dispatch(operation)
            self.kernel.sleep(1)

    def run_until(self, done: Callable[[], object], limit_s: float, step_s: float = 1) -> bool:
        give_up_at = self.now + limit_s
        while not done() and self.now < give_up_at:
            self.kernel.sleep(step_s)
        return bool(done())

    def wake(self, job: str, channel: Any = None, *, is_tick: bool = False) -> None:
        """Invoke a function that runs each minute. The event may be lost or repeated."""

        def handle(deps: Dependencies, run: Invocation) -> None:
            if job == "upkeep":
                return run_upkeep(deps, run.ends_at)
            if job == "scheduler" and channel and is_tick:  # the part of one that is not idle
                return tick(deps, channel, run.now(), run.ends_at - limits.TICK_WRAP_UP_S)
            run_job = run_scheduler if job == "scheduler" else run_redrives
            return run_job(deps, channel, run.ends_at)

        chance = self.random.random
        copies = (chance() >= self.faults.tick_missed) + (chance() < self.faults.tick_repeated)
        for _ in range(copies):
            self.kernel.spawn(lambda: self.invoke(job, handle), self.now + 0.1 * chance())

    def tell(self, event: ProviderEvent, job: str = "hooks") -> bool:
        """A provider calls back. Returns whether that was acknowledged."""

        def take(deps: Dependencies, _: Invocation) -> bool:
            apply_events(deps, [event])
            return True

        return bool(self.run_to_end(job, take))

    def tell_until_heard(self, event: ProviderEvent) -> None:
        while not self.tell(event):
            self.kernel.sleep(5)

    def watch_public_text(self, note: Callable[[str], None]) -> None:
        """Everything that goes into a queue or a log."""
        for queue in (*self.queues.values(), *self.dlqs.values()):
            queue.on_send = note
        self.on_log = lambda event, about: note(f"{event} {about}")

    def vendors_of(self, channel: Channel) -> list[FakeProvider]:
        has_backup = self.config.channels[channel].backup
        return [self.vendors[channel], *([self.backups[channel]] if has_backup else [])]

    def send(self, channel: Channel, batch: list[QueueDelivery]) -> set[str] | None:
        """Invoke a sender. Returns the ids that it left unfinished, or None if it died."""

        def handle(deps: Dependencies, run: Invocation) -> set[str]:
            vendors = self.vendors_of(channel)
            providers = [Connection(each, self.kernel, run) for each in vendors]
            return Sender(deps, channel, providers, run.ends_at).handle(batch)

        return self.invoke(f"send-{channel}", handle)

    def fetch_replies_on_schedule(self) -> None:
        """A task that never ends. Only simulations in which a reply can go astray need it."""

        def handle(deps: Dependencies, run: Invocation) -> None:
            lists = [Connection(each, self.kernel, run) for each in self.vendors_of(REPLY_CHANNEL)]
            try:
                fetch_missed_replies(deps, lists, run.ends_at)
            except RepliesBehind:
                self.events["replies-behind"] += 1

        while REPLY_CHANNEL in self.vendors and self.config.channels[REPLY_CHANNEL].lists_replies:
            self.usage.scheduled_runs += 1
            self.kernel.spawn(partial(self.invoke, "fetch-replies", handle))
            self.kernel.sleep(limits.FETCH_REPLIES_EVERY_S)

    def invoke(self, job: str, function: Callable[[Dependencies, Invocation], T]) -> T | None:
        size = self.config.size_of(job)
        run = Invocation(self.kernel, self.random, self.faults, size, self._log, self._emit)
        deps = Dependencies(
            self.config,
            run.remote(self.store, _DYNAMODB_S, self._count_store_call),
            {name: run.remote(q, _SQS_S, self.count_sqs) for name, q in self.queues.items()},
            {name: run.remote(q, _SQS_S, self.count_sqs) for name, q in self.dlqs.items()},
            wake=self.wake,
            runtime=run,
            keyed_hash=partial(keyed_hash, "simulated"),
            secret=no_secret,
            hooks_url="https://hooks.example",
            desk_page_size=self.desk_page_size,
            inbox=self.bucket,
        )
        began_at, result = self.now, None
        with suppress(Killed, Throttled, ReplyLost, Conflict):  # any other error is a bug
            run.compute(cpu.INVOCATION_S)
            result = function(deps, run)
        self.usage.invocations += 1
        self.usage.gb_seconds += (self.now - began_at) * size.memory_mb / 1024
        self.usage.log_bytes += _REPORT_BYTES
        self.usage.key_periods.add((job, int(began_at // 300)))
        if run.dead and not run.harmed:
            self.events["timed-out"] += 1
        return result if self.now - began_at <= size.timeout_s else None

    def count_sqs(self) -> None:
        self.usage.sqs_requests += 1

    def run_to_end(self, job: str, function: Callable[[Dependencies, Invocation], T]) -> T | None:
        if self.kernel.is_in_task:
            return self.invoke(job, function)
        results: list[T | None] = []
        self.kernel.spawn(lambda: results.append(self.invoke(job, function)))
        while not results:
            self.kernel.sleep(0.02)
        return results[0]

    def _count_store_call(self) -> None:
        self.usage.store_calls += 1

    def _schedule(self) -> None:
        while True:  # it fires anywhere within its minute
            for job, channel in self._ticks():
                at = self.now + 60 * self.random.random()
                self.usage.scheduled_runs += 1
                self.kernel.spawn(partial(self.wake, job, channel, is_tick=True), at)
            is_alone = self.kernel.next_turn_at > self.now + 60
            self.kernel.sleep(60)
            if is_alone and self._skip_idle_ticks:
                # The indexes have caught up, so nothing changes until work is due or a task runs.
                idle_until = min(self.kernel.next_turn_at, *self._needed_after().values())
                if idle_minutes := max(0.0, idle_until - self.now) // 60:
                    self.kernel.sleep(60 * idle_minutes)

    def _ticks(self) -> list[_Tick]:
        if not self._skip_idle_ticks:
            return [("scheduler", None), ("redrive", None), ("upkeep", None)]
        return [each for each, at in self._needed_after().items() if at < self.now]

    def _needed_after(self) -> dict[_Tick, float]:
        """The time until which each tick would find nothing to do."""
        times: dict[_Tick, float] = {("upkeep", None): self.store.next_due_at(None) - 60}
        for channel, dlq in self.dlqs.items():
            due_at = min(self.store.next_due_at(channel), self._recovery_at(channel))
            times["scheduler", channel] = 0 if dlq else due_at - 60 - limits.LOOK_AHEAD_S
            times["redrive", channel] = 0 if dlq else math.inf
        return times

    def _recovery_at(self, channel: Channel) -> float:
        pacer = self.store.peek(Pacer, channel)
        if pacer and pacer.health.to_resend:
            return 0
        lookups_at = (next_lookup_at(self.config, each) for each in self.store.unknown(channel))
        return min(lookups_at, default=math.inf)

    def _index_lag_s(self) -> float:
        return (0.2 + self.faults.index_lag_s) * self.random.random()

    def _emit(self, channel: str | None, values: Mapping[Metric, float]) -> None:
        self.metrics.update(values)
        self.usage.log_bytes += _METRIC_LINE_BYTES + _METRIC_BYTES * len(values)
        self.usage.metric_hours.update((channel, each, int(self.now // 3600)) for each in values)
        self.on_metrics(channel, values)

    def _log(self, event: str, references: dict[str, object]) -> None:
        self.events[event] += 1
        self.usage.log_bytes += _LOG_LINE_BYTES
        self.on_log(event, references)


class _EventSource:
    """Lambda's poller: it keeps up to `senders` invocations busy, and deletes what they finish."""

    def __init__(self, cloud: Cloud, channel: Channel) -> None:
        self._cloud, self._channel, self._queue = cloud, channel, cloud.queues[channel]
        self._running = self._warm = 0
        self._next_poll_at = float("inf")
        self._busy_since = self._busy_until = 0.0

    def poll(self) -> None:
        cloud, settings = self._cloud, self._cloud.config.channels[self._channel]
        size = limits.batch_size_for(settings.rate, settings.senders)
        if not self._running and cloud.now > self._busy_until + 60:
            self._busy_since = cloud.now
        most = min(
            settings.senders, int(5 + cloud.senders_a_second * (cloud.now - self._busy_since))
        )
        while self._running < most and (batch := self._queue.receive(size)):
            self._running += 1
            cold, self._warm = self._running > self._warm, max(self._warm, self._running)
            cloud.count_sqs()
            cloud.kernel.spawn(partial(self._run, batch), cloud.now + _SQS_S + cold * _COLD_START_S)
        at = self._queue.next_visible_at()
        if at <= cloud.now and most < settings.senders:
            at = cloud.now + 0.2
        if cloud.now < at < self._next_poll_at:
            self._next_poll_at = at
            cloud.kernel.spawn(self._poll_again, at)

    def _poll_again(self) -> None:
        if self._next_poll_at <= self._cloud.now:
            self._next_poll_at = float("inf")
            self.poll()

    def _run(self, batch: list[QueueDelivery]) -> None:
        unfinished = self._cloud.send(self._channel, batch)
        if unfinished is not None:
            self._cloud.count_sqs()
            for delivery in batch:
                if delivery.id not in unfinished:
                    self._queue.delete(delivery)
        self._running -= 1
        self._busy_until = self._cloud.now
        self.poll()
