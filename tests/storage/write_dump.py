"""Writes what this release stores: `python -m tests.storage.write_dump FILE`.

Run it once for each new format, and never again for an old one.
"""

import json
import sys
from pathlib import Path

from duebell.aws.items import to_item
from duebell.config.model import ChannelConfig, Plan
from duebell.domain.providers.provider import Content, InboundText
from duebell.domain.reminders.plans import Step
from tests.support.builders import ACCEPTED, LOST, THROTTLED
from tests.support.clinic import Clinic

CONFIG = {
    "channels": {"sms": ChannelConfig(provider="twilio", attempts=1)},
    "templates": {"visit": {"": {"sms": Content("Room {{ room }}")}}},
    "plans": {"default": Plan(steps=(Step(before="1h", channels=("sms",), template="visit"),))},
}
ROOM = {"data": {"room": "4"}}
SOURCES = [
    {"kind": "appointment", "id": "a", "recipient": "p", "start": "2027-03-01T12:00"} | ROOM,
    {"kind": "series", "id": "s", "recipient": "p", "start": "2027-03-01T10:30"}
    | {"channel": "sms", "template": "visit", "rrule": "FREQ=HOURLY;COUNT=2", **ROOM},
]


def dump():
    with Clinic(config=CONFIG) as clinic:
        phones = {"p": "202-555-0141", "stopped": "202-555-0142", "erased": "202-555-0143"}
        clinic.take([{"kind": "recipient", "id": id, "phone": n} for id, n in phones.items()])
        clinic.answer(ACCEPTED, LOST, THROTTLED)
        for id, due_in in {"sent": 0, "unknown": 5, "dead": 10, "queued": 60, "later": 900}.items():
            clinic.add(id, recipient="p", due_in=due_in, **ROOM)
        for id in ("stopped", "erased"):
            clinic.add(id, recipient=id, due_in=900, **ROOM)
        clinic.take(SOURCES)
        clinic.wait(20)
        clinic.tell(InboundText("1", "+12025550142", "STOP"))
        clinic.tell(InboundText("2", "+12025550141", "running late"))
        clinic.call("called", appointment="a", outcome="confirmed")
        clinic.call("erase", recipient="erased")
        messages = {"queue": clinic.queues["sms"].bodies(), "dlq": clinic.dlqs["sms"].bodies()}
        # The simulated stack that loads a dump has a backfill item of its own.
        records = (each for each in clinic.store.dump() if each.KIND != "backfill")
        return [{"at": clinic.now} | messages, *map(to_item, records)]


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(json.dumps(line) + "\n" for line in dump()))
