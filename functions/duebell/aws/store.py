"""The Store, on one DynamoDB table."""

import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from duebell.aws.items import Item, from_item, key_of, to_item
from duebell.domain.record import Record
from duebell.ports import Bound, Conflict, Deleted, R
from duebell.table import Index

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient

_BATCH = 100
_BATCH_TRIES = 8


class DynamoStore:
    def __init__(self, client: "DynamoDBClient", table: str) -> None:
        self._client, self._table = client, table

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        key = key_of(kind, id)
        reply = self._client.get_item(TableName=self._table, Key=key, ConsistentRead=consistent)
        return from_item(kind, reply["Item"]) if "Item" in reply else None

    def get_many(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        keys = [key_of(kind, id) for id in dict.fromkeys(ids)]
        batches = (self._get_batch(keys[n : n + _BATCH]) for n in range(0, len(keys), _BATCH))
        records = (from_item(kind, item) for batch in batches for item in batch)
        return {record.id: record for record in records}

    def put(self, record: R) -> R:
        written = replace(record, etag=_new_etag())
        try:
            self._client.put_item(
                TableName=self._table, Item=to_item(written), **_unchanged(record)
            )
        except self._client.exceptions.ConditionalCheckFailedException as error:
            failure = _failure(type(record), error.response)
            # Our own etag: the write went through, its reply was lost, and boto3 tried again.
            if not isinstance(failure, Conflict) or failure.current.etag != written.etag:
                raise failure from None
        return written

    def delete(self, record: Record) -> None:
        key = key_of(type(record), record.id)
        try:
            self._client.delete_item(TableName=self._table, Key=key, **_unchanged(record))
        except self._client.exceptions.ConditionalCheckFailedException as error:
            raise _failure(type(record), error.response) from None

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
            raise _failure(kind, error.response) from None
        return from_item(kind, reply["Attributes"])

    def keys(self, index: Index, partition: str, start: str, stop: str, limit: int) -> list[str]:
        bounds = {":pk": partition, ":start": start, ":stop": stop}
        pages = self._client.get_paginator("query").paginate(
            TableName=self._table,
            IndexName=index,
            KeyConditionExpression=f"{index}_pk = :pk AND {index}_sk BETWEEN :start AND :stop",
            ExpressionAttributeValues={name: {"S": text} for name, text in bounds.items()},
            PaginationConfig={"MaxItems": limit, "PageSize": limit},
        )
        return [item[f"{index}_sk"]["S"] for page in pages for item in page["Items"]]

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
        return [from_item(kind, item) for item in reply["Items"]], last["pk"]["S"] if last else None

    def _get_batch(self, keys: list[Item]) -> list[Item]:
        items: list[Item] = []
        request: Any = {self._table: {"Keys": keys, "ConsistentRead": True}}
        for tries in range(_BATCH_TRIES):
            reply = self._client.batch_get_item(RequestItems=request)
            items += reply["Responses"].get(self._table, [])
            if not (request := reply.get("UnprocessedKeys")):
                return items
            time.sleep(0.02 * 2**tries)
        raise TimeoutError("DynamoDB keeps leaving keys unread")


def _new_etag() -> str:
    return secrets.token_urlsafe(9)


def _failure(kind: type[Record], response: Any) -> Conflict | Deleted:
    return Conflict(from_item(kind, response["Item"])) if "Item" in response else Deleted()


def _unchanged(record: Record) -> dict[str, Any]:
    condition: dict[str, Any] = {"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}
    if record.etag is None:
        return condition | {"ConditionExpression": "attribute_not_exists(pk)"}
    return condition | {
        "ConditionExpression": "etag = :read OR stamp = :read",  # its name in format 1
        "ExpressionAttributeValues": {":read": {"S": record.etag}},
    }
