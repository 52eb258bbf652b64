"""The phones behind the Twilio stand-in: what each got, heard and wrote, and how it fails."""

import threading
import time
import uuid
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Literal

UNREACHABLE = "30003"
# These are by Twilio's error code for a text. A landline still takes calls.
FAILURES = {UNREACHABLE: "unreachable", "30006": "landline"}
MAX_PHONES = 100
MAX_TEXTS_PER_PHONE = 50
MAX_CALLS_PER_PHONE = 10
MAX_TEXT_CHARS = 1600  # as Twilio's

_STOP = {"STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"}
_START = {"START", "UNSTOP", "YES"}


@dataclass
class Text:
    body: str
    is_reply: bool
    status: str
    error_code: str = ""
    at: float = field(default_factory=time.time)
    sid: str = field(default_factory=lambda: f"SM{uuid.uuid4().hex}")


@dataclass(frozen=True)
class Moment:
    kind: Literal["said", "key", "note"]
    words: str
    language: str = ""
    at: float = field(default_factory=time.time)


@dataclass
class Call:
    number: str
    caller: str
    status: str = "ringing"  # This is Twilio's word.
    is_with_person: bool = False
    moments: list[Moment] = field(default_factory=list)
    at: float = field(default_factory=time.time)
    sid: str = field(default_factory=lambda: f"CA{uuid.uuid4().hex}")

    @property
    def is_live(self) -> bool:
        return self.status in ("ringing", "in-progress")

    @property
    def takes_keys(self) -> bool:
        return self.is_live and self.is_with_person


@dataclass
class Phone:
    number: str  # E.164
    texts: deque[Text] = field(default_factory=lambda: deque(maxlen=MAX_TEXTS_PER_PHONE))
    calls: deque[Call] = field(default_factory=lambda: deque(maxlen=MAX_CALLS_PER_PHONE))
    failure_code: str = ""
    is_blocked: bool = False


class Phones:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._phones: dict[str, Phone] = {}  # by number, the most recently used last

    def newest_first(self) -> list[Phone]:
        with self._lock:
            phones = reversed(self._phones.values())
            return [replace(p, texts=p.texts.copy(), calls=p.calls.copy()) for p in phones]

    def add(self, number: str) -> None:
        with self._lock:
            self._bring_forward(number)

    def set_failure(self, number: str, code: str) -> None:
        """An empty code clears the failure."""
        with self._lock:
            (self._phones.get(number) or self._bring_forward(number)).failure_code = code

    def text_to(self, number: str, body: str) -> Text:
        """Its outcome is settled now, so that a later change affects only later texts."""
        with self._lock:
            phone = self._bring_forward(number)
            status, code = (
                ("refused", "21610") if phone.is_blocked else ("queued", phone.failure_code)
            )
            text = Text(body[:MAX_TEXT_CHARS], is_reply=False, status=status, error_code=code)
            phone.texts.append(text)
            return text

    def ring(self, call: Call) -> str:
        """Returns the phone's failure code. Twilio's STOP list is for texts alone."""
        with self._lock:
            phone = self._bring_forward(call.number)
            phone.calls.append(call)
            return phone.failure_code

    def reply_from(self, number: str, body: str) -> Text:
        with self._lock:
            phone = self._bring_forward(number)
            if (word := body.strip().upper()) in _STOP | _START:
                phone.is_blocked = word in _STOP
            text = Text(body[:MAX_TEXT_CHARS], is_reply=True, status="sending")
            phone.texts.append(text)
            return text

    def _bring_forward(self, number: str) -> Phone:
        phone = self._phones.pop(number, None) or Phone(number)
        if len(self._phones) >= MAX_PHONES:
            # A burst of texts must not lift a STOP or clear a failure, so those are forgotten last.
            oldest = min(self._phones.values(), key=lambda p: p.is_blocked or bool(p.failure_code))
            del self._phones[oldest.number]
        self._phones[number] = phone
        return phone
