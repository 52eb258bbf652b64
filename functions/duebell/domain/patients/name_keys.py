"""How a name is filed in an index, as keyed hashes, and how what somebody types is looked up there.

A patient is filed under each word that may be a surname. The key has the hash of that word, and a
code for each other word. The code of a word's beginning is the beginning of the word's code.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from duebell.domain.patients.names import plain_words
from duebell.domain.record import Maintained, short_hash

KeyedHash = Callable[[str, str], str]  # of a kind of thing and a value

SEVERAL = "+"  # This begins the codes of a name that has more than one other word.

_MAX_SURNAMES = 4
_MAX_WORDS = 8
_CODED_LETTERS = 8
_PARTICLES = (
    "al bin d da das de del della den der di do dos du el la las le los mac mc o st van von y"
)
_PARTICLE = re.compile(rf"\b({_PARTICLES.replace(' ', '|')}) ")


@dataclass(frozen=True, kw_only=True)
class OtherSurname(Maintained):
    """Files a patient under one more surname, since their own item has room for one key only."""

    KIND = "other-surname"

    recipient_key: str
    name_key: str


class Filing(NamedTuple):
    """A name, read with one of its words as the surname."""

    surname: str
    others: tuple[str, ...]

    def is_found_by(self, typed: "Filing") -> bool:
        begun = (any(word.startswith(each) for word in self.others) for each in typed.others)
        return self.surname == typed.surname and all(begun)

    def partition(self, keyed_hash: KeyedHash) -> str:
        return keyed_hash("surname", self.surname)[:16]

    def codes(self, keyed_hash: KeyedHash, *, are_beginnings: bool = False) -> list[str]:
        """They differ from one surname to the next, and do not show a stored word's length."""
        salt = keyed_hash("other-names", self.surname)

        def code(word: str) -> str:
            letters = min(len(word), _CODED_LETTERS) if are_beginnings else _CODED_LETTERS
            return "".join(short_hash(salt, str(n), word[: n + 1])[:2] for n in range(letters))

        return [code(word) for word in self.others]

    def key(self, keyed_hash: KeyedHash) -> str:
        codes = sorted(self.codes(keyed_hash))
        return f"{self.partition(keyed_hash)}/{SEVERAL * (len(codes) > 1)}{'.'.join(codes)}"


def has_codes(sort_key: str, beginnings: list[str]) -> bool:
    codes = sort_key.partition("/")[0].removeprefix(SEVERAL).split(".")
    return all(any(code.startswith(each) for code in codes) for each in beginnings)


def name_key_of(names: Mapping[str, str], keyed_hash: KeyedHash) -> str:
    """The key that a patient's own item has, or nothing if they have no name."""
    return next((each.key(keyed_hash) for each in filings_of(names)), "")


def filings_of(names: Mapping[str, str]) -> list[Filing]:
    """The likeliest surname comes first."""
    others: dict[str, dict[str, None]] = {}
    readings = list(_given_and_surnames(names))
    given = [word for words, _ in readings for word in words]
    for _, surnames in readings:
        for surname in reversed(surnames):
            is_particle = surname != surnames[-1] and _PARTICLE.fullmatch(f"{surname} ")
            if not (is_particle or (_is_initial(surname) and len(surnames) > 1)):
                rest = _without(surname, [*given, *surnames])
                others.setdefault(surname, {}).update(dict.fromkeys(rest))
    filings = [Filing(surname, tuple(rest)[:_MAX_WORDS]) for surname, rest in others.items()]
    return filings[:_MAX_SURNAMES]


def filings_typed(text: str) -> list[Filing]:
    """Any word that was typed may be the surname."""
    spellings = (words[:_MAX_WORDS] for words in _spellings(text))
    filings = (Filing(word, _without(word, words)) for words in spellings for word in words)
    return list(dict.fromkeys(filings))


def _given_and_surnames(names: Mapping[str, str]) -> Iterator[tuple[list[str], list[str]]]:
    """A record may give the parts, the whole, or both, and a later one may change just one."""
    first, last, whole = (names.get(each, "") for each in ("first_name", "last_name", "name"))
    if last:
        yield from zip(_spellings(first), _spellings(last), strict=True)
    surname, _, given = (whole or ("" if last else first)).partition(",")
    if plain_words(given):
        yield from zip(_spellings(given), _spellings(surname), strict=True)
        return
    for words, known in zip(_spellings(surname), _spellings(last), strict=True):
        # Nothing tells a middle name from the first of two surnames, unless the surname is known.
        count = len(known) if known and words[-len(known) :] == known else max(1, len(words) - 1)
        yield words[:-count], words[-count:]


def _spellings(text: str) -> tuple[list[str], list[str]]:
    """Word by word, and run together as in "Delacruz" or "Maryjane"."""
    unhyphenated = " ".join(plain_words(re.sub(r"[-\u2010-\u2015]", "", text)))
    return plain_words(text), _PARTICLE.sub(r"\1", unhyphenated).split()


def _without(surname: str, words: list[str]) -> tuple[str, ...]:
    """Initials count only if there is nothing else, since few records agree on a middle one."""
    rest = list(words)
    rest.remove(surname)
    return tuple([word for word in rest if not _is_initial(word)] or rest)


def _is_initial(word: str) -> bool:
    return len(word) == 1 and word.isascii()
