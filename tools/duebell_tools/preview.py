"""Shows what an import would schedule, by running the real one on a table in memory."""

from collections.abc import Iterator
from dataclasses import replace

from duebell.config.model import Config
from duebell.content.sms import segments
from duebell.domain.recipient import Recipient
from duebell.domain.record import utc
from duebell.domain.reminder import Reminder
from duebell.domain.source import Series
from duebell.intake import planner
from duebell.intake.reconcile import reconcile
from duebell.operations.dispatcher import Dispatcher
from duebell.queries import source_of
from duebell.sending.message import render_reminder
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore


class Preview:
    def __init__(self, config: Config, now: float, store: MemoryStore) -> None:
        self._store, self._deps = store, offline(config, StillRuntime(now), store)
        self.call = Dispatcher(self._deps, "act")

    def reminders(self, until: float | None, series_until: float) -> Iterator[dict[str, object]]:
        deps = self._deps
        for series in self._store.all(Series):
            if series.status == "booked":
                longer = planner.extended(series, deps.runtime.now(), until or series_until)
                reconcile(deps, self._store.put(longer))
        for reminder in sorted(self._store.all(Reminder), key=lambda r: (r.send_at, r.id)):
            last_at = until or (series_until if reminder.is_occurrence else None)
            if reminder.work_list and reminder.send_at <= (last_at or reminder.send_at):
                yield self._describe(reminder)

    def _describe(self, reminder: Reminder) -> dict[str, object]:
        config = self._deps.config
        person = self._store.peek(Recipient, reminder.recipient_key) or Recipient(id="")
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
        if content := render_reminder(
            config, reminder, source, person.language, "https://…/unsubscribe"
        ):
            line |= {part: text for part, text in vars(content).items() if text}
            line |= {"segments": segments(content.text)} if reminder.channel == "sms" else {}
        return line
