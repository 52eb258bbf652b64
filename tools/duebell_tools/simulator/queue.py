"""A standard SQS queue: visibility, delays, a redrive policy, and no promise of order or once."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random

from duebell.domain.limits import MAX_RECEIVES
from duebell.ports import Depth, QueueDelivery
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.kernel import Kernel


@dataclass
class _Message:
    id: str
    body: str
    visible_at: float
    receives: int = 0


class MemoryQueue:
    def __init__(
        self,
        kernel: Kernel,
        random: Random,
        faults: Faults,
        visibility_s: float,
        dlq: "MemoryQueue | None" = None,
    ) -> None:
        self._kernel, self._random, self._faults = kernel, random, faults
        self._visibility_s, self._dlq = visibility_s, dlq
        self._messages: dict[str, _Message] = {}
        self._by_time: list[tuple[float, int, _Message]] = []  # may hold outdated times
        self._numbers = count()
        self.on_change: Callable[[], None] = lambda: None
        self.on_send: Callable[[str], None] = lambda body: None

    def __len__(self) -> int:
        return len(self._messages)

    def send(self, bodies_and_delays_s: Sequence[tuple[str, int]]) -> None:
        assert 1 <= len(bodies_and_delays_s) <= 10
        chance, faults = self._random.random, self._faults
        for body, delay_s in bodies_and_delays_s:
            assert 0 <= delay_s <= 900
            self.on_send(body)
            copies = (chance() >= faults.message_lost) + (chance() < faults.message_repeated)
            for _ in range(copies):
                late_s = 400 * chance() ** 3 if chance() < faults.message_late else 0
                message = _Message(f"m{next(self._numbers)}", body, 0)
                self._messages[message.id] = message
                self._hide(message, delay_s + late_s)
        self.on_change()

    def receive(self, limit: int) -> list[QueueDelivery]:
        assert 1 <= limit <= 10
        batch: list[QueueDelivery] = []
        while len(batch) < limit and self.next_visible_at() <= self._kernel.now:
            message = heapq.heappop(self._by_time)[2]
            if self._dlq is not None and message.receives >= MAX_RECEIVES:
                del self._messages[message.id]
                self._dlq.send([(message.body, 0)])
                continue
            message.receives += 1
            self._hide(message, self._visibility_s)
            if self._dlq is not None and self._random.random() < self._faults.receives_burnt:
                message.receives += self._random.randrange(MAX_RECEIVES)  # by throttled polls
            else:
                handle = f"{message.id}/{message.receives}"
                batch.append(QueueDelivery(message.id, handle, message.body, message.receives))
        return batch

    def delete(self, delivery: QueueDelivery) -> None:
        if self._held(delivery) and self._random.random() >= self._faults.message_repeated / 4:
            del self._messages[delivery.id]

    def return_to_queue(self, delivery: QueueDelivery, delay_s: int) -> None:
        if message := self._held(delivery):
            self._hide(message, delay_s)
            self.on_change()

    def depth(self) -> Depth:
        now = self._kernel.now
        delayed = sum(not m.receives and m.visible_at > now for m in self._messages.values())
        return Depth(len(self) - delayed, delayed)

    def bodies(self) -> list[str]:
        return [message.body for message in self._messages.values()]

    def next_visible_at(self) -> float:
        while self._by_time:
            at, _, message = self._by_time[0]
            if message.id in self._messages and message.visible_at == at:
                return at
            heapq.heappop(self._by_time)
        return float("inf")

    def _held(self, delivery: QueueDelivery) -> _Message | None:
        """An old receipt handle does nothing, and does not say so."""
        message = self._messages.get(delivery.id)
        return message if message and message.receives == delivery.receives else None

    def _hide(self, message: _Message, seconds: float) -> None:
        message.visible_at = self._kernel.now + seconds
        heapq.heappush(self._by_time, (message.visible_at, next(self._numbers), message))
