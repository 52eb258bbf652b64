"""The words that exports use for whether a visit is still on."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

Meaning = Literal["booked", "cancelled"]

_USUAL: dict[Meaning, tuple[str, ...]] = {
    "booked": ("booked", "scheduled", "confirmed", "unconfirmed", "active"),
    # "Rescheduled" is left out: some systems put it on the old slot, and some on the new.
    "cancelled": (
        *("cancelled", "canceled", "deleted", "entered in error", "no show", "dna"),
        *("arrived", "checked in", "checked out", "completed", "fulfilled"),
    ),
}


def status_of(word: str, own_words: Mapping[Meaning, Iterable[str]]) -> Meaning | None:
    for table in (own_words, _USUAL):
        for meaning, words in table.items():
            if _bare(word) in map(_bare, words):
                return meaning
    return None


def _bare(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).casefold()
