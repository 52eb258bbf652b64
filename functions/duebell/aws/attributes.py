"""DynamoDB's attribute values. boto3's converters go through Decimal, which costs more CPU."""

from dataclasses import MISSING, fields
from datetime import date
from functools import cache
from typing import Any

Attribute = dict[str, Any]


def to_attribute(value: Any) -> Attribute:
    """A dataclass leaves out the fields that are blank by default and still so."""
    if isinstance(value, str):
        return {"S": value}
    if isinstance(value, bool):
        return {"BOOL": value}
    if isinstance(value, int | float):
        return {"N": repr(value)}
    if value is None:
        return {"NULL": True}
    if isinstance(value, tuple | list):
        return {"L": [to_attribute(each) for each in value]}
    if isinstance(value, dict):
        return {"M": {name: to_attribute(each) for name, each in value.items()}}
    if isinstance(value, date):
        return {"S": value.isoformat()}
    kind: Any = type(value)
    named = ((name, getattr(value, name), blank) for name, blank in _blanks(kind).items())
    return {"M": {name: to_attribute(each) for name, each, blank in named if each != blank}}


def from_attribute(attribute: Attribute) -> Any:
    ((kind, value),) = attribute.items()
    if kind == "N":
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if kind == "M":
        return {name: from_attribute(each) for name, each in value.items()}
    if kind == "L":
        return [from_attribute(each) for each in value]
    return None if kind == "NULL" else value


@cache
def _blanks(kind: Any) -> dict[str, object]:
    """By field. A zero is no blank, since a counter has to be there for a bound to be checked."""
    defaults = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(kind)
    }
    return {
        name: default if default is False or default in (None, "", (), {}) else MISSING
        for name, default in defaults.items()
    }
