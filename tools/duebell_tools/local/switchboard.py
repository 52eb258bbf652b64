"""The Twilio stand-in's Calls API."""

import threading
from email.utils import formatdate
from http import HTTPStatus

from duebell_tools.local.line import Line
from duebell_tools.local.loopback import Response
from duebell_tools.local.phones import UNREACHABLE, Call, Phones
from duebell_tools.local.twilio_wire import as_json, refusal


class Switchboard:
    def __init__(self, phones: Phones) -> None:
        self._phones = phones
        self._lock = threading.Lock()
        self._lines: dict[str, Line] = {}  # by number

    def line_to(self, number: str) -> Line | None:
        return self._lines.get(number)

    def create(self, number: str, form: dict[str, str]) -> Response:
        if not form.get("From"):
            return refusal(21213, "No 'From' number is specified")
        if not form.get("Url"):
            return refusal(21205, "Url parameter is required")
        call = Call(number, form["From"])
        line = Line(call, form)
        with self._lock:
            self._lines = {n: each for n, each in self._lines.items() if each.call.is_live}
            if self._phones.ring(call) == UNREACHABLE:
                line.stop_ringing("failed")
            elif self._lines.setdefault(number, line) is not line:
                line.stop_ringing("busy")
        line.start()
        return as_json(HTTPStatus.CREATED, **_resource(call) | {"status": "queued"})

    def list(self, query: dict[str, str]) -> Response:
        """It keeps few enough calls for one page."""
        calls = [
            _resource(each)
            for each in sorted(self._calls(), key=lambda each: each.at, reverse=True)
            if query.get("To") in (None, each.number) and query.get("From") in (None, each.caller)
        ]
        return as_json(HTTPStatus.OK, calls=calls)

    def update(self, sid: str, form: dict[str, str]) -> Response:
        """As at Twilio, a call that has been answered can no longer be cancelled."""
        if not (call := next((each for each in self._calls() if each.sid == sid), None)):
            return as_json(HTTPStatus.NOT_FOUND, code=20404, message="There is no such call")
        line = self.line_to(call.number)
        if line and line.call is call and form.get("Status") == "canceled":
            line.stop_ringing("canceled")
        return as_json(HTTPStatus.OK, **_resource(call))

    def _calls(self) -> tuple[Call, ...]:
        return tuple(call for phone in self._phones.newest_first() for call in phone.calls)


def _resource(call: Call) -> dict[str, str]:
    return {
        "sid": call.sid,
        "date_created": formatdate(call.at, usegmt=True),
        "from": call.caller,
        "to": call.number,
        "status": call.status,
        "queue_time": "0",
    }
