"""Items that an earlier release wrote get their new index keys, on the emulator's table."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from duebell.aws.attributes import to_attribute
from duebell.aws.store import DynamoStore
from duebell.domain.bookkeeping import Backfill
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.source import Appointment, Listing
from duebell.operations.reminders import Ledger
from duebell.privacy.name_search import find_by_name
from duebell.publishing.events import Change, events_of
from duebell.scheduling import backfill
from duebell.scheduling.upkeep import run_upkeep
from tests.storage.test_stored_data import began_at
from tests.storage.write_dump import CONFIG
from tests.support.clinic import Clinic
from tests.support.tables import create_table

NAME = {"names": to_attribute({"name": "María García López"})}


def upgraded(aws, path):
    """The dump's items as they were stored. In format 3, which has names, one patient gets one."""
    client = aws("dynamodb")
    name, items = create_table(client), [*map(json.loads, path.read_text().splitlines()[1:])]
    person = next(i for i in items if i.get("addresses", {}).get("M"))
    person |= NAME if path.stem.endswith("3") else {}
    for item in items:
        client.put_item(TableName=name, Item=item)
    return DynamoStore(client, name), person["id"]["S"]


def facts(store):
    """All but what a write or the new key changes."""
    found = [
        r for kind in (Recipient, Reminder, Appointment) for r in store.scan(kind, None, 999)[0]
    ]
    return {(each.KIND, each.id): each for each in found}


def plain(record):
    return replace(record, etag=None, **{"name_key": ""} if isinstance(record, Recipient) else {})


@pytest.mark.parametrize("dump", ["format-1", "format-3", "schedule-1", "schedule-3"])
def test_what_was_stored_is_found_and_nothing_else_changes(aws, monkeypatch, dump):
    monkeypatch.setattr(backfill, "_PAGE", 20)
    path = Path(__file__).with_name(f"{dump}.jsonl")
    store, named = upgraded(aws, path)
    before = facts(store)
    reminders = [each for each in before.values() if isinstance(each, Reminder)]
    truth = {state: {r.id for r in reminders if r.state is state} for state in State}
    assert truth[State.SUPPRESSED] | truth[State.CANCELLED] or dump.startswith("format")

    with Clinic(config=CONFIG, start_at=began_at(path), for_days=True) as clinic:

        def run(work):
            return clinic.run_to_end("act", lambda deps, _: [work(replace(deps, store=store))])[0]

        def ledger(deps):
            return {s: {r.id for r in Ledger(state=s).run(deps).reminders} for s in State}

        assert run(ledger) == truth
        run(lambda deps: backfill.run_backfill(deps, clinic.now + 50))
        found = run(lambda deps: find_by_name(deps, "maria garcia", 5))
        assert [each.id for each in found] == [named] * dump.endswith("3")
        assert run(ledger) == truth
        clinic.wait(900)
        run(lambda deps: backfill.run_backfill(deps, clinic.now + 50))
        after = facts(store)
        monkeypatch.setattr(store, "scan", None)
        monkeypatch.setattr(store, "put", None)
        run(lambda deps: backfill.run_backfill(deps, clinic.now + 50))
        for state in set(State) - {State.SENT, State.DELIVERED}:
            assert {r.id for r in run(Ledger(state=state).run).reminders} == truth[state]
        assert {k: plain(r) for k, r in after.items()} == {k: plain(r) for k, r in before.items()}
        changes = [Change(before[k], r, clinic.now) for k, r in after.items() if r != before[k]]
        assert run(lambda deps: events_of(deps, changes)) == []


def test_upkeep_goes_on_from_where_it_was_cut_off(open_office, monkeypatch):
    monkeypatch.setattr(backfill, "_PAGE", 2)
    office = open_office('[import.columns]\nname = "Patient"\n')
    office.take([{"kind": "recipient", "id": f"p{n}", "name": "Jo Doe"} for n in range(9)])
    office.book(start="03-02 09:30")
    office.book(start="03-04 11:30")
    store, listings = office.store, [each.id for each in office.store.all(Listing)]
    for person in store.all(Recipient):
        store.put(replace(person, name_key=""))
    for record in (*store.all(Backfill), *store.all(Listing)):
        store.delete(record)
    filed = []
    for _ in range(12):  # Each has time for a page or two.
        office.run_to_end("upkeep", lambda deps, _: [run_upkeep(deps, office.now + 10.1)])
        filed.append(sum(bool(each.name_key) for each in store.all(Recipient)))
    assert (filed[0] < 9, filed[-1]) == (True, 9)
    assert [each.id for each in store.all(Listing)] == listings != []


def test_a_new_stack_is_done_at_its_first_upkeep():
    with Clinic() as clinic:
        clinic.store.delete(*clinic.store.all(Backfill))
        clinic.wait(61)
        assert [(each.is_done, each.done) for each in clinic.store.all(Backfill)] == [(True, 0)]
