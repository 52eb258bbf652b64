"""Tells whose export it is, and guesses what its own statuses mean."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import chain, product

from duebell.formats.records.vendors import KNOWN, Vendor, name_key
from duebell.formats.records.words import code_and_label, status_of


def vendor_of(titles: Iterable[str]) -> Vendor:
    """One that knows nothing, unless the export has most of some vendor's headers."""
    keys = set(map(name_key, titles))

    def share(vendor: Vendor) -> float:
        own = {name_key(each) for each in chain(*vendor.headers.values())}
        return len(own & keys) / len(own)

    best = max(KNOWN.vendors.values(), key=share)
    return best if share(best) > 0.5 else Vendor({})


def status_guess(word: str, vendor: Vendor) -> str | None:
    """Of a code and its label, the code says more."""
    if status := status_of(word, {}):
        return status
    texts = (name_key(each) for each in code_and_label(word) or (word,))
    for text, guesses in product(texts, (vendor.guesses, KNOWN.guesses)):
        for guess, patterns in guesses.items():
            if any(fnmatchcase(text, re.sub(r"[^\w*]", "", each)) for each in patterns):
                return guess
    return None
