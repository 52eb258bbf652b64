"""Finds a visit's type in the lists of `[import.plans]`, where `*` matches anything."""

import re
from collections.abc import Mapping
from functools import lru_cache

ANYTHING = "*"


def best_entries(entries: Mapping[str, str], name: str) -> list[str]:
    """The entries that match the name, less each one that a narrower entry makes an exception to.

    Length is no guide: "* Video" is longer than "BH *", but says nothing against it.
    """
    if name in entries:
        return [name]
    found = [entry for entry in entries if ANYTHING in entry and _matches(entry, name)]
    return [entry for entry in found if not any(_is_narrower(each, entry) for each in found)]


def _is_narrower(entry: str, other: str) -> bool:
    return _matches(other, entry) and not _matches(entry, other)


@lru_cache(maxsize=4096)
def _matches(entry: str, name: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, entry.split(ANYTHING))), name))
