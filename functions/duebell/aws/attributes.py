"""DynamoDB's attribute values. boto3's converters go through Decimal, which costs more CPU."""

from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from datetime import date
from functools import cache
from types import NoneType
from typing import Any

import msgspec

Attribute = dict[str, Any]
_Writer = Callable[[Any], Attribute]


def to_attribute(value: Any) -> Attribute:
    """A dataclass leaves out the fields that are blank by default and still so."""
    kind: type = type(value)
    return {"S": value} if kind is str else _writer_for(kind)(value)


def from_attribute(attribute: Attribute) -> Any:
    return _plain(msgspec.convert(attribute, _Tagged, strict=False))


def from_json(item: msgspec.Raw) -> dict[str, Any]:
    """An item's fields, straight from the text of DynamoDB's reply."""
    return _plain_fields(_ITEM_DECODER.decode(item))


class _Tagged(msgspec.Struct, gc=False):
    """msgspec builds it faster than a dict and reads its number, and the collector ignores it."""

    S: str | None = None
    N: int | float | None = None
    L: "list[_Tagged] | None" = None
    M: "dict[str, _Tagged] | None" = None
    BOOL: bool | None = None


_ITEM_DECODER = msgspec.json.Decoder(dict[str, _Tagged], strict=False)


def _plain(value: _Tagged) -> Any:
    if value.L is not None:
        return [each.S or each.N or _plain(each) for each in value.L]
    if value.M is not None:
        return _plain_fields(value.M)
    if value.S is not None:
        return value.S
    return value.BOOL if value.N is None else value.N


def _plain_fields(values: dict[str, _Tagged]) -> dict[str, Any]:
    """Most values are a text or a number, and a call for each would double the time."""
    return {name: each.S or each.N or _plain(each) for name, each in values.items()}


_WRITERS: dict[type, _Writer] = {
    NoneType: lambda _: {"NULL": True},
    bool: lambda flag: {"BOOL": flag},
    int: lambda number: {"N": repr(number)},
    float: lambda number: {"N": repr(number)},
    str: lambda text: {"S": str(text)},
    date: lambda day: {"S": day.isoformat()},
    tuple: lambda values: {"L": list(map(to_attribute, values))},
    list: lambda values: {"L": list(map(to_attribute, values))},
    dict: lambda values: {"M": {name: to_attribute(each) for name, each in values.items()}},
}


@cache
def _writer_for(kind: type) -> _Writer:
    """It is chosen once for each type, because an import writes millions of values."""
    if base := next((each for each in kind.__mro__ if each in _WRITERS), None):
        return _WRITERS[base]
    blanks = [(each.name, _blank_of(each)) for each in fields(kind)]

    def write(instance: object) -> Attribute:
        attributes = {}
        for name, blank in blanks:
            value = getattr(instance, name)
            if value is not blank and (blank is MISSING or value != blank):
                attributes[name] = to_attribute(value)
        return {"M": attributes}

    return write


def _blank_of(field: Field[Any]) -> object:
    """A zero is no blank, since a counter has to be there for a bound to be checked."""
    default = field.default if field.default_factory is MISSING else field.default_factory()
    return default if default is False or default in (None, "", (), {}) else MISSING
