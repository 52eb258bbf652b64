"""One call of the Twilio stand-in, from its first ring to its status callback."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from duebell_tools.local import twiml
from duebell_tools.local.phones import Call, Moment
from duebell_tools.local.twilio_wire import HookError, post

KEYS = "123456789*0#"
# What may become of a ringing call: its status at Twilio, and the words for the Phones tab.
_AFTER_RINGING = {
    "person": ("in-progress", "You answered."),
    "machine": ("in-progress", "The answering machine picked up."),
    "busy": ("busy", "The line was busy."),
    "no-answer": ("no-answer", "Nobody answered, so it stopped ringing."),
    "failed": ("failed", "The number could not be reached."),
    "canceled": ("canceled", "The caller gave up."),
}
# The stand-in waits this many times as long as Twilio for an answer or a key, because whoever plays
# the patient has first to find the tab and to read.
_PATIENCE = 5
_RING_S = "60"  # Twilio rings this long if the request does not say.
_HANG_UP = "hang up"


class Line:
    """`form` is the request that made the call."""

    def __init__(self, call: Call, form: dict[str, str]) -> None:
        self.call, self._form = call, form
        self._lock = threading.Lock()
        self._has_rung = threading.Event()
        self._keys: SimpleQueue[str] = SimpleQueue()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop_ringing(self, how: str) -> bool:
        """Returns whether it was still ringing."""
        with self._lock:
            if self._has_rung.is_set():
                return False
            self.call.is_with_person = how == "person"
            self.call.status, words = _AFTER_RINGING[how]
            self._note(words)
            self._has_rung.set()
            return True

    def key_in(self, key: str) -> bool:
        """Returns whether a person is on the line to do so."""
        if can := self.call.takes_keys:
            self._keys.put(key)
        return can

    def hang_up(self) -> bool:
        return self.key_in(_HANG_UP)

    def hear(self, words: str, language: str) -> None:
        self.call.moments.append(Moment("said", words, language))

    def press(self, within_s: float) -> str:
        """A machine presses nothing, so nobody need wait for it."""
        try:
            key = self._keys.get(self.call.is_with_person, within_s * _PATIENCE)
        except Empty:
            return ""
        if key == _HANG_UP:
            raise twiml.HungUp
        self.call.moments.append(Moment("key", key))
        return key

    def _run(self) -> None:
        self._has_rung.wait(int(self._form.get("Timeout", _RING_S)) * _PATIENCE)
        self.stop_ringing("no-answer")
        if self.call.status == "in-progress":
            self._note(self._talk())
            self.call.status = "completed"
        if url := self._form.get("StatusCallback"):
            with suppress(HookError):  # The local cloud may be going down.
                post(url, self._fields())

    def _talk(self) -> str:
        """Returns how it ended."""
        try:
            twiml.follow(self._form["Url"], self._fields(), self)
        except twiml.HungUp:
            return "You hung up."
        except HookError as error:
            return f"The call was cut off, because the hook failed: {error}."
        return "The caller hung up."

    def _fields(self) -> dict[str, str]:
        call, detection = self.call, self._form.get("MachineDetection")
        fields = {"CallSid": call.sid, "CallStatus": call.status, "Direction": "outbound-api"}
        if detection and call.status in ("in-progress", "completed"):
            machine = "machine_end_beep" if detection == "DetectMessageEnd" else "machine_start"
            fields["AnsweredBy"] = "human" if call.is_with_person else machine
        return fields | {"From": call.caller, "To": call.number}

    def _note(self, words: str) -> None:
        self.call.moments.append(Moment("note", words))
