"""What only the DynamoDB store has to get right."""

import json
from dataclasses import replace
from threading import Barrier
from types import SimpleNamespace

import pytest

from duebell.aws.items import NewerFormat, to_item
from duebell.aws.store import DynamoStore
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.slots import SlotCounter
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Bound, Conflict
from tests.support.builders import ACCEPTED, NOW, reminder


def test_a_write_whose_reply_was_lost_is_a_success(table):
    client, name = table
    replies = []

    def lose_the_first_reply(response, **_):
        replies.append(response[0].status_code)
        return 0 if len(replies) == 1 else None  # seconds until boto3 tries again

    client.meta.events.register_first("needs-retry.dynamodb.PutItem", lose_the_first_reply)
    store = DynamoStore(client, name)
    written = store.put(reminder())
    assert replies == [200, 400]
    assert store.get(Reminder, "r-1") == written


def test_a_write_that_meets_a_transaction_is_tried_again(table):
    client, name = table
    error = {"Error": {"Code": "TransactionConflictException"}}
    refusals = [(SimpleNamespace(status_code=400), error)] * 2
    client.meta.events.register(
        "before-call.dynamodb.PutItem", lambda **_: refusals.pop() if refusals else None
    )
    store = DynamoStore(client, name)
    assert (store.put(reminder()), refusals) == (store.get(Reminder, "r-1"), [])


def test_botocore_passes_items_through_as_documents(table):
    model = table[0].meta.service_model.operation_model
    assert model("PutItem").input_shape.members["Item"].is_document_type
    assert model("GetItem").output_shape.members["Item"].is_document_type


def test_unprocessed_keys_are_asked_for_again(table):
    client, name = table
    store = DynamoStore(client, name)
    for id in "abc":
        store.put(reminder(id))

    def serve_one(parsed, **_):
        first, *rest = parsed["Responses"][name]
        parsed["Responses"][name] = [first]
        keys = [{"pk": json.loads(bytes(item))["pk"]} for item in rest]
        parsed["UnprocessedKeys"] = keys and {name: {"Keys": keys}}

    client.meta.events.register("after-call.dynamodb.BatchGetItem", serve_one)
    assert sorted(store.get_many(Reminder, "abc")) == ["a", "b", "c"]


def test_the_batches_of_a_large_read_are_under_way_together(table):
    client, name = table
    store, ids = DynamoStore(client, name), [f"r-{n}" for n in range(250)]
    written = {id: store.put(reminder(id)) for id in ids[::50]}
    all_three = Barrier(3, timeout=60)

    def meet(**_):
        all_three.wait()

    client.meta.events.register("before-send.dynamodb.BatchGetItem", meet)
    assert store.get_many(Reminder, ids) == written


def test_a_refused_read_is_still_botocores_error(table):
    store = DynamoStore(table[0], "no-such-table")
    with pytest.raises(table[0].exceptions.ResourceNotFoundException):
        store.get_many(Reminder, "a")


def test_an_item_from_a_later_release_is_not_misread(table):
    client, name = table
    client.put_item(TableName=name, Item=to_item(reminder()) | {"format": {"N": "99"}})
    with pytest.raises(NewerFormat):
        DynamoStore(client, name).get(Reminder, "r-1")


def test_an_ordinary_item_costs_one_write_unit():
    now, token = NOW + 0.1234567, "x" * 12
    item = reminder(
        "x" * 36,
        recipient="y" * 36,
        recipient_key="z" * 24,
        etag=token,
        data=json.dumps({"room": "4"}),
    )
    item = transitions.admit(item, now, token=token, arrives_at=now)
    item = transitions.claim(item, now, token=token, claim=token, idempotent=False)
    sent = transitions.record_result(
        item,
        now,
        claim=token,
        result=ACCEPTED,
        rules=transitions.RetryRules(0, 5, idempotent=False),
    )

    def size(value):  # at least what DynamoDB counts
        ((kind, inner),) = value.items()
        return 3 + sum(1 + size(v) for v in inner) if kind == "L" else len(str(inner))

    for each in (item, sent):
        assert sum(len(name) + size(value) for name, value in to_item(each).items()) <= 1024


def test_an_item_of_format_1_is_changed_only_by_whoever_read_it_last(table):
    client, name = table
    store = DynamoStore(client, name)
    old = {"pk": {"S": "line/a"}, "id": {"S": "a"}, "stamp": {"S": "x"}, "format": {"N": "1"}}
    for change in (
        lambda counter: store.put(replace(counter, next_at=6)),
        lambda _: store.add(SlotCounter, "a", {"next_at": 1}, bound=Bound("next_at", 0, 9)),
    ):
        client.put_item(TableName=name, Item=old | {"next_at": {"N": "5"}})
        read = store.get(SlotCounter, "a")
        written = change(read)
        with pytest.raises(Conflict):
            store.put(read)
        assert store.put(written).next_at == 6


def test_an_item_of_an_older_format_is_never_restated_in_part(table):
    client, name = table
    store = DynamoStore(client, name)
    person = store.put(Recipient(id="p"))
    client.put_item(TableName=name, Item=to_item(person) | {"format": {"N": "3"}})
    assert store.restate([person]) == [None]
