"""Decodes DynamoDB's large replies with msgspec, in place of botocore's parser."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict

import msgspec

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient


class _Batch(TypedDict, total=False):
    # Each item stays text until its turn. Thousands of decoded ones would keep the collector busy.
    Responses: dict[str, list[msgspec.Raw]]
    UnprocessedKeys: dict[str, Any]


_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {
    "BatchGetItem": msgspec.json.Decoder(_Batch),
    "Query": msgspec.json.Decoder(),
}


def decode_with_msgspec(client: "DynamoDBClient") -> None:
    """From now on, the client's `batch_get_item` gives each item as its JSON text."""
    for operation, decoder in _DECODERS.items():
        event = f"before-parse.dynamodb.{operation}"
        client.meta.events.register(event, partial(_decode, decoder), unique_id=f"duebell.{event}")


def _decode(
    decoder: msgspec.json.Decoder[Any],
    response_dict: dict[str, Any],
    customized_response_dict: dict[str, Any],
    **_: object,
) -> None:
    """An error or a damaged reply is left to botocore, which knows when to try again."""
    if response_dict["status_code"] == 200:
        with suppress(msgspec.DecodeError):
            customized_response_dict |= decoder.decode(response_dict["body"])
            response_dict["body"] = b""
