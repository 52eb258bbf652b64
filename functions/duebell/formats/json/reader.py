"""Cuts JSON and JSON Lines into records, so that a bad one costs only itself."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import msgspec

from duebell.config.model import Config
from duebell.formats.fhir.directory import Directory
from duebell.formats.fhir.reader import fhir_rows
from duebell.formats.json.value import is_fhir, parse_value
from duebell.formats.rows import (
    MAX_NESTING,
    MAX_RECORD_BYTES,
    TOO_LONG,
    FileError,
    Row,
    check_rows,
)
from duebell.formats.text import lines_in

RawValues = Iterator[tuple[int, str]]

_FHIR = '"resourceType"'
_REFERRED_TO = re.compile(r'"(Patient|Practitioner|Location)"')
# Anything unprintable may come before the first bracket. A title such as [Draft] does not match.
_OPENING = re.compile(rb"[^!-~]*(\{|\[\s*([\[\]{\"\d]|null|$))")
_RECORD_LINE = re.compile(rb'[\r\n]\{\s*("[^"\r\n]*"\s*:|\})')


def is_json(head: bytes) -> bool:
    """A record on a later line counts too: the first may be the bad one."""
    return bool(_OPENING.match(head) or _RECORD_LINE.search(head))


def json_rows(text: str, config: Config, now: float) -> Iterator[Row]:
    sources: Callable[[], RawValues] = partial(_lines, text)
    if not _is_json_lines(text):
        sources = partial(_items, _document(text))

    # A first pass, because a FHIR Patient may come after the Appointment that refers to it.
    directory, count = Directory(config, now), 0
    for count, (number, source) in enumerate(sources(), start=1):
        check_rows(count)
        if _FHIR in source and _REFERRED_TO.search(source):
            directory.learn(parse_value(number, source).record)

    for number, source in sources():
        if not is_fhir((row := parse_value(number, source)).record):
            yield Row(number, fault=TOO_LONG) if row.fault and _is_long(source) else row
        elif count == 1:
            yield from fhir_rows(row.record, config, now)
        else:
            yield from (
                replace(r, number=number) for r in fhir_rows(row.record, config, now, directory)
            )


def _is_long(source: str) -> bool:
    return len(source) > MAX_RECORD_BYTES and _FHIR not in source


def _is_json_lines(text: str) -> bool:
    lines = [line for _, line in islice(_lines(text), 3)]
    whole = [line.startswith("{") and line.endswith("}") for line in lines]
    return any(whole[:1]) or (any(whole[1:2]) and all(line[:1] == "{" for line in lines[2:]))


def _lines(text: str) -> RawValues:
    for number, line in enumerate(lines_in(text), start=1):
        if source := line.strip():
            yield number, source
        else:
            # Blank lines count for little against the limit, but cannot go on for ever.
            check_rows(number // 16)


def _document(text: str) -> list[msgspec.Raw]:
    """Checks the syntax of all, but builds no record yet. Values may follow one another."""
    source = text.encode()  # msgspec says where an error is in bytes.
    check_rows(source.count(b",") // 32)  # so many commas can only be too many items
    try:
        if source.lstrip().startswith(b"["):
            return msgspec.json.decode(source, type=list[msgspec.Raw])
        return msgspec.json.Decoder(msgspec.Raw).decode_lines(source)
    except RecursionError:
        raise FileError(f"is nested more than {MAX_NESTING} deep") from None
    except msgspec.DecodeError as error:
        if not (where := re.search(r"\(byte (\d+)\)", str(error))):
            raise FileError("is JSON that was cut short") from None
        line = source.count(b"\n", 0, int(where[1])) + 1
        raise FileError(f"is not valid JSON, on line {line}") from None


def _items(values: list[msgspec.Raw]) -> RawValues:
    check_rows(len(values))
    return enumerate((str(memoryview(value), "utf-8") for value in values), start=1)
