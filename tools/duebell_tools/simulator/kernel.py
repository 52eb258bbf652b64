"""Virtual time. Tasks are ordinary blocking code, and exactly one runs at a time."""

import heapq
from collections.abc import Callable
from itertools import count

from greenlet import getcurrent, greenlet


class Kernel:
    def __init__(self, now: float) -> None:
        self.now = now
        self._agenda: list[tuple[float, int, greenlet]] = []
        self._order = count()
        self._hub = getcurrent()
        self._until = now

    @property
    def is_in_task(self) -> bool:
        return getcurrent() is not self._hub

    @property
    def next_turn_at(self) -> float:
        """When anybody but the calling task runs next, be it a task or the code outside them."""
        return min(self._agenda[0][0], self._until) if self._agenda else self._until

    def spawn(self, task: Callable[[], object], at: float = 0) -> None:
        self.wake(greenlet(task, self._hub), at)

    def wake(self, task: greenlet, at: float = 0) -> None:
        heapq.heappush(self._agenda, (max(at, self.now), next(self._order), task))

    def park(self) -> None:
        """Stop the calling task until somebody wakes it."""
        self._hub.switch()

    def sleep(self, seconds: float) -> None:
        """In a task, lets the others run. Outside any, runs the world for that long."""
        at = self.now + max(0.0, seconds)
        task = getcurrent()
        if task is self._hub:
            self._run(until=at)
        elif at <= self._until and (not self._agenda or at < self._agenda[0][0]):
            self.now = at  # nobody is due sooner, so there is no need to switch
        else:
            self.wake(task, at)
            self.park()

    def close(self) -> None:
        """Unwind what is still running: a suspended task is never garbage-collected."""
        while self._agenda:
            self._agenda.pop()[2].throw()

    def _run(self, until: float) -> None:
        self._until = until
        while self._agenda and self._agenda[0][0] <= until:
            at, _, task = heapq.heappop(self._agenda)
            self.now = max(self.now, at)  # If the clock was put forward, overdue tasks run now.
            task.switch()
        self.now = until
