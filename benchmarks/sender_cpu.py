"""A warm sender's CPU for one appointment reminder through Twilio, beside a bare sender's."""

import io
import time
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from multiprocessing import Pipe, Process
from statistics import median

import requests

from benchmarks.real_table import GROUP, cpu_s, real_table
from duebell.domain.batching import batched
from duebell.domain.record import utc
from duebell.domain.reminders import transitions
from duebell.domain.reminders.queue_message import QueueMessage
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.source import Appointment
from duebell.intake.operations import Import
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import QueueDelivery
from duebell.providers.adapter import connect
from duebell.sending.batch import Sender
from tests.support.server import Answer, Server

REMINDERS, BATCH = 100, 5  # that is the batch's size at the default settings
RATE = 6  # so that a sender waits for each slot, as one of several does in a burst


def _serve(pipe):
    with Server() as server:
        server.respond = lambda request: Answer(201, body={"sid": "SM1"})
        pipe.send(server.url)
        pipe.recv()


@contextmanager
def provider():
    ours, theirs = Pipe()
    process = Process(target=_serve, args=(theirs,))
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send("stop")
        process.join()


def queued(deps, count):
    """The queue's messages for so many visits, whose first step is due."""
    visits = [
        {"kind": "appointment", "id": f"a-{n}", "recipient": f"p-{n}", "location": "site-1"}
        | {"start": utc(time.time() + 86_400), "phone": f"+1202555{n:04}"}
        for n in range(count)
    ]
    assert Dispatcher(deps, "act")(Import(records=visits)).created == count
    for visit in deps.store.get_many(Appointment, (each["id"] for each in visits)).values():
        due, now = deps.store.get(Reminder, visit.steps[0].id), time.time()
        reminder = deps.store.put(transitions.admit(due, now, token="t", arrives_at=now))
        yield QueueDelivery(reminder.id, "", QueueMessage.about(reminder).body, 1)


def bare_sender(client, table, session, url, ids):
    """Claim, POST, outcome. It checks nothing, renders nothing, and paces itself by sleeping."""

    def move(id, old, new):
        client.update_item(
            TableName=table,
            Key={"pk": {"S": f"bare/{id}"}},
            UpdateExpression="SET phase = :new",
            ConditionExpression="attribute_not_exists(pk) OR phase = :old",
            ExpressionAttributeValues={":old": {"S": old}, ":new": {"S": new}},
        )

    for id in ids:
        time.sleep(1 / RATE)
        move(id, "queued", "sending")
        session.post(url, auth=("AC1", "t"), data={"To": "+12025550100", "Body": "x" * 150})
        move(id, "sending", "sent")


def main():
    with provider() as url:
        sms = replace(GROUP.channels["sms"], url=url, rate=RATE)
        with real_table(replace(GROUP, channels=GROUP.channels | {"sms": sms})) as rig:
            compare(*rig, url)


def compare(deps, client, table, url):
    twilio, session = [connect(deps, deps.config.channels["sms"])], requests.Session()
    session.trust_env = False
    batches, calls = list(batched(queued(deps, REMINDERS), BATCH)), Counter()
    events = deps.store._client.meta.events
    events.register("before-call", lambda model, **_: calls.update([model.name]))

    def send(batch):
        with redirect_stdout(io.StringIO()):  # the metrics
            assert not Sender(deps, "sms", twilio, time.time() + 30).handle(batch)

    runs = [
        (cpu_s(send, b), cpu_s(bare_sender, client, table, session, url, [d.id for d in b]))
        for b in batches
    ]
    each = {name: count / REMINDERS for name, count in calls.items()}
    sent = deps.store.get_many(Reminder, (d.id for batch in batches for d in batch)).values()
    assert Counter(reminder.state for reminder in sent) == {State.SENT: REMINDERS}
    ours_ms, bare_ms = (1000 * median(cpus) / BATCH for cpus in zip(*runs, strict=True))
    print(f"sender {ours_ms:.1f} ms, bare {bare_ms:.1f} ms: {ours_ms / bare_ms:.2f} times")
    print(f"{sum(each.values()):.1f} table calls a reminder: {each}")


if __name__ == "__main__":
    main()
