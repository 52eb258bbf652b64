"""The ledger finds a state through the indexes."""

from dataclasses import replace

import pytest

from duebell.domain.bookkeeping import Backfill
from duebell.domain.reminders.reminder import Event, State
from duebell.operation import BadRequest, pages
from duebell.operations.reminders import Ledger
from duebell.table import index_keys
from tests.support.builders import reminder
from tests.support.clinic import Clinic

# The clinic has no push channel.
SORTS = {"a": {}, "b": {"channel": "email"}, "c": {"channel": "push"}, "d": {"drill": True}}
SORTS |= {"answer:e": {}, "f": {"shard": 7}}


@pytest.fixture
def stocked(monkeypatch):
    """It has each sort of reminder in each state, with nothing due."""
    monkeypatch.setattr("duebell.operations.reminders._LEDGER_PAGE", 4)
    with Clinic() as clinic:
        later = dict.fromkeys(("send_at", "due_at", "expires_at", "held_until"), clinic.now + 9999)
        for state in State:
            for name, sort in SORTS.items():
                history = (Event(clinic.now, state, "no-address" if name == "b" else "template"),)
                stored = reminder(f"{name}-{state}")
                clinic.store.put(replace(stored, state=state, history=history, **later, **sort))
        clinic.wait(1)
        yield clinic


def listed(clinic, state, after=None):
    found = pages(clinic.dispatch, lambda key: Ledger(state=state, after=key or after))
    return [each.id for page in found for each in page.reminders]


def all_in(state):
    return [f"{name}-{state}" for name in sorted(SORTS)]


@pytest.mark.parametrize("state", State)
def test_each_is_listed_once_and_only_the_bulk_is_scanned(stocked, monkeypatch, state):
    scans, scan = [], stocked.store.scan
    monkeypatch.setattr(stocked.store, "scan", lambda *args: scans.append(args) or scan(*args))
    assert sorted(listed(stocked, state)) == sorted(all_in(state))
    assert bool(scans) == (state in ("sent", "delivered"))


def test_a_listing_that_began_before_the_backfill_ended_is_whole(stocked):
    store = stocked.store
    under_way = store.put(
        replace(*store.all(Backfill), is_done=False, done=3, began_at=stocked.now)
    )
    first = stocked.dispatch(Ledger(state="cancelled"))
    store.put(replace(under_way, is_done=True))
    rest = listed(stocked, "cancelled", first.after)
    assert sorted([each.id for each in first.reminders] + rest) == sorted(all_in("cancelled"))


def test_a_made_up_place_is_refused(stocked):
    with pytest.raises(BadRequest, match="after"):
        stocked.dispatch(Ledger(state="failed", after="#x"))


def test_the_fastest_channel_cannot_throttle_a_partition_of_ended_reminders():
    ended = (replace(reminder(f"r-{n}"), state=State.CANCELLED) for n in range(5000))
    partitions = [index_keys(each)["calendar"][0] for each in ended]
    assert max(map(partitions.count, set(partitions))) < 1000
