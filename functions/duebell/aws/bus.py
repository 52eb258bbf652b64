"""Reads the table's stream, and puts events on an EventBridge bus."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from duebell.aws.items import from_item
from duebell.domain.batching import batched
from duebell.publishing.events import SOURCE, Change, ClinicEvent
from duebell.table import parse_primary_key

if TYPE_CHECKING:
    from types_boto3_events import EventBridgeClient

_BATCH = 10  # the most that EventBridge takes in one call


class NotPublished(Exception):
    """EventBridge refused part of a batch. The stream hands the changes over again."""


def changes_in(records: Iterable[Mapping[str, Any]]) -> list[Change]:
    changes = []
    for change in (each["dynamodb"] for each in records if "NewImage" in each["dynamodb"]):
        kind, _ = parse_primary_key(change["Keys"]["pk"]["S"])
        old = from_item(kind, change["OldImage"]) if change.get("OldImage") else None
        at = change["ApproximateCreationDateTime"]
        changes.append(Change(old, from_item(kind, change["NewImage"]), at))
    return changes


def publish(
    client: "EventBridgeClient", bus: str, deployment: str, events: Iterable[ClinicEvent]
) -> None:
    for batch in batched(events, _BATCH):
        entries: list[Any] = [
            {
                "EventBusName": bus,
                "Source": SOURCE,
                "DetailType": each.type,
                "Detail": json.dumps(each.detail(deployment)),
            }
            for each in batch
        ]
        results = client.put_events(Entries=entries)["Entries"]
        if codes := {each["ErrorCode"] for each in results if each.get("ErrorCode")}:  # in a 200
            raise NotPublished(*codes)
