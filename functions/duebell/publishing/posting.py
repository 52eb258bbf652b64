"""Posts events to the clinic's URL, each until it is accepted or becomes a dead letter.

They wait in a queue of their own, so a receiver that is down holds up neither the bus nor a send.
"""

from collections.abc import Iterable
from http import HTTPStatus
from typing import NamedTuple

import msgspec

from duebell.domain.batching import batched
from duebell.domain.limits import POST_FOR_S, POST_MAX_WAIT_S, POST_MIN_WAIT_S
from duebell.ports import Dependencies, EventQueues, NotReady, QueueDelivery, Receiver
from duebell.publishing import signing
from duebell.publishing.events import ClinicEvent
from duebell.publishing.payloads import format_of

_QUEUE_BATCH = 10
_JITTER_SHARE = 0.25
# These speak of the receiver and not of one event, so the other events wait too.
_OVERLOADED = (None, 429, 502, 503, 504)
# An event that is itself refused gives up early, or it would hide an outage from the alarm.
_REFUSED_FOR_S = 20 * 60
_RETRY_FOR_S = {410: 0, 400: _REFUSED_FOR_S, 422: _REFUSED_FOR_S}


class _Failure(NamedTuple):
    code: str  # It is safe to log.
    retry_after_s: float = 0
    retry_for_s: float = POST_FOR_S


def enqueue(deps: Dependencies, queues: EventQueues, events: Iterable[ClinicEvent]) -> None:
    for batch in batched(filter(format_of(deps.config).carries, events), _QUEUE_BATCH):
        queues.waiting.send([(msgspec.json.encode(each).decode(), 0) for each in batch])


def redrive(deps: Dependencies, queues: EventQueues, most: int) -> int:
    """Gives dead letters a fresh start, and returns how many. A crash can only repeat some."""
    moved = 0
    while moved < most and (letters := queues.dead.receive(min(_QUEUE_BATCH, most - moved))):
        queues.waiting.send([(each.body, 0) for each in letters])
        deps.runtime.gather(queues.dead.delete, letters)
        moved += len(letters)
    return moved


class Poster:
    """It lives as long as its process, so that it remembers when the receiver asked for a pause."""

    def __init__(self, deps: Dependencies, queues: EventQueues, receiver: Receiver) -> None:
        self._deps, self._queues, self._receiver = deps, queues, receiver
        self._format = format_of(deps.config)
        self._secret = deps.secret(deps.config.events.secret or "")
        self._paused_until = 0.0

    def handle(self, deliveries: Iterable[QueueDelivery]) -> list[str]:
        """Returns the ids of those that must stay in the queue."""
        return [each.id for each in deliveries if not self._finish(each)]

    def _finish(self, delivery: QueueDelivery) -> bool:
        """Returns whether the queue is done with it."""
        runtime = self._deps.runtime
        try:
            event = msgspec.json.decode(delivery.body, type=ClinicEvent)
        except msgspec.DecodeError:
            self._dead_letter(delivery, delivery.id, "unreadable")
            return True
        if not (failure := self._post(event)):
            return True
        age_s = runtime.now() - delivery.sent_at
        if age_s >= failure.retry_for_s:
            self._dead_letter(delivery, event.id, failure.code)
            return True
        # To wait as long as it has waited so far doubles the wait each time, without a count.
        backoff_s = min(max(age_s, POST_MIN_WAIT_S), POST_MAX_WAIT_S)
        wait_s = max(backoff_s, failure.retry_after_s) * (1 + _JITTER_SHARE * runtime.random())
        self._queues.waiting.return_to_queue(delivery, int(wait_s) + 1)
        runtime.log("post-failed", id=event.id, code=failure.code)
        return False

    def _post(self, event: ClinicEvent) -> _Failure | None:
        runtime = self._deps.runtime
        if (pause_s := self._paused_until - runtime.now()) > 0:
            return _Failure("receiver-paused", pause_s)
        try:
            # The format may have been changed since the event was queued.
            text = self._format.body(self._deps, event) if self._format.carries(event) else None
            if text is None:
                runtime.log("post-skipped", id=event.id)
                return None
            reply = self._receiver.post(self._headers(event, body := text.encode()), body)
        except NotReady as fault:
            return _Failure(str(fault))
        if reply.status in _OVERLOADED:
            self._paused_until = runtime.now() + (reply.retry_after_s or POST_MIN_WAIT_S)
        if reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            self._secret.forget()
        if not reply.is_success:
            retry_for_s = _RETRY_FOR_S.get(reply.status or 0, POST_FOR_S)
            return _Failure(reply.code, reply.retry_after_s, retry_for_s)
        if code := self._format.refusal(event, reply.body):
            return _Failure(code, retry_for_s=_REFUSED_FOR_S)
        runtime.log("posted", id=event.id, type=event.type)
        return None

    def _headers(self, event: ClinicEvent, body: bytes) -> dict[str, str]:
        if not signing.is_usable(secret := self._secret.read()):
            self._secret.forget()
            raise NotReady("secret-malformed")
        signature = signing.signature_headers(secret, event.id, self._deps.runtime.now(), body)
        return self._format.headers(secret) | signature

    def _dead_letter(self, delivery: QueueDelivery, id: str, code: str) -> None:
        """A message that SQS moved there itself would keep its age, and so expire sooner."""
        self._queues.dead.send([(delivery.body, 0)])
        self._deps.runtime.log("post-dead", id=id, code=code)
