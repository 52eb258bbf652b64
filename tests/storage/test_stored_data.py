"""What an earlier release stored opens whole, and its reminders are carried through."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from duebell import table
from duebell.aws.items import from_item, to_item
from duebell.domain.reminder import Reminder
from duebell.domain.source import Source
from duebell_tools.restore import restore_missing
from duebell_tools.simulator.store import MemoryStore
from tests.storage.write_dump import CONFIG, ROOM, SOURCES
from tests.support.clinic import Clinic

DUMPS = sorted(Path(__file__).parent.glob("format-*.jsonl"))


RENAMED = {"stamp": "etag", "look_at": "next_check_at", "owner": "recipient_key"}
RENAMED |= {"wanted": "planned", "unwanted": "to_withdraw"}


def holds(new, old):
    """Whether the new attribute says all that the old one did."""
    ((kind, value),) = old.items()
    if kind == "M":
        return all(holds(new["M"][name], each) for name, each in value.items())
    if kind == "L":
        return all(holds(*pair) for pair in zip(new["L"], value, strict=True))
    return float(new["N"]) == float(value) if kind == "N" else new == old


def load(path, store):
    head, *items = map(json.loads, path.read_text().splitlines())
    for item in items:
        record = from_item(table.parse_primary_key(item["pk"]["S"])[0], item)
        rewritten = to_item(record)
        for name, value in item.items():
            derived = name == "format" or (name == "fingerprint" and isinstance(record, Source))
            assert derived or holds(rewritten[RENAMED.get(name, name)], value), name
        store.put(replace(record, etag=None))
    return head


def began_at(path):
    return json.loads(path.read_text().splitlines()[0])["at"]


@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.stem)
def test_it_is_carried_through_to_the_end(path):
    with Clinic(config=CONFIG, start_at=began_at(path)) as clinic:
        head = load(path, clinic.store)
        clinic.queues["sms"].send([(body, 0) for body in head["queue"]])
        clinic.dlqs["sms"].send([(body, 0) for body in head["dlq"]])
        assert clinic.call("import", records=SOURCES)["unchanged"] == 2
        clinic.call("redrive", channel="sms")
        clinic.wait(3 * 3600)
        sent = sorted(call.id.partition(".")[0] for call in clinic.sms.calls)
        assert sent == ["a", "dead", "later", "queued", "s", "s"]
        assert {call.message.content.text for call in clinic.sms.calls} == {"Room 4"}
        assert "message-lost" not in str(clinic.reminder("queued").history)
        assert clinic.states() == {"sent": 7, "unknown": 1, "suppressed": 1}
        assert [reply["text"] for reply in clinic.call("replies")["replies"]] == ["running late"]
        again = clinic.record("new", recipient="erased", **ROOM)
        assert clinic.call("import", records=[again])["stale"] == 1


def test_a_restore_sends_nothing_that_may_have_gone_since_the_backup():
    backup = MemoryStore()
    load(DUMPS[-1], backup)
    with Clinic(config=CONFIG, start_at=began_at(DUMPS[-1]) + 2400) as clinic:
        clinic.call("erase", recipient="stopped")
        assert restore_missing(backup, clinic.store, lambda: clinic.now)["reminder"] == 8
        assert not restore_missing(backup, clinic.store, lambda: clinic.now)
        clinic.wait(3 * 3600)
        assert sorted(call.id.partition(".")[0] for call in clinic.sms.calls) == ["a", "s"]
        unknown = [
            r.id.partition(".")[0] for r in clinic.store.all(Reminder) if r.state == "unknown"
        ]
        assert sorted(unknown) == ["dead", "later", "queued", "s", "unknown"]
