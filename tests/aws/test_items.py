"""The converter loses nothing of any kind of record."""

from dataclasses import replace

from duebell.aws.items import from_item, to_item
from duebell.domain.bookkeeping import DropState, SandboxInbox, SandboxOutage, UnreadableMessage
from duebell.domain.schedule.external_ids import ExternalId
from duebell.domain.schedule.feeds import FeedState
from duebell.table import KINDS
from duebell_tools.simulator import store
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.storm.model import Storm

NOT_SIMULATED = [
    DropState(last_good_at=1.5),
    ExternalId(id="x", waiting={"a": "{}"}),
    FeedState(heard_at=1.5),
    SandboxInbox(id="r", claims=("c",)),
    SandboxOutage(id="sms", until=1.5),
    UnreadableMessage(id="m", channel="sms", body="?"),
]


def test_every_kind_of_record_comes_back_as_it_was_written(monkeypatch):
    written = list(NOT_SIMULATED)

    def watched(record):
        written.append(record)
        return to_item(record)

    monkeypatch.setattr(store, "to_item", watched)
    for seed in range(12):
        ModelClinic(seed, often=["close"] * (seed % 2)).live()
        Storm(seed).live()
    assert {each.KIND for each in written} == set(KINDS)
    for record in (replace(each, etag="e") for each in written):
        assert from_item(type(record), to_item(record)) == record
