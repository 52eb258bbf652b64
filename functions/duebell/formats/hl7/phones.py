"""Reads one phone in an HL7 message: its number, and what kind of phone it is."""

import re

from duebell.formats.hl7.message import NULL, Value

TEXT, EMAIL = 1, 4
_USE, _EQUIPMENT, _COUNTRY, _AREA, _LOCAL, _EXTENSION, _DIGITS = 2, 3, 5, 6, 7, 8, 12

MOBILE, WORK, EMERGENCY, _FAX = "CP", "WPN", "EMR", "FX"
REFUSED = "(no texts)"
NOT_FOR_TEXTS = {REFUSED, _FAX, EMERGENCY, "BP", "MD", "TDD", "TTY", "BPN", "ASN"}
NOT_FOR_TEXTS |= {"NET", "INTERNET", "X.400"}  # These mark an email.

# Each of HL7's codes has the words that senders write instead of it, in whichever component.
_LABELS = {
    MOBILE: "c m mc mob mobile cel cell cellular cellphone mobilephone sms text",
    WORK: "w b wk wp work workphone bus business office",
    EMERGENCY: "emerg emergency",
    _FAX: "f fax facsimile telefax",
    "BP": "pager beeper",
    "PRN": "h hm hp home homephone residence landline",
    "PH": "phone tel telephone number primary main personal other contact",
}
_CODES = {word: code for code, words in _LABELS.items() for word in (code, *words.upper().split())}
# "Do not call, text or email" refuses texts, but "no calls, text only" asks for them.
_NO_TEXTS = re.compile(
    r"(?i)\b(no|not|don.?t) "
    r"(te?xt|sms|(\w+(,? or |, ?|/))+(te?xt|sms)(?!s? (only|ok|instead|preferred)\W*$))"
)
_NO_CALLS = re.compile(r"(?i)\b(no|not|don.?t) (\w+(,? or |, ?|/))*(call|phone|ring)")
_ASKS_FOR_CALLS = re.compile(r"(?i), ?(phone )?calls? (only|ok|instead|preferred|please)\W*$")
_NUMBER = re.compile(r"[+(]{0,2}\d(?:[\d ().-]{0,30}\d)?")


def kinds_of(point: Value) -> set[str]:
    """As HL7's codes for use and equipment."""
    labels = (text for text in point if "@" not in text)
    coded = {point.part(_USE).upper(), point.part(_EQUIPMENT).upper()}
    in_words = set[str]().union(*map(_kinds_in, labels))
    if any(_NO_TEXTS.search(text) for text in point):
        return coded | {REFUSED}
    # A code is surer than a remark about the kind of phone, but says nothing of whose it is.
    return coded | (in_words & {EMERGENCY} if MOBILE in coded else in_words)


def refuses_calls(point: Value) -> bool:
    return any(_NO_CALLS.search(_ASKS_FOR_CALLS.sub("", text)) for text in point)


def number_of(point: Value) -> str:
    def part(number: int) -> str:
        """A component without a digit is a label, and no part of the number."""
        return text if re.search(r"\d", text := point.part(number)) else ""

    country = part(_COUNTRY).lstrip("+")
    in_parts = f"{'+' * bool(country)}{country}{part(_AREA)}{part(_LOCAL)}"
    is_whole = part(_LOCAL) and (part(_AREA) or len(part(_LOCAL)) > 7)
    number = _unlabelled(in_parts if is_whole else part(_DIGITS) or point.part(TEXT))
    if number and part(_EXTENSION):  # It is kept, so that it is refused with a warning.
        return f"{number} x{part(_EXTENSION)}"
    return number


def _kinds_in(text: str) -> set[str]:
    """A remark such as "not her cell" is no label, but any mention of a fax counts."""
    # After a number, C begins a comment, unless it stands alone or begins a label such as CELL.
    for reading in (re.sub(r"(?<=\d) ?C(?=\W*\w)", " ", text), text):
        words = re.findall(r"[^\W\d_]+", reading.upper())
        if all(word in _CODES for word in words):
            return {_CODES[word] for word in words}
    return {_FAX} if re.search(r"(?i)(\b|[\d_]c?)fax\b", text) else set()


def _unlabelled(text: str) -> str:
    """Anything else beside the number stays, since it may be an extension."""
    numbers = _NUMBER.findall(text)
    if len(numbers) < 2 and _kinds_in(text):
        return "".join(numbers)
    return "" if text == NULL else re.sub(r"(?<=\d) ?C.*", "", text)
