"""A simulated deployment, with the verbs that tests need."""

from collections import Counter

from duebell.config.model import ChannelConfig, Config
from duebell.domain.providers.provider import Outcome
from duebell.domain.record import utc
from duebell.domain.reminders.reminder import Reminder
from duebell.operations.dispatcher import serve_event
from duebell_tools.simulator.cloud import START_AT, Cloud
from duebell_tools.simulator.provider import FakeProvider
from duebell_tools.simulator.quota import Quota
from tests.support.builders import ACCEPTED


class Clinic(Cloud):
    def __init__(self, *, quota=None, start_at=START_AT, config=None, for_days=False, **settings):
        channel = ChannelConfig(**{"provider": "webhook", "rate": 10} | settings)
        defaults = {"name": "test", "region": "us-east-1", "timezone": "America/New_York"}
        channels = {"sms": channel, "email": channel}
        vendors = {
            name: FakeProvider(quota or Quota(rate=10_000), deduplicates=channel.idempotent)
            for name in (*channels, "voice")
        }
        config = Config(**defaults | {"channels": channels} | (config or {}))
        super().__init__(
            config,
            vendors,
            backups={name: FakeProvider(Quota(rate=10_000)) for name in channels},
            start_at=start_at,
            senders_a_second=1000,
            skip_idle_ticks=for_days,
        )
        self.sms, self.backup = vendors["sms"], self.backups["sms"]

    def call(self, operation, **fields):
        """Invoke `act` with an event, and return its JSON. None if the function died."""
        event = {"operation": operation} | fields
        return self.run_to_end("act", lambda deps, _: serve_event(deps, "act", event))

    def record(self, id, *, due_in=0, life=None, **more):
        who = {"id": id, "recipient": f"p-{id}", "channel": "sms", "template": "visit"}
        expires_at = life and utc(self.now + due_in + life)
        return who | {"send_at": utc(self.now + due_in), "expires_at": expires_at} | more

    def add(self, *ids, **fields):
        self.take([self.record(id, **fields) for id in ids])

    def take(self, records):
        for n in range(0, len(records), 500):
            assert self.call("import", records=records[n : n + 500])["rejections"] == []

    def answer(self, *results, then=ACCEPTED):
        """The SMS provider gives these replies in turn. It delivers what it accepts or loses."""
        script = iter(results)

        def behave(_):
            result = next(script, then)
            return result, result.outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN)

        self.sms.behaviour = behave

    def wait(self, seconds):
        self.kernel.sleep(seconds)

    def reminder(self, id):
        return self.store.peek(Reminder, id)

    def state(self, id):
        return self.reminder(id).state

    def states(self):
        return Counter(reminder.state.value for reminder in self.store.all(Reminder))

    def status(self, channel="sms"):
        return self.call("status")["channels"][channel]


def numbered(count, prefix="r"):
    return [f"{prefix}-{n}" for n in range(count)]
