"""The Phones tab: the Twilio stand-in's conversations, and what a patient's phone can do."""

from collections.abc import Mapping
from datetime import datetime
from http import HTTPStatus

from duebell.config.model import Config
from duebell.domain.patients import addresses
from duebell_tools.local import twilio
from duebell_tools.local.console.responses import render, respond
from duebell_tools.local.line import KEYS
from duebell_tools.local.loopback import Response
from duebell_tools.local.phones import FAILURES, MAX_TEXT_CHARS
from duebell_tools.local.twilio_wire import HookError

_PICK_UPS = {
    "person": "Answer",
    "machine": "Answering machine",
    "busy": "Busy",
    "no-answer": "No answer",
}


class PhonesTab:
    def __init__(self, config: Config, stand_in: twilio.StandIn) -> None:
        self._config, self._stand_in = config, stand_in

    def page(self) -> Response:
        stack, stands_in = self._config.stack_name, twilio.stands_in_for(self._config)
        html = render("phones.html", stack=stack, page="phones", stands_in=stands_in)
        return respond(html, kind="text/html")

    def conversations(self) -> Response:
        html = render(
            "conversations.html",
            phones=self._stand_in.phones.newest_first(),
            country=self._config.country,
            clock=lambda at: f"{datetime.fromtimestamp(at, self._config.zone):%H:%M:%S %Z}",
            failures=FAILURES,
            pick_ups=_PICK_UPS,
            keys=KEYS,
            takes_texts=twilio.takes_texts(self._config),
            max_text_chars=MAX_TEXT_CHARS,
        )
        return respond(html)

    def act(self, action: str, form: Mapping[str, str]) -> Response:
        """Answers with the number in E.164, by which the page finds its conversation."""
        try:
            number = addresses.phone(form.get("number", "").strip(), self._config.country)
        except ValueError as error:
            return respond(f"That {error}.", HTTPStatus.BAD_REQUEST)
        if action == "reply":
            return self._reply(number, form.get("body", ""))
        if action == "delivery":
            return self._set_failure(number, form.get("failure", ""))
        if action == "call":
            return self._handle_call(number, form.get("button", ""))
        self._stand_in.phones.add(number)
        return respond(number)

    def _reply(self, number: str, body: str) -> Response:
        if not body.strip() or len(body) > MAX_TEXT_CHARS:
            return respond(f"Type 1 to {MAX_TEXT_CHARS:,} characters.", HTTPStatus.BAD_REQUEST)
        try:
            self._stand_in.reply(number, body)
        except HookError as error:
            return respond(f"The hook did not take this reply: {error}.", HTTPStatus.BAD_GATEWAY)
        return respond(number)

    def _handle_call(self, number: str, button: str) -> Response:
        line = self._stand_in.calls.line_to(number)
        if button in _PICK_UPS:
            is_done = line and line.stop_ringing(button)
        elif button == "hang-up":
            is_done = line and line.hang_up()
        elif button in tuple(KEYS):
            is_done = line and line.key_in(button)
        else:
            return respond("There is no such button.", HTTPStatus.BAD_REQUEST)
        return (
            respond(number) if is_done else respond("The call has moved on.", HTTPStatus.CONFLICT)
        )

    def _set_failure(self, number: str, code: str) -> Response:
        if code and code not in FAILURES:
            return respond("There is no such failure.", HTTPStatus.BAD_REQUEST)
        self._stand_in.phones.set_failure(number, code)
        return respond(number)
