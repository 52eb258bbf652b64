"""Parses one JSON value, strictly."""

import json
import math
import re

from duebell.formats.rows import (
    MAX_FHIR_NESTING,
    MAX_NESTING,
    MAX_PARSED_BYTES,
    MAX_VALUES,
    FileError,
    Row,
)
from duebell.formats.text import text_of

_BUNDLE = re.compile(r'"resourceType"\s*:\s*"Bundle"')


def is_fhir(value: object) -> bool:
    return isinstance(value, dict) and "resourceType" in value


def parse_body(body: bytes) -> Row:
    """Parses the body of an HTTP request."""
    try:
        return parse_value(1, text_of(body))
    except FileError as fault:
        return Row(1, fault=str(fault))


def parse_value(number: int, source: str) -> Row:
    if len(source) > MAX_PARSED_BYTES and not _BUNDLE.search(source):
        return Row(number, fault=f"is longer than {MAX_PARSED_BYTES:,} bytes")
    containers = source.count("{") + source.count("[")
    if containers + source.count(",") > MAX_VALUES:
        return Row(number, fault=f"has more than {MAX_VALUES:,} values; split it, or use NDJSON")
    room = MAX_NESTING
    try:
        value = _DECODER.decode(source)
        room = MAX_FHIR_NESTING if is_fhir(value) else room
        if containers > room:
            _check_nesting(value, room)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}, at character {error.pos + 1}"
        return Row(number, fault=f"is not one JSON record on one line ({cause})")
    except MemoryError:
        return Row(number, fault="is too large for this machine's memory; split it")
    except RecursionError:
        return Row(number, fault=f"is nested more than {room} deep")
    except ValueError as error:
        return Row(number, fault=str(error))
    return Row(number, value)


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("has the same key twice")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("has NaN or an infinite number, which is not JSON")
    return number


def _check_nesting(value: object, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise RecursionError
        for member in value.values() if isinstance(value, dict) else value:
            _check_nesting(member, room - 1)


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite)
