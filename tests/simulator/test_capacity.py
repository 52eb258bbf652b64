"""What a call is billed, by the rules in DynamoDB's guide."""

from contextlib import suppress
from dataclasses import replace

import pytest

from duebell.domain.bookkeeping import UnreadableMessage
from duebell.ports import Conflict
from duebell_tools.simulator.capacity import MeteredStore
from duebell_tools.simulator.item_limits import checked_size
from duebell_tools.simulator.usage import Usage
from tests.support.builders import reminder

LARGE = UnreadableMessage(id="m", channel="sms", body="x" * 9000)  # 9 write units, 3 read units


@pytest.fixture
def usage():
    return Usage()


@pytest.fixture
def store(usage):
    return MeteredStore(float, float, usage)


def test_an_items_size():
    item = {"é": {"S": "né"}, "n": {"N": "-12300"}, "l": {"L": [{"M": {"b": {"BOOL": True}}}]}}
    assert checked_size(item) == (2 + 3) + (1 + 3) + (1 + 3 + 1 + (3 + 1 + 1 + 1))


def test_a_read_is_billed_by_4_kb_and_what_is_absent_as_one_unit(store, usage):
    store.put(LARGE)
    store.get(UnreadableMessage, "m", consistent=False)
    assert usage.read_units == 1.5
    store.get_many(UnreadableMessage, ["m", "m", "absent"])
    assert usage.read_units == 1.5 + 3 + 1


def test_a_write_is_billed_by_the_larger_item_even_if_it_fails(store, usage):
    large = store.put(LARGE)
    with suppress(Conflict):
        store.put(replace(LARGE, body=""))
    store.delete(store.put(replace(large, body="")))
    assert usage.write_units == 9 + 9 + 9 + 1


def test_a_transaction_costs_double_and_an_index_only_when_its_keys_change(store, usage):
    written = store.put_all([reminder("a"), reminder("b")])
    assert usage.write_units == 2 * (2 + 2)  # each is in two indexes
    store.put_all(written)
    assert usage.write_units == 8 + 2 * 2
