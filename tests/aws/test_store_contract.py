"""What the services rely on, held against every store."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from botocore.exceptions import ClientError

from duebell.aws.store import DynamoStore
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.pacer import Pacer
from duebell.domain.providers.slots import SlotCounter
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder, State, WorkList
from duebell.domain.schedule.source import Appointment
from duebell.domain.statements import Span, Statement
from duebell.ports import Bound, Conflict, Deleted, update
from duebell.scheduling.backlog import Backlog
from duebell.table import primary_key
from duebell_tools.preview_store import PreviewStore
from duebell_tools.simulator.store import MemoryStore
from tests.support.builders import NOW, reminder

# A preview's store keeps none of DynamoDB's limits.
like_dynamodb = pytest.mark.parametrize("store", ["memory", "dynamodb"], indirect=True)


@pytest.fixture(params=["memory", "dynamodb", "preview"])
def store(request):
    if request.param == "preview":
        return PreviewStore()
    if request.param == "memory":
        return MemoryStore()
    return DynamoStore(*request.getfixturevalue("table"))


def test_a_record_comes_back_whole(store):
    written = store.put(reminder(data='{"n":1e400,"é":""}', due_at=NOW + 0.123456789))
    assert store.get(Reminder, "r-1") == written
    assert store.get(Reminder, "r-2") is None
    assert store.get(Pacer, "r-1") is None


def test_creating_never_overwrites(store):
    first = store.put(reminder())
    with pytest.raises(Conflict) as conflict:
        store.put(reminder())
    assert conflict.value.current == first


def test_a_write_from_an_old_read_is_refused(store):
    read = store.put(reminder())
    newer = store.put(replace(read, attempts=1))
    with pytest.raises(Conflict) as conflict:
        store.put(replace(read, attempts=2))
    assert conflict.value.current == newer == store.get(Reminder, "r-1")


def test_a_write_does_not_bring_back_what_was_deleted(store):
    read = store.put(reminder())
    newer = store.put(read)
    with pytest.raises(Conflict):
        store.delete(read)
    store.delete(newer)
    assert store.keys("owner", "p-1", "r", "s", 1) == []
    with pytest.raises(Deleted):
        update(store, newer, lambda r: transitions.cancel(r, NOW))
    assert store.get(Reminder, "r-1") is None


def test_of_two_claims_from_one_read_only_the_first_holds(store):
    queued = store.put(transitions.admit(reminder(), NOW, token="m", arrives_at=NOW))

    def claim(name):
        return update(
            store,
            queued,
            lambda r: transitions.claim(r, NOW, token="m", claim=name, idempotent=False),
        )

    assert [claim("a").claim, claim("b").claim] == ["a", "a"]


def test_get_many_takes_any_number_and_repeats(store):
    ids = [f"r-{n}" for n in range(130)]
    for id in ids:
        store.put(reminder(id))
    assert sorted(store.get_many(Reminder, [*ids, "r-0", "absent"])) == sorted(ids)
    assert store.get_many(Reminder, []) == {}


def test_get_all_reads_several_kinds_under_one_id(store):
    written = [store.put(reminder("sms")), store.put(Pacer(id="sms"))]
    keys = [(Reminder, "sms"), (Pacer, "sms")]
    assert store.get_all([*keys, (SlotCounter, "sms")]) == dict(zip(keys, written, strict=True))


def test_restating_writes_each_record_that_is_still_as_it_was_read(store):
    said = (Statement(Span(1.5, 2, 3), {"status": "booked", "type": ""}),)
    read = [store.put(Appointment(id=id, location="east")) for id in "abc"]
    read += [store.put(Recipient(id="p"))]
    newer = store.put(replace(read[1], location="west"))
    store.delete(read[2])
    written = store.restate([replace(each, statements=said) for each in read])
    stored = [store.get(type(each), each.id) for each in read]
    assert written == [stored[0], None, None, stored[3]]
    assert (stored[0].statements, stored[3].statements, stored[1:3]) == (said, said, [newer, None])
    with pytest.raises(Conflict):
        store.put(read[0])


def test_put_all_writes_all_or_nothing(store):
    written = store.put_all([reminder("a"), Pacer(id="sms")])
    assert written == [store.get(Reminder, "a"), store.get(Pacer, "sms")]
    assert store.put_all([reminder("b"), Pacer(id="sms", paused=True)]) is None
    assert (store.get(Reminder, "b"), store.get(Pacer, "sms")) == (None, written[1])
    assert store.put(replace(written[0], attempts=1)).attempts == 1


def refused():
    return pytest.raises(ClientError, match="ValidationException")


@like_dynamodb
def test_a_read_gives_what_the_converter_makes_of_a_record(store):
    store.put(reminder(fallbacks=["email"], state="queued"))
    read = store.get(Reminder, "r-1")
    assert read.fallbacks == ("email",)
    assert read.state is State.QUEUED


@like_dynamodb
def test_an_item_holds_400_kb(store):
    store.put(reminder("fits", data="é" * 199 * 1024))
    with refused():
        store.put(reminder("large", data="é" * 200 * 1024))
    with refused():
        store.put_all([reminder("small"), reminder("large", data="é" * 200 * 1024)])
    assert list(store.get_many(Reminder, ["fits", "small", "large"])) == ["fits"]


@like_dynamodb
def test_a_primary_key_holds_2048_bytes(store):
    longest = "x" * (2048 - len(primary_key(Pacer, "")))
    assert store.put(Pacer(id=longest)) == store.get(Pacer, longest)
    with refused():
        store.put(Pacer(id=longest + "x"))
    with refused():
        store.get(Pacer, longest + "x")


def test_the_keys_of_an_index_hold_2048_and_1024_bytes():
    store = MemoryStore()  # AWS documents these limits, but the emulator lacks them
    store.put(reminder("x" * 900, recipient_key="k" * 2048))
    with refused():
        store.put(reminder(recipient_key="k" * 2049))
    with refused():
        store.put(reminder("x" * 1024))


@pytest.mark.parametrize("number", [0.0, 1e-130, -9.9e125, 10**38 - 1, 10**100, 1.5e-7])
@like_dynamodb
def test_a_number_in_range_is_kept(store, number):
    store.put(SlotCounter(id="sms", next_at=number))
    assert store.get(SlotCounter, "sms").next_at == float(number)


@pytest.mark.parametrize("number", [math.inf, math.nan, 1e126, -1e126, 9e-131, 10**38 + 1])
@like_dynamodb
def test_a_number_out_of_range_is_refused(store, number):
    with refused():
        store.put(SlotCounter(id="sms", next_at=number))


@like_dynamodb
def test_a_transaction_holds_up_to_100_different_items_and_4_mb(store):
    small = [Pacer(id=str(n)) for n in range(101)]
    large = [reminder(f"r-{n}", data="x" * 390 * 1024) for n in range(11)]
    for records in ([], small, small[:1] * 2, large):
        with refused():
            store.put_all(records)
    assert [len(store.put_all(each)) for each in (small[:100], large[:10])] == [100, 10]


@pytest.mark.parametrize("query", [("p-1", "s", "r", 1), ("p-1", "r", "s", 0), ("", "r", "s", 1)])
@like_dynamodb
def test_a_query_needs_a_partition_ordered_bounds_and_a_limit(store, query):
    with refused():
        store.keys("owner", *query)


def add_slot(store, by_s, earliest, latest):
    slot = {"next_at": by_s, "busy_s": by_s, "slots": 1}
    return store.add(SlotCounter, "sms", slot, bound=Bound("next_at", earliest, latest))


def test_a_counter_is_added_to_only_within_bounds(store):
    with pytest.raises(Deleted):
        add_slot(store, 1, 0, NOW)
    first = store.put(SlotCounter(id="sms", next_at=NOW))
    longer = add_slot(store, 0.25, NOW, NOW)
    assert (longer.next_at, longer.busy_s, longer.slots) == (NOW + 0.25, 0.25, 2)
    for earliest, latest in ((NOW + 1, NOW + 2), (NOW - 1, NOW)):
        with pytest.raises(Conflict) as conflict:
            add_slot(store, 1, earliest, latest)
        assert conflict.value.current.next_at == NOW + 0.25
    with pytest.raises(Conflict):
        store.put(first)


def test_no_slot_is_given_twice(table):
    store = DynamoStore(*table)
    store.put(SlotCounter(id="sms", next_at=NOW))
    with ThreadPoolExecutor(8) as pool:
        extend = lambda _: add_slot(store, 0.5, 0, 2 * NOW)  # noqa: E731
        assert len({each.next_at for each in pool.map(extend, range(40))}) == 40


def test_keys_are_ordered_bounded_and_limited(store):
    for id in "dacb":
        store.put(reminder(id))
    keys = [f"reminder/{id}" for id in "abcd"]
    assert store.keys("owner", "p-1", keys[1], keys[2], 10) == keys[1:3]
    assert store.keys("owner", "p-1", "r", "s", 3) == keys[:3]
    assert store.keys("owner", "p-2", "r", "s", 3) == []


def test_finished_work_leaves_the_index(store):
    update(store, store.put(reminder()), lambda r: transitions.cancel(r, NOW))
    assert list(Backlog(store, "sms", WorkList.OPEN, NOW)) == []


def test_a_backlog_is_read_by_deadline_across_minutes_shards_and_pages(store):
    due = [
        reminder(f"r-{n}", due_at=NOW - 45 * (n % 3), expires_at=NOW + 1 + n * 37 % 90, shard=n % 2)
        for n in range(180)
    ]
    for each in (*due, reminder("later", due_at=NOW + 5), reminder("over", expires_at=NOW)):
        store.put(each)
    backlog = Backlog(store, "sms", WorkList.OPEN, NOW + 60)
    live = list(backlog.live(NOW, due_by=NOW))
    assert sorted(entry.id for entry in live) == sorted(each.id for each in due)
    assert [entry.expires_at for entry in live] == sorted(each.expires_at for each in due)
    assert [entry.id for entry in backlog.overdue(NOW)] == ["over"]


def test_a_scan_pages_through_one_kind(store):
    store.put(Pacer(id="sms"))
    for n in range(7):
        store.put(reminder(f"r-{n}"))
    found, after = store.scan(Reminder, None, 3)
    while after:
        page, after = store.scan(Reminder, after, 3)
        found += page
    assert sorted(each.id for each in found) == [f"r-{n}" for n in range(7)]
