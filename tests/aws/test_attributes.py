"""duebell's converters against boto3's."""

import json
from decimal import Decimal

from boto3.dynamodb.types import TypeDeserializer, TypeSerializer
from hypothesis import given
from hypothesis import strategies as st

from duebell.aws.attributes import from_attribute, from_json, to_attribute
from duebell.domain.bookkeeping import DailyCount
from duebell.domain.schedule.source import Appointment, DeskCall

NUMBERS = st.integers(-(10**18), 10**18) | st.floats(1e-30, 1e30) | st.floats(-1e30, -1e-30)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@given(VALUES)
def test_each_reads_what_the_other_writes(value):
    exact = json.loads(json.dumps(value), parse_float=Decimal)
    assert TypeDeserializer().deserialize(to_attribute(value)) == exact
    assert from_attribute(TypeSerializer().serialize(exact)) == value
    assert from_json(json.dumps({"a": TypeSerializer().serialize(exact)}).encode()) == {"a": value}


def test_only_a_blank_that_is_the_default_is_left_out():
    call = DeskCall(at=0, recipient_key="", quote=None, was_listed=False)
    stored = {"at", "recipient_key", "quote", "was_listed", "outcome"}
    assert set(to_attribute(call)["M"]) == stored
    assert set(to_attribute(DailyCount(id="d"))["M"]) == {"id", "reminders"}
    assert {"status", "data"} <= set(to_attribute(Appointment(id="a"))["M"])
