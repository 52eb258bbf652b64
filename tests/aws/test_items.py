"""The converter loses nothing of any kind of record."""

from dataclasses import replace

from duebell.aws.items import from_item, to_item
from duebell.domain.bookkeeping import DropState, SandboxInbox, SandboxOutage, UnreadableMessage
from duebell.domain.edits import Edit, Edits, Revision
from duebell.domain.patients.name_keys import OtherSurname
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.external_ids import ExternalId
from duebell.domain.schedule.feeds import FeedState
from duebell.domain.schedule.imports import Fault, ImportOutcome, ImportReport
from duebell.domain.staff import Audience, RecentCall, RecentCalls, StaffMember, StaffSession
from duebell.table import KINDS
from duebell_tools.simulator import store
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.storm.model import Storm

NOT_SIMULATED = [
    DropState(last_good_at=1.5),
    ExternalId(id="x", waiting={"a": "{}"}),
    Edits(edits=(Edit(("locations", "north"), "phone", "", "a1"),)),
    FeedState(heard_at=1.5),
    ImportReport(
        id="i",
        at=1.5,
        way="app",
        outcome=ImportOutcome(
            counts={"rejected": 1},
            faults=(Fault(True, "", "is cut short", 1, ((2, ""),)),),
            sites=("",),
            span=(1.5, 2.5),
            columns=(("Notes", ""),),
        ),
    ),
    Revision(id="v", path=("templates", "visit", "", "sms"), at=1.5, values={"text": ""}),
    OtherSurname(id="p:0", recipient_key="p", name_key="a/b"),
    RecentCalls(calls=(RecentCall(1.5, "north", "a"),)),
    SandboxInbox(id="r", claims=("c",)),
    SandboxOutage(id="sms", until=1.5),
    StaffMember(id="m", email="jo@example.com", role="manager", sites=("north",), added_at=1.5),
    StaffSession(id="s", member="m", began_at=1.5, used_at=2.5),
    StaffText(
        id="t",
        at=1.5,
        phone_key="k",
        text="Hello",
        by="m",
        recipient_keys=("p",),
        shown_to=(Audience("north", True),),
    ),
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
