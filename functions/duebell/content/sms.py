"""How many parts an SMS takes, which is what vendors count and charge."""

# GSM 03.38: the basic set, and the characters that take an escape as well.
_GSM = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_GSM_ESCAPED = frozenset("\f^{}\\[~]|€")

MAX_SEGMENTS = 9  # both vendors take at least this many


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
