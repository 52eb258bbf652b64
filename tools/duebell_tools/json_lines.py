"""Reads JSON Lines one line at a time, so that a bad line costs only itself."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NoReturn

MOST_LINE_BYTES = 10_000  # keeps a full chunk of records within what Lambda takes
MOST_NESTING = 16


@dataclass(frozen=True)
class Row:
    number: int
    record: object = None
    fault: str | None = None


def read_json_lines(file: BinaryIO) -> Iterator[Row]:
    for number, line in enumerate(iter(lambda: file.readline(MOST_LINE_BYTES + 1), b""), start=1):
        if len(line) > MOST_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = file.readline(MOST_LINE_BYTES)
            yield Row(number, fault=f"is longer than {MOST_LINE_BYTES} bytes")
        elif line.strip():
            yield _parse(number, line)


def _parse(number: int, line: bytes) -> Row:
    try:
        text = line.decode("utf-8-sig")
        record = json.loads(text, object_pairs_hook=_object, parse_constant=_not_json)
        _check_nesting(record, MOST_NESTING)
    except UnicodeDecodeError:
        return Row(number, fault="is not UTF-8 text")
    except json.JSONDecodeError as error:
        cause = f"{error.msg}, at character {error.colno}"
        return Row(number, fault=f"is not one JSON record on one line ({cause})")
    except RecursionError:
        return Row(number, fault=f"is nested more than {MOST_NESTING} deep")
    except ValueError as error:
        return Row(number, fault=str(error))
    return Row(number, record)


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("has the same key twice")
    return members


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"has {constant}, which is not JSON")


def _check_nesting(value: object, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise RecursionError
        for member in value.values() if isinstance(value, dict) else value:
            _check_nesting(member, room - 1)
