"""DynamoDB's attribute values. boto3's converters go through Decimal, which costs more CPU."""

from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from datetime import date
from functools import cache
from types import NoneType
from typing import Any

Attribute = dict[str, Any]
_Writer = Callable[[Any], Attribute]


def to_attribute(value: Any) -> Attribute:
    """A dataclass leaves out the fields that are blank by default and still so."""
    kind: type = type(value)
    return {"S": value} if kind is str else _writer_for(kind)(value)


def from_attribute(attribute: Attribute) -> Any:
    if "S" in attribute:
        return attribute["S"]
    if "N" in attribute:
        number = attribute["N"]
        return int(number) if number.lstrip("-").isdigit() else float(number)
    if "L" in attribute:
        return list(map(from_attribute, attribute["L"]))
    if "M" in attribute:
        return {name: from_attribute(each) for name, each in attribute["M"].items()}
    return None if "NULL" in attribute else attribute["BOOL"]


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
