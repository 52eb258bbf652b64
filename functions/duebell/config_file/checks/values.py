"""Checks the kinds of value that several tables have."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import urlsplit

from duebell.config.model import (
    plain,
)
from duebell.config.validation import FieldError
from duebell.domain.patients.locales import zone_name

LOOPBACK = re.compile(r"localhost|::1|127(\.\d{1,3}){3}")
SECRET_NAME = re.compile(r"[\w/+=.@-]{1,512}")


def fault_in(key: str, parse: Callable[[str], object], text: str) -> Iterator[FieldError]:
    try:
        parse(text)
    except ValueError as error:
        yield FieldError(key, str(error))


def check_zone(key: str, zone: str) -> Iterator[FieldError]:
    try:
        if zone_name(zone) != zone:
            yield FieldError(key, f"must be spelled {zone_name(zone)}")
    except ValueError as error:
        yield FieldError(key, str(error))


def url_fault(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        return "is not a URL"
    if not host or re.search(r"[\s\\]", url):
        return "is not a URL"
    if "@" in parts.netloc:
        return "must not hold a user or password; put the token in `secret`"
    if parts.scheme == "https" or (parts.scheme == "http" and LOOPBACK.fullmatch(host)):
        return None
    return "must be https; http is only for loopback"


def check_distinct(table: str, words: Mapping[str, Iterable[str]]) -> Iterator[FieldError]:
    owners: dict[str, str] = {}
    for key, word in ((key, word) for key, each in words.items() for word in each):
        if (other := owners.setdefault(plain(word), key)) != key:
            yield FieldError(f"{table}.{key}", f'has "{word}", which stands for {other} as well')
