"""Follows TwiML as Twilio does, for the verbs Say, Gather, Redirect and Hangup."""

from typing import Protocol
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError, fromstring

from duebell_tools.local.twilio_wire import HookError, post

MAX_DOCUMENTS = 50  # This ends a loop, as Twilio's limit on a call's length would.
_GATHER_S = "5"  # Twilio waits this long if the verb does not say.


class HungUp(Exception):
    """Whoever was called has ended the call."""


class Listener(Protocol):
    def hear(self, words: str, language: str) -> None: ...

    def press(self, within_s: float) -> str:
        """Returns one key, or nothing after silence. Raises HungUp."""


def follow(url: str, fields: dict[str, str], listener: Listener) -> None:
    """Returns when the script ends. Raises HookError or HungUp."""
    pressed: dict[str, str] = {}
    for _ in range(MAX_DOCUMENTS):
        if not (onward := _play(_fetch(url, fields | pressed), listener)):
            return
        target, pressed = onward
        url = urljoin(url, target)
    raise HookError("its script never ended")


def _fetch(url: str, fields: dict[str, str]) -> Element:
    try:
        document = fromstring(post(url, fields))
    except ParseError:
        raise HookError("its answer is not XML") from None
    if document.tag != "Response":
        raise HookError("its answer is not TwiML")
    return document


def _play(document: Element, listener: Listener) -> tuple[str, dict[str, str]] | None:
    """Returns where the call goes next, and the fields to add to that request."""
    for verb in document:
        if verb.tag == "Hangup":
            return None
        if verb.tag == "Redirect":
            return verb.text or "", {}
        if verb.tag not in ("Say", "Gather"):
            raise HookError(f"the stand-in does not know the verb {verb.tag}")
        for say in verb.iter("Say"):
            listener.hear(say.text or "", say.get("language", "en-US"))
        if verb.tag == "Gather" and (digits := _gather(verb, listener)):
            return verb.get("action", ""), {"Digits": digits}
    return None


def _gather(verb: Element, listener: Listener) -> str:
    digits, wait_s = "", int(verb.get("timeout", _GATHER_S))
    while (key := listener.press(wait_s)) and key != verb.get("finishOnKey", "#"):
        digits += key
        if str(len(digits)) == verb.get("numDigits"):
            break
    return digits
