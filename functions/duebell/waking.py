"""Wakes the scheduler for what is due before its next tick. Requests close together share a run."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from duebell.domain.bookkeeping import Wakeup
from duebell.domain.limits import INDEX_LAG_S, WOKEN_FOR_S
from duebell.ports import Conflict, Dependencies


def wake_scheduler(deps: Dependencies, channels: Iterable[str]) -> None:
    """Call it after the write. If the run is lost, the next tick does its work."""
    for channel in sorted(set(channels)):
        now = deps.runtime.now()
        wakeup = deps.store.get(Wakeup, channel) or Wakeup(id=channel)
        # A run that lasts until the index shows the caller's write will find that work too.
        if wakeup.until < now + INDEX_LAG_S:
            with suppress(Conflict):  # Somebody else has just woken the scheduler.
                deps.store.put(replace(wakeup, until=now + WOKEN_FOR_S))
                deps.wake("scheduler", channel)
