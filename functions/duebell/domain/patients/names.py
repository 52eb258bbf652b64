"""Reads a person's whole name, as in "Jo Doe" or "DOE,JO M"."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_NO_NAME = re.compile(r"(?i)(mrs?|ms|miss|mx|dr|sra?|jr|ii|iii|iv|md|phd|esq)\.?")


class NameParts(NamedTuple):
    first: str
    last: str


@lru_cache(maxsize=4096)
def split_name(whole: str) -> NameParts:
    """A comma puts the surname first. A name in capitals comes out as people write it."""
    whole = whole.title() if whole.isupper() or whole.islower() else whole
    parts = [[w for w in part.split() if not _NO_NAME.fullmatch(w)] for part in whole.split(",")]
    match [words for words in parts if words]:
        case [surname, given, *_]:
            return NameParts(given[0], " ".join(surname))
        case [[first, *rest]]:
            return NameParts(first, "".join(rest[-1:]))
    return NameParts("", "")


def may_be_one_name(one: str, other: str) -> bool:
    """One of them may lack a middle name or a second surname, or be blank."""
    ours, theirs = _words(one), _words(other)
    has_same_parts = [*map(_words, split_name(one))] == [*map(_words, split_name(other))]
    return ours <= theirs or theirs <= ours or has_same_parts


def _words(name: str) -> set[str]:
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", name).casefold())
    return {word for word in re.findall(r"\w+", plain) if not _NO_NAME.fullmatch(word)}
