"""The simulator keeps records as they are, so only this shows that DynamoDB can hold each."""

from dataclasses import replace

from duebell.aws.items import from_item, to_item
from duebell.domain.bookkeeping import DropState, SandboxInbox, SandboxOutage, UnreadableMessage
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.external_ids import ExternalId
from duebell.domain.schedule.feeds import FeedHistory, FeedState
from duebell.table import KINDS
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.store import MemoryStore
from duebell_tools.simulator.storm.model import Storm

NOT_SIMULATED = [
    DropState(last_good_at=1.5),
    ExternalId(id="x", waiting={"a": "{}"}),
    FeedState(heard_at=1.5),
    Recipient(id="p", feed=FeedHistory(message_ids=("m",), stated_at={"start": 1.5})),
    SandboxInbox(id="r", claims=("c",)),
    SandboxOutage(id="sms", until=1.5),
    UnreadableMessage(id="m", channel="sms", body="?"),
]


def test_every_kind_of_record_comes_back_as_it_was_written(monkeypatch):
    written, put = list(NOT_SIMULATED), MemoryStore.put

    def watched(store, record):
        written.append(record)
        return put(store, record)

    monkeypatch.setattr(MemoryStore, "put", watched)
    for seed in range(12):
        ModelClinic(seed, often=["close"] * (seed % 2)).live()
        Storm(seed).live()
    assert {each.KIND for each in written} == set(KINDS)
    for record in (replace(each, etag="e") for each in written):
        assert from_item(type(record), to_item(record)) == record
