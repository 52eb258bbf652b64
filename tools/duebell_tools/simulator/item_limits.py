"""An item's size as DynamoDB's guide counts it, and what DynamoDB refuses to take."""

from collections.abc import Sequence
from decimal import Decimal

from botocore.exceptions import ClientError

from duebell.aws.attributes import Attribute
from duebell.aws.items import Item

PARTITION_KEY_BYTES, SORT_KEY_BYTES = 2048, 1024

_ITEM_BYTES = 400 * 1024
_TRANSACTION_ITEMS, _TRANSACTION_BYTES = 100, 4 * 1024 * 1024
_DIGITS, _EXPONENTS = 38, range(-130, 126)


class Invalid(ClientError):
    """The error that boto3 raises for such a request."""

    def __init__(self, cause: str) -> None:
        super().__init__({"Error": {"Code": "ValidationException", "Message": cause}}, "simulated")


def check_key(key: str, most_bytes: int) -> None:
    if not 0 < len(key.encode()) <= most_bytes:
        raise Invalid(f"a key must have 1 to {most_bytes} bytes")


def check_transaction(keys: Sequence[object], size_bytes: int) -> None:
    if not 0 < len(keys) <= _TRANSACTION_ITEMS:
        raise Invalid(f"a transaction must have 1 to {_TRANSACTION_ITEMS} items")
    if len(set(keys)) < len(keys):
        raise Invalid("a transaction cannot write one item twice")
    if size_bytes > _TRANSACTION_BYTES:
        raise Invalid("a transaction holds 4 MB at most")


def checked_size(item: Item) -> int:
    """In bytes. Raises if the item is too large, or has a number that cannot be stored."""
    if (size_bytes := _map_bytes(item)) > _ITEM_BYTES:
        raise Invalid("an item holds 400 KB at most")
    return size_bytes


def _map_bytes(attributes: Item) -> int:
    return len("".join(attributes).encode()) + sum(map(_value_bytes, attributes.values()))


def _value_bytes(value: Attribute) -> int:
    if "S" in value:
        return len(value["S"].encode())
    if "N" in value:
        return 1 + (_significant_digits(value["N"]) + 1) // 2
    if "L" in value:
        return 3 + len(value["L"]) + sum(map(_value_bytes, value["L"]))
    if "M" in value:
        return 3 + len(value["M"]) + _map_bytes(value["M"])
    return 1


def _significant_digits(number: str) -> int:
    digits = number.replace(".", "").strip("-0")
    if not digits or (digits.isdigit() and len(number) <= _DIGITS):  # which is always in range
        return len(digits)
    exact = Decimal(number)
    digits = digits.partition("e")[0]
    if not exact.is_finite() or len(digits) > _DIGITS or exact.adjusted() not in _EXPONENTS:
        raise Invalid("a number is out of range, or has more than 38 digits")
    return len(digits)
