"""The table's stream, and the functions that turn it into events and post them."""

import math
from collections import deque
from functools import partial

from duebell.domain.batching import batched
from duebell.domain.limits import POST_BATCH
from duebell.domain.record import Record
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Dependencies
from duebell.publishing.events import (
    HEARTBEAT_KEY,
    WATCHED_KINDS,
    WATCHED_STATES,
    Change,
    ClinicEvent,
    events_of,
)
from duebell.publishing.payloads import format_of
from duebell.table import primary_key
from duebell_tools.simulator import cpu
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.invocation import Invocation

_BATCH, _WINDOW_S = 100, 1  # as the stack sets them
_EVENTS_A_CALL, _CALL_S = 10, 0.02  # to EventBridge or to SQS
_RECEIVER_S = 0.2  # The clinic's URL is taken to accept each event in this time.


def passes_filters(record: Record) -> bool:
    is_ended = isinstance(record, Reminder) and record.state in WATCHED_STATES
    is_heartbeat = primary_key(type(record), record.id) == HEARTBEAT_KEY
    return is_ended or is_heartbeat or isinstance(record, WATCHED_KINDS)


class Stream:
    """It has one shard, so one batch is published at a time. Lambda reads it free of charge."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._changes: deque[Change] = deque()
        self._is_polling = False

    def add(self, old: Record | None, new: Record) -> None:
        if passes_filters(new):
            self._changes.append(Change(old, new, self._cloud.now))
            if not self._is_polling:
                self._is_polling = True
                self._cloud.kernel.spawn(self._poll)

    def _poll(self) -> None:
        while self._changes:
            if len(self._changes) < _BATCH:
                self._cloud.kernel.sleep(_WINDOW_S)
            batch = [self._changes.popleft() for _ in range(min(_BATCH, len(self._changes)))]
            self._cloud.invoke("publish", partial(self._publish, batch))
        self._is_polling = False

    def _publish(self, batch: list[Change], deps: Dependencies, run: Invocation) -> None:
        run.compute(cpu.ITEM_READ_S * sum(2 if each.old else 1 for each in batch))
        events, usage = events_of(deps, batch), self._cloud.usage
        if deps.config.events.bus:
            _hand_over(events, run)
            usage.bus_events += len(events)
        if deps.config.events.url:
            carried = list(filter(format_of(deps.config).carries, events))
            usage.sqs_requests += _hand_over(carried, run)
            for some in batched(carried, POST_BATCH):
                self._cloud.kernel.spawn(partial(self._receive, some))

    def _receive(self, events: list[ClinicEvent]) -> None:
        def post(deps: Dependencies, run: Invocation) -> None:
            for event in events:
                format_of(deps.config).body(deps, event)
                run.compute(cpu.SEND_S)
                run.sleep(_RECEIVER_S)
                deps.runtime.log("posted", id=event.id, type=event.type)

        self._cloud.usage.sqs_requests += 2  # The event source receives them, and deletes them.
        self._cloud.invoke("post", post)


def _hand_over(events: list[ClinicEvent], run: Invocation) -> int:
    """Returns how many calls that takes."""
    calls = math.ceil(len(events) / _EVENTS_A_CALL)
    run.compute(calls * cpu.CALL_S)
    run.sleep(calls * _CALL_S)
    return calls
