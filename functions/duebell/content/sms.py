"""How many segments an SMS takes, which is what vendors charge for, and how to need fewer."""

import re
import unicodedata
from collections.abc import Mapping

# GSM 03.38: the basic set, and the characters that take an escape as well.
_GSM = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_GSM_ESCAPED = frozenset("\f^{}\\[~]|€")

MAX_SEGMENTS = 9  # both vendors take at least this many

# Word processors and phones type these by themselves. Joiners and direction marks carry meaning in
# some scripts, and so are not here.
_LOOK_ALIKES = {
    "'": "\u2018\u2019\u201a\u201b\u2032\u02b9\u02bb\u02bc\u00b4`\uff07",
    '"': "\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb\uff02",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u2022\u2043",
    " ": "\t\u00a0\u202f\u205f" + "".join(map(chr, range(0x2000, 0x200B))),
    "\n": "\u2028\u2029",
    "...": "\u2026",
    "": "\u00ad\u200b\u2060\ufeff",
}
_PUNCTUATION = {ord(char): plain for plain, chars in _LOOK_ALIKES.items() for char in chars}
_ACUTE_ACCENTS = {ord(char): plain for char, plain in zip("áíóúÁÍÓÚ", "aiouAIOU", strict=True)}
# With any other letter, a web or email address would be somebody else's.
_ADDRESS = re.compile(
    r"(?<![\w.@-])(\w+://\S+|[\w.@-]+\.[a-z]{2,}\b(?:/[\w./?#&=%+~-]*)?)", re.IGNORECASE
)


def cheapest(text: str, *, keep_accents: bool) -> str:
    """In plain punctuation, and without the accent on á, í, ó and ú if that saves a segment."""
    if _GSM.issuperset(text):
        return text
    composed = unicodedata.normalize("NFC", text)
    plain = composed.translate(_PUNCTUATION)
    unaccented = () if keep_accents else (_outside_addresses(plain, _ACUTE_ACCENTS),)
    # The first of equals wins. Three dots can make a text in another script a segment longer.
    return min(plain, composed, *unaccented, key=segments)


def why_long(text: str) -> str:
    """Why it takes more than one segment."""
    if odd := beyond_gsm(text):
        shown = " ".join(c if c.isprintable() else f"U+{ord(c):04X}" for c in odd[:5])
        return f"a segment holds only 70 characters once the text has {shown}"
    return "one segment holds 160 characters"


def beyond_gsm(text: str) -> list[str]:
    """The characters that cut a segment from 160 to 70."""
    return sorted(set(text) - _GSM - _GSM_ESCAPED)


def segments(text: str) -> int:
    if len(text) <= 160 and _GSM.issuperset(text):  # Most texts are short and plain.
        return 1
    if not beyond_gsm(text):
        widths, alone, split = [1 + (char in _GSM_ESCAPED) for char in text], 160, 153
    else:  # UCS-2
        widths, alone, split = [1 + (ord(char) > 0xFFFF) for char in text], 70, 67
    if sum(widths) <= alone:
        return 1
    parts, used = 1, 0
    for width in widths:  # a character is never cut in two
        parts, used = (parts + 1, width) if used + width > split else (parts, used + width)
    return parts


def _outside_addresses(text: str, table: Mapping[int, str]) -> str:
    parts = _ADDRESS.split(text)
    return "".join(part if n % 2 else part.translate(table) for n, part in enumerate(parts))
