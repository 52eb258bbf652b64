"""Reads what comes from outside, so that it can neither crash us nor leak into a log."""

import re
from typing import TypeVar

import msgspec

T = TypeVar("T")

# One word, or a number too short to be a phone's.
_CODE = re.compile(r"[A-Za-z_]{1,64}|[0-9]{1,6}")


def parse(shape: type[T], text: bytes | str) -> T | None:
    """JSON of that shape, or None. The reason is dropped, since it may quote the text."""
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def safe_code(provider: str, code: object) -> str | None:
    """Such as "twilio-21610". None for what could be an address or a sentence."""
    if isinstance(code, str | int) and _CODE.fullmatch(str(code)):
        return f"{provider}-{code}"
    return None


def is_phone(text: str) -> bool:
    return bool(re.fullmatch(r"\+[1-9][0-9]{1,14}", text))


def is_reference(text: str) -> bool:
    """Whether it could be a reminder's id, a claim, or a provider's id for a message."""
    return bool(re.fullmatch(r"[!-~]{1,128}", text))
