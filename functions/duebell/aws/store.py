"""The Store, on one DynamoDB table."""

import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from msgspec import Raw

from duebell.aws.attributes import from_json, to_attribute
from duebell.aws.clients import BATCH_KEYS
from duebell.aws.fast_parsing import decode_with_msgspec
from duebell.aws.items import FORMAT, Item, from_fields, from_item, key_of, to_item
from duebell.domain.batching import batched
from duebell.domain.copying import replace
from duebell.domain.record import Record
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Bound, Conflict, Deleted, Key, R, Stated
from duebell.queries import owned_by
from duebell.table import Index, parse_primary_key, primary_key

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient

_TRIES = 8
_BATCHES_AT_ONCE = 8  # Each needs a connection, whose handshake costs a new process some CPU.
_ABSENT = {"ConditionExpression": "attribute_not_exists(pk)"}


class DynamoStore:
    def __init__(self, client: "DynamoDBClient", table: str) -> None:
        self._client, self._table = client, table
        self._reminders_of = partial(owned_by, self, Reminder)
        decode_with_msgspec(client)

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        key = key_of(kind, id)
        reply = self._client.get_item(TableName=self._table, Key=key, ConsistentRead=consistent)
        return self._read(kind, reply["Item"]) if "Item" in reply else None

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        return {id: found for (_, id), found in self.get_all((kind, id) for id in ids).items()}

    def get_all(self, keys: Iterable[Key], *, consistent: bool = True) -> dict[Key, Any]:
        wanted = [key_of(*key) for key in dict.fromkeys(keys)]
        get_batch = partial(self._get_batch, consistent=consistent)
        if len(batches := list(batched(wanted, BATCH_KEYS))) < 2:  # A thread would only cost CPU.
            return self._read_batches(map(get_batch, batches))
        with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
            return self._read_batches(pool.map(get_batch, batches))

    def put_all(self, records: Sequence[Record]) -> list[Any] | None:
        written = [replace(record, etag=_new_etag()) for record in records]
        puts: list[Any] = [
            {"Put": {"TableName": self._table, "Item": to_item(new), **_unchanged(old)}}
            for old, new in zip(records, written, strict=True)
        ]
        try:  # boto3 adds a token, so its own retry does not fail against the first try
            self._client.transact_write_items(TransactItems=puts)
        except self._client.exceptions.TransactionCanceledException:
            return None
        return written

    def restate(self, records: Sequence[Stated]) -> list[Any]:
        """Only PartiQL has conditional writes in a batch that is no transaction."""
        written = [replace(record, etag=_new_etag()) for record in records]
        # An item of an older format has to be written whole.
        statement = (
            f'UPDATE "{self._table}" SET "statements"=? SET "etag"=?'
            f' WHERE "pk"=? AND "etag"=? AND "format"={FORMAT}'
        )
        values = (
            (new.statements, new.etag, primary_key(type(old), old.id), old.etag)
            for old, new in zip(records, written, strict=True)
        )
        statements: list[Any] = [
            {"Statement": statement, "Parameters": list(map(to_attribute, each))} for each in values
        ]
        replies = self._client.batch_execute_statement(Statements=statements)["Responses"]
        return [None if "Error" in r else new for new, r in zip(written, replies, strict=True)]

    def put(self, record: R) -> R:
        for tries in range(_TRIES - 1):
            try:
                return self._put(record)
            except self._client.exceptions.TransactionConflictException:  # boto3 does not retry it
                time.sleep(0.02 * 2**tries)
        return self._put(record)

    def delete(self, record: Record) -> None:
        key = key_of(type(record), record.id)
        try:
            self._client.delete_item(TableName=self._table, Key=key, **_unchanged(record))
        except self._client.exceptions.ConditionalCheckFailedException as error:
            raise self._failure(type(record), error.response) from None

    def add(self, kind: type[R], id: str, amounts: Mapping[str, float], *, bound: Bound) -> R:
        numbers = {**amounts, "lowest": bound.lowest, "highest": bound.highest}
        values: Item = {f":{name}": {"N": repr(number)} for name, number in numbers.items()}
        sums = ", ".join(f"{name} :{name}" for name in amounts)
        try:
            reply = self._client.update_item(
                TableName=self._table,
                Key=key_of(kind, id),
                UpdateExpression=f"ADD {sums} SET etag = :etag REMOVE stamp",
                ConditionExpression=f"{bound.field} BETWEEN :lowest AND :highest",
                ExpressionAttributeValues=values | {":etag": {"S": _new_etag()}},
                ReturnValues="ALL_NEW",
                ReturnValuesOnConditionCheckFailure="ALL_OLD",
            )
        except self._client.exceptions.ConditionalCheckFailedException as error:
            raise self._failure(kind, error.response) from None
        return self._read(kind, reply["Attributes"])

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        bounds = {":pk": partition, ":start": start, ":stop": stop}
        keys: list[str] = []
        resume: dict[str, Any] = {}
        while True:  # without a paginator, which boto3 builds anew for each query
            page = self._client.query(
                TableName=self._table,
                IndexName=index,
                KeyConditionExpression=f"{index}_pk = :pk AND {index}_sk BETWEEN :start AND :stop",
                ExpressionAttributeValues={name: {"S": text} for name, text in bounds.items()},
                ProjectionExpression=f"{index}_sk",
                Limit=limit - len(keys),
                **resume,
            )
            keys += [item[f"{index}_sk"]["S"] for item in page["Items"]]
            if len(keys) >= limit or "LastEvaluatedKey" not in page:
                return keys
            resume = {"ExclusiveStartKey": page["LastEvaluatedKey"]}

    def scan(self, kind: type[R], after: str | None, limit: int) -> tuple[list[R], str | None]:
        resume: dict[str, Any] = {"ExclusiveStartKey": {"pk": {"S": after}}} if after else {}
        reply = self._client.scan(
            TableName=self._table,
            FilterExpression="begins_with(pk, :kind)",
            ExpressionAttributeValues={":kind": key_of(kind, "")["pk"]},
            ConsistentRead=True,
            Limit=limit,
            **resume,
        )
        last = reply.get("LastEvaluatedKey")
        records = [self._read(kind, item) for item in reply["Items"]]
        return records, last["pk"]["S"] if last else None

    def _put(self, record: R) -> R:
        written = replace(record, etag=_new_etag())
        try:
            self._client.put_item(
                TableName=self._table, Item=to_item(written), **_unchanged(record)
            )
        except self._client.exceptions.ConditionalCheckFailedException as error:
            failure = self._failure(type(record), error.response)
            # Our own etag: the write went through, its reply was lost, and boto3 tried again.
            if not isinstance(failure, Conflict) or failure.current.etag != written.etag:
                raise failure from None
        return written

    def _read(self, kind: type[R], item: Item) -> R:
        return from_item(kind, item, self._reminders_of)

    def _read_batches(self, batches: Iterable[list[Raw]]) -> dict[Key, Any]:
        records = {}
        for fields in map(from_json, chain.from_iterable(batches)):
            key = parse_primary_key(fields["pk"])
            records[key] = from_fields(key[0], fields, self._reminders_of)
        return records

    def _failure(self, kind: type[Record], response: Any) -> Conflict | Deleted:
        return Conflict(self._read(kind, response["Item"])) if "Item" in response else Deleted()

    def _get_batch(self, keys: list[Item], *, consistent: bool) -> list[Raw]:
        items: list[Any] = []
        request: Any = {self._table: {"Keys": keys, "ConsistentRead": consistent}}
        for tries in range(_TRIES):
            reply = self._client.batch_get_item(RequestItems=request)
            items += reply["Responses"].get(self._table, [])
            if not (request := reply.get("UnprocessedKeys")):
                return items
            time.sleep(0.02 * 2**tries)
        raise TimeoutError("DynamoDB keeps leaving keys unread")


def _new_etag() -> str:
    return secrets.token_urlsafe(9)


def _unchanged(record: Record) -> dict[str, Any]:
    condition: dict[str, Any] = {"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}
    if record.etag is None:
        return condition | _ABSENT
    return condition | {
        "ConditionExpression": "etag = :read OR stamp = :read",  # its name in format 1
        "ExpressionAttributeValues": {":read": {"S": record.etag}},
    }
