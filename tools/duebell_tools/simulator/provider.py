"""A provider, and its own log of what it was asked and what it did."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from duebell.domain.batching import batched
from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.providers.provider import (
    InboundText,
    Lookup,
    NotTaken,
    OutboundMessage,
    Outcome,
    Receipt,
    SendResult,
)
from duebell.ports import NotReady
from duebell_tools.simulator import cpu
from duebell_tools.simulator.invocation import Invocation
from duebell_tools.simulator.kernel import Kernel
from duebell_tools.simulator.quota import Limiter, Quota

_REFUSAL_S = 0.02
_PAGE_SIZE = 100
ACCEPTED = SendResult(Outcome.ACCEPTED, "http-200")
LONGEST_DELAY_S = 50  # a load balancer gives a request up after about a minute
_TIMEOUT = SendResult(Outcome.UNKNOWN, "timeout")

# What the provider does with a call that its quota allows: its reply, and whether it delivers.
Behaviour = Callable[[OutboundMessage], tuple[SendResult, bool]]


@dataclass(frozen=True)
class ProviderCall:
    message: OutboundMessage
    left_at: float  # after this, no check in the sender can stop it
    arrived_at: float
    answered_at: float
    result: SendResult
    delivered: bool
    caller: Invocation
    is_late: bool = False  # its sender had given up on it
    late_refusal: tuple[str, Outcome] | None = None  # a receipt's, for the provider's trouble

    @property
    def id(self) -> str:
        return self.message.id


class FakeProvider:
    def __init__(self, quota: Quota, *, deduplicates: bool = False) -> None:
        self.quota, self.limiter, self._deduplicates = quota, Limiter(quota), deduplicates
        self.behaviour: Behaviour = lambda message: (ACCEPTED, True)
        self.on_call: Callable[[ProviderCall], None] = lambda call: None
        self.calls: list[ProviderCall] = []
        self.deliveries: Counter[str] = Counter()
        self.never_arrived: list[OutboundMessage] = []  # their senders cannot know that
        self.refused_later: dict[str, tuple[str, Outcome]] = {}  # code and cause, by claim
        self.lookup: Callable[[Lookup], Receipt | NotTaken | None] = lambda question: None
        self.answers: Callable[[], bool] = lambda: True
        self.checks = 0
        self.received: list[InboundText] = []  # These are the replies that its list shows.
        # For how long a request is held up on its way, after its sender has given up on it.
        self.delay_s: Callable[[], float] = lambda: 0

    def take(
        self,
        message: OutboundMessage,
        left_at: float,
        now: float,
        caller: Invocation,
        *,
        is_late: bool,
    ) -> ProviderCall:
        latency_s = self.quota.latency_s * (0.8 + 0.4 * caller.random())
        if wait_s := self.limiter.take(now - (self.calls[0].arrived_at if self.calls else now)):
            asked_s = math.ceil(wait_s + now % 1 * self.quota.as_date)
            retry_after_s = asked_s if self.quota.retry_after else None
            result, delivered = SendResult(Outcome.THROTTLED, "http-429", retry_after_s), False
            latency_s = min(latency_s, _REFUSAL_S)
        elif self._deduplicates and message.id in self.deliveries:
            result, delivered = ACCEPTED, False
        else:
            result, delivered = self.behaviour(message)
        if delivered:
            self.deliveries[message.id] += 1
        self.calls.append(
            ProviderCall(
                message,
                left_at,
                now,
                now + latency_s,
                result,
                delivered,
                caller,
                is_late,
                self.refused_later.get(message.claim),
            )
        )
        self.on_call(self.calls[-1])
        return self.calls[-1]


@dataclass(frozen=True)
class Connection:
    """One invocation's Provider."""

    vendor: FakeProvider
    kernel: Kernel
    caller: Invocation

    def prepare(self) -> None:
        self.caller.step()

    def send(self, message: OutboundMessage) -> SendResult:
        left_at = self.kernel.now
        self.caller.compute(cpu.SEND_S / 2)
        self.caller.step(0.002 + 0.008 * self.caller.random())
        if self.caller.now() > self.caller.ends_at + LONGEST_DELAY_S / 2:  # it was frozen
            self.vendor.never_arrived.append(message)
            return _TIMEOUT
        if delay_s := self.vendor.delay_s():
            self.kernel.spawn(
                partial(self._arrive, message, left_at, is_late=True), self.kernel.now + delay_s
            )
            self.caller.step(min(delay_s, CALL_LIMIT_S))
            return _TIMEOUT
        call = self._arrive(message, left_at)
        self.caller.step(call.answered_at - call.arrived_at)
        self.caller.compute(cpu.SEND_S / 2)
        allowance = self.vendor.limiter.allowance(self.kernel.now)
        return replace(call.result, allowance=allowance) if allowance else call.result

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        self.caller.step(0.05)
        answer = self.vendor.lookup(question)
        self.caller.step(0.05)
        return answer

    def answers(self) -> bool:
        self.vendor.checks += 1
        self.caller.step(0.1)
        return self.vendor.answers()

    def replies(self, since: float, until: float) -> Iterator[list[InboundText]]:
        self.caller.step(0.1)
        if not self.vendor.answers():
            raise NotReady("timeout")
        listed = [each for each in self.vendor.received if int(since) <= (each.at or 0) <= until]
        yield from batched(reversed(listed), _PAGE_SIZE)

    def _arrive(
        self, message: OutboundMessage, left_at: float, *, is_late: bool = False
    ) -> ProviderCall:
        return self.vendor.take(message, left_at, self.kernel.now, self.caller, is_late=is_late)
