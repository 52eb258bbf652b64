"""Reads a person's whole name, as in "Jo Doe" or "DOE,JO M"."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_TITLE = re.compile(r"(?i)(mrs?|ms|miss|mx|dr|sra|md|phd|esq)\.?")
_SUFFIX = re.compile(r"(?i)(jr|sr|ii|iii|iv)\.?")
# Unicode does not take these letters apart into a plain one and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("'`\u2018\u2019\u02bb\u02bc", "")
)


class NameParts(NamedTuple):
    first: str
    last: str


@lru_cache(maxsize=4096)
def split_name(whole: str) -> NameParts:
    """A comma puts the surname first. A name in capitals comes out as people write it."""
    whole = whole.title() if whole.isupper() or whole.islower() else whole
    parts = [
        [word for word in part.split() if not (_TITLE.fullmatch(word) or _SUFFIX.fullmatch(word))]
        for part in whole.split(",")
    ]
    match [words for words in parts if words]:
        case [surname, given, *_]:
            return NameParts(_first_of(given), " ".join(surname))
        case [[only]]:  # as in "Mrs Doe"
            return (
                NameParts("", only) if _TITLE.fullmatch(whole.split()[0]) else NameParts(only, "")
            )
        case [[*given, last]]:
            return NameParts(_first_of(given), last)
    return NameParts("", "")


def may_be_one_name(one: str, other: str) -> bool:
    """One of them may lack a word, or shorten it, as "Rob M" does "Robert Martin"."""
    fewer, more = sorted((_words(one), _words(other)), key=len)
    first_names = ("".join(_words(split_name(each).first)) for each in (one, other))
    if not ({*fewer} <= {*more} or _are_alike(*first_names)):
        return False
    for word in sorted(fewer, key=len, reverse=True):
        if not (alike := [each for each in more if _are_alike(word, each)]):
            return False
        more.remove(word if word in alike else alike[0])
    return True


def plain_words(name: str) -> list[str]:
    """In lower case, and without accents, apostrophes, titles or a suffix such as Jr."""
    words = _words(name.replace("\u00b4", "").casefold().translate(_PLAIN_LETTERS))
    return [word for word in words if not _SUFFIX.fullmatch(word)]


def _are_alike(one: str, other: str) -> bool:
    """Paul is not short for Paula."""
    short, long = sorted((one, other), key=len)
    return short == long or (
        long.startswith(short) and (len(short) < 2 or len(long) - len(short) > 1)
    )


def _first_of(given: list[str]) -> str:
    """Somebody called "J. Robert" goes by Robert."""
    return next((word for word in given if len(word.rstrip(".")) > 1), given[0])


def _words(name: str) -> list[str]:
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", name).casefold())
    return [word for word in re.findall(r"\w+", plain) if not _TITLE.fullmatch(word)]
