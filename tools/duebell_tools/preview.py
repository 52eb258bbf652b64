"""Shows what an import would schedule, by running the real one on a table in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

from duebell.aws.keyring import keyed_digest
from duebell.config import Config
from duebell.domain.recipient import Recipient
from duebell.domain.record import utc
from duebell.domain.reminder import Reminder
from duebell.domain.sms import segments
from duebell.domain.source import Series
from duebell.ports import Runtime, T, U, Waker, World
from duebell.services import planner
from duebell.services.compose import source_of, word
from duebell.services.operations import run
from duebell_tools.simulator.store import MemoryStore


class _StillWorld:
    """As much of a Runtime and a Waker as an import needs. Its clock stands still."""

    def __init__(self, now: float) -> None:
        self.now = lambda: now
        self.log = self.scheduler = lambda *_, **__: None

    def gather(self, work: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return list(map(work, items))


class Preview:
    def __init__(self, config: Config, now: float, store: MemoryStore) -> None:
        self._store, still = store, _StillWorld(now)
        digest = partial(keyed_digest, "preview")
        self._world = World(
            config, self._store, {}, {}, cast(Waker, still), cast(Runtime, still), digest
        )

    def call(self, operation: str, **fields: object) -> Any:
        return run(self._world, {"operation": operation} | fields, may_act=True)

    def reminders(self, until: float | None, series_until: float) -> Iterator[dict[str, object]]:
        world = self._world
        for series in self._store.all(Series):
            if series.status == "booked":
                longer = planner.extended(series, world.runtime.now(), until or series_until)
                planner.reconcile(world, self._store.put(longer))
        for reminder in sorted(self._store.all(Reminder), key=lambda r: (r.send_at, r.id)):
            last_at = until or (series_until if reminder.source.startswith("series/") else None)
            if reminder.lane and reminder.send_at <= (last_at or reminder.send_at):
                yield self._describe(reminder)

    def _describe(self, reminder: Reminder) -> dict[str, object]:
        config = self._world.config
        person = self._store.peek(Recipient, reminder.owner) or Recipient(id="")
        reachable = (
            channel
            for channel in (reminder.channel, *reminder.fallbacks)
            if channel in person.addresses or config.channels[channel].provider == "webhook"
        )
        reminder = replace(reminder, channel=next(reachable, reminder.channel))
        line: dict[str, object] = {
            "id": reminder.id,
            "recipient": reminder.recipient,
            "channel": reminder.channel,
            "template": reminder.template,
            "send_at": utc(reminder.send_at),
            "expires_at": utc(reminder.expires_at),
        }
        if address := person.addresses.get(reminder.channel):
            line["to"] = address.value
        source = source_of(self._store, reminder)
        if content := word(config, reminder, source, person.language, "https://…/unsubscribe"):
            line |= {part: text for part, text in vars(content).items() if text}
            line |= {"segments": segments(content.text)} if reminder.channel == "sms" else {}
        return line
