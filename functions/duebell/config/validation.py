"""Turns pydantic's errors into a field and a cause. The value is left out: it may be personal."""

from typing import NamedTuple

from pydantic import ValidationError

_PLAINER = {
    "missing": "is required",
    "extra_forbidden": "is not a known key",
    "unexpected_keyword_argument": "is not a known key",
}


class FieldError(NamedTuple):
    field: str
    cause: str


def field_errors(error: ValidationError) -> list[FieldError]:
    return [
        FieldError(
            ".".join(str(part) for part in detail["loc"] if part != "[key]"),
            _PLAINER.get(detail["type"])
            or detail["msg"].removeprefix("Value error, ").replace("Input should", "must"),
        )
        for detail in error.errors()
    ]
