"""One run of one function: its clock, its time limit, and what goes wrong with its calls."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from random import Random
from typing import Any, cast

from greenlet import getcurrent

from duebell.aws.clients import BATCH_KEYS, TABLE_TRIES, THREADS
from duebell.domain.limits import FunctionSpec
from duebell.domain.metrics import Metric
from duebell.ports import T, U
from duebell_tools.simulator import cpu
from duebell_tools.simulator.capacity import Throttled
from duebell_tools.simulator.faults import Faults
from duebell_tools.simulator.kernel import Kernel


class Killed(BaseException):
    """Raised at every call of a dead process, so its `finally` blocks can change nothing."""


class ReplyLost(Exception):
    """The call was applied."""


class Invocation:
    """The features see this as their Runtime."""

    def __init__(
        self,
        kernel: Kernel,
        random: Random,
        faults: Faults,
        size: FunctionSpec,
        log: Callable[[str, dict[str, object]], None],
        emit: Callable[[str | None, Mapping[Metric, float]], None],
    ) -> None:
        self._emit = emit
        self._kernel, self._random, self._faults, self._log = kernel, random, faults, log
        self._skew_s = random.uniform(-1, 1) * faults.clock_skew_s
        self.ends_at = self.now() + size.timeout_s
        self.processor = cpu.Processor(size.memory_mb)
        self.dead = False
        self.frozen_s = 0.0
        self.harmed = False  # by any injected fault

    def now(self) -> float:
        return self._kernel.now + self._skew_s

    def sleep(self, seconds: float) -> None:
        if seconds > 0 and not self.dead:
            self._kernel.sleep(seconds + 1e-6)  # a real sleep never ends early

    def random(self) -> float:
        return self._random.random()

    def token(self) -> str:
        return f"{self._random.getrandbits(48):012x}"

    def log(self, event: str, **references: object) -> None:
        self._log(event, references)

    def emit(self, channel: str | None, values: Mapping[Metric, float]) -> None:
        self._emit(channel, values)

    def gather(self, work: Callable[[T], U], items: Iterable[T]) -> list[U]:
        if len(items := list(items)) < 2:
            return list(map(work, items))
        waiting, parent = list(enumerate(items))[::-1], getcurrent()
        results: dict[int, U] = {}
        errors: list[BaseException] = []
        running = min(THREADS, len(waiting))

        def thread() -> None:
            nonlocal running
            while waiting:
                n, item = waiting.pop()
                try:
                    results[n] = work(item)
                except BaseException as error:
                    errors.append(error)
                    if not isinstance(error, Exception):
                        break
            running -= 1
            if not running:
                self._kernel.wake(parent)

        for _ in range(running):
            self._kernel.spawn(thread)
        self._kernel.park()
        if errors:
            raise errors[0]
        return [results[n] for n in range(len(results))]

    def compute(self, cpu_s: float) -> None:
        self._kernel.sleep(self.processor.run(cpu_s, self._kernel.now))

    def step(self, latency_s: float = 0) -> None:
        """Let time pass, and perhaps crash or freeze."""
        if not self.dead:
            self._kernel.sleep(latency_s)
            if self._happens(self._faults.freeze):
                frozen_s = 120 * self._random.random() ** 3
                self.frozen_s += frozen_s
                self._kernel.sleep(frozen_s)
        # Lambda would kill a frozen function at its time limit. Here it wakes, which is harder.
        if self.now() > self.ends_at + self.frozen_s or self._happens(self._faults.crash):
            self.dead = True
        if self.dead:
            raise Killed

    def remote(self, service: T, latency_s: float, count: Callable[[], None]) -> T:
        """`service`, as seen across a network."""

        def request(name: str, *args: Any, **kwargs: Any) -> Any:
            method, calls, written = getattr(service, name), 1, 0
            if name in ("get_many", "get_all"):
                # A set's order differs between processes, and a seed must replay in any.
                keys = sorted(args[-1], key=str) if isinstance(args[-1], set) else list(args[-1])
                args = (*args[:-1], keys)
                calls = max(1, math.ceil(len(keys) / BATCH_KEYS))
            elif name in ("put", "put_all", "restate"):
                written = 1 if name == "put" else len(args[0])
            cpu_s = calls * cpu.CALL_S + written * cpu.ITEM_WRITTEN_S
            result = self._call(partial(method, *args, **kwargs), calls * latency_s, cpu_s, count)
            if name.startswith("get") and result:
                self.compute(cpu.ITEM_READ_S * (len(result) if isinstance(result, dict) else 1))
            return result

        return cast(T, _Remote(request))

    def _call(
        self, call: Callable[[], U], latency_s: float, cpu_s: float, count: Callable[[], None]
    ) -> U:
        one_way_s = latency_s * (0.25 + self._random.random() / 2)
        faults, now = self._faults, self._kernel.now
        if now > faults.stalled_until + 2 and self._happens(faults.stall):
            faults.stalled_until = now + 6 * self._random.random()
        self.harmed |= now < faults.stalled_until
        one_way_s += 0.4 * self._happens(faults.slow)
        self.step(self.processor.run(cpu_s, now) + one_way_s + max(0.0, faults.stalled_until - now))
        if self._happens(self._faults.throttled):
            raise Throttled
        try:
            result = self._with_retries(call, count)
        finally:
            self.step(one_way_s)
        if self._happens(self._faults.reply_lost):
            raise ReplyLost
        return result

    def _with_retries(self, call: Callable[[], U], count: Callable[[], None]) -> U:
        """As boto3 does for DynamoDB."""
        for tries in range(TABLE_TRIES - 1):
            count()
            try:
                return call()
            except Throttled:
                self.step(0.05 * 2**tries)
        count()
        return call()

    def _happens(self, chance: float) -> bool:
        if chance and self._random.random() < chance:
            self.harmed = True
            return True
        return False


class _Remote:
    def __init__(self, request: Callable[..., Any]) -> None:
        self._request = request

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = method = partial(self._request, name)
        return method
