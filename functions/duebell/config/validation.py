"""Turns pydantic's errors into a field and a cause. The value is left out: it may be personal."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

_PLAINER = {
    "missing": "is required",
    "extra_forbidden": "is not a known key",
    "unexpected_keyword_argument": "is not a known key",
}


@dataclass(frozen=True)
class FieldError:
    field: str
    cause: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.field, self.cause))


def field_errors(error: ValidationError) -> list[FieldError]:
    return [
        FieldError(
            ".".join(str(part) for part in detail["loc"] if part != "[key]"),
            _PLAINER.get(detail["type"])
            or detail["msg"].removeprefix("Value error, ").replace("Input should", "must"),
        )
        for detail in error.errors()
    ]
