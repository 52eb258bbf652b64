"""Calls through Twilio: its Calls API, and the TwiML with which each turn is answered."""

import re
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Annotated, cast, get_args
from xml.etree.ElementTree import Element, SubElement, tostring

from msgspec import Meta, Struct

from duebell.config.model import ChannelConfig
from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.providers.calls import (
    BUSY,
    MAX_QUEUE_S,
    NO_ANSWER,
    RING_S,
    TALK_S,
    CallTurn,
    Listener,
    Script,
    Stage,
)
from duebell.domain.providers.provider import (
    DeliveryStatus,
    Lookup,
    NotTaken,
    OutboundMessage,
    Outcome,
    Receipt,
    SendResult,
)
from duebell.ports import Dependencies
from duebell.providers.adapter import Callback, CallbackAnswer
from duebell.providers.http import Http, Response, is_answer
from duebell.providers.twilio_account import OUTCOMES, ReplyBody, TwilioAdapter, span_of
from duebell.providers.untrusted import is_phone, is_reference, parse, safe_code

_OUTCOMES = {
    **OUTCOMES,
    10004: Outcome.THROTTLED,  # too many calls at once
    10005: Outcome.ACCOUNT_PROBLEM,  # calling is switched off
    21205: Outcome.ACCOUNT_PROBLEM,  # Url is no URL
    21210: Outcome.ACCOUNT_PROBLEM,  # From is not verified
    21213: Outcome.ACCOUNT_PROBLEM,  # no From
    21219: Outcome.ACCOUNT_PROBLEM,  # a trial account
    13223: Outcome.BAD_ADDRESS,  # not in a number's form
    13224: Outcome.BAD_ADDRESS,  # no carrier knows it
    21217: Outcome.BAD_ADDRESS,  # no such number
    21214: Outcome.REJECTED,  # it cannot be reached
    21215: Outcome.REJECTED,  # the country is switched off
    21216: Outcome.REJECTED,  # Twilio blocks the number, or the account has no business profile
}
# After any other verdict, such as "machine_end_other", the greeting may still be playing.
_LISTENERS: dict[str, Listener] = {
    "human": "person",
    "machine_end_beep": "machine",
    "machine_end_silence": "machine",
    "machine_start": "nobody",
    "fax": "nobody",
}
_UNANSWERED = {"busy": BUSY, "no-answer": NO_ANSWER}
_ENDS = (*_UNANSWERED, "failed", "canceled", "completed")
_CANCEL_LIMIT_S = 3
_PAGE_SIZE = 50
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Call(Struct):
    sid: Annotated[str, Meta(pattern=r"\A\w+\Z")]  # It goes into a path.
    status: str = ""
    queue_time: str | int | None = None  # in milliseconds
    date_created: str | None = None


class _List(Struct):
    calls: list[_Call]


class TwilioVoice(TwilioAdapter):
    def __init__(
        self, deps: Dependencies, settings: ChannelConfig, limit_s: float = CALL_LIMIT_S
    ) -> None:
        """A request leaves time for another, which cancels its call."""
        super().__init__(deps, settings, max(limit_s / 2, limit_s - _CANCEL_LIMIT_S))

    def send(self, message: OutboundMessage) -> SendResult:
        ids = {"id": message.id, "claim": message.claim}
        form = {
            "To": message.to,
            "From": self._settings.from_,
            "Url": self._hook_url(**ids, stage="answered"),
            "StatusCallback": self._hook_url(**ids, stage="ended"),
            "MachineDetection": "DetectMessageEnd",
            "Timeout": RING_S,
            "TimeLimit": TALK_S,
        }
        response = self._request("POST", "Calls", data=form)
        result = response if isinstance(response, SendResult) else self._read(response)
        if result.outcome is Outcome.ACCOUNT_PROBLEM:
            self._secret.forget()
        return result

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        """A number gets few calls, so the time tells ours. One that is still queued is too late."""
        if not question.to:
            return None
        query = {"To": question.to, "From": self._settings.from_, "PageSize": _PAGE_SIZE}
        response = self._request("GET", "Calls", params=query)
        if isinstance(response, SendResult) or not (listed := parse(_List, response.body)):
            return None
        first_at, last_at = span_of(question)
        with suppress(ValueError):  # a date that cannot be read
            near = [each for each in listed.calls if first_at <= _created_at(each) <= last_at]
            if not near:
                age_s = self._now() - question.called_at
                return NotTaken() if age_s >= self._settings.vendor.lists_messages_in_s else None
            if near[0].status == "queued":
                return NotTaken() if self._cancel(near[0]) else None
            return _receipt(question.id, question.claim, near[0].status, "")
        return None

    def answers(self) -> bool:
        return is_answer(self._request("GET", "Calls", params={"PageSize": 1}))

    def read_callback(self, callback: Callback) -> CallbackAnswer:
        query, fields = self._read_signed(callback)
        id, claim, stage = (query.get(name, "") for name in ("id", "claim", "stage"))
        status, phone = fields.get("CallStatus", ""), fields.get("To", "")
        if not (is_reference(id) and is_reference(claim) and stage in get_args(Stage)):
            return CallbackAnswer([], "<Response/>")
        if stage == "ended":
            receipt = _receipt(id, claim, status, fields.get("ErrorCode", ""))
            turn = CallTurn(id, claim, "ended") if status in _ENDS else None
            return CallbackAnswer([receipt], turn=turn)
        listener = query.get("listener") or _LISTENERS.get(fields.get("AnsweredBy", ""), "unsure")
        key = fields.get("Digits", "")[:1] if is_phone(phone) else ""
        turn = CallTurn(id, claim, cast(Stage, stage), cast(Listener, listener), key, phone)
        return CallbackAnswer([], turn=turn)

    def write_script(self, turn: CallTurn, script: Script) -> str:
        """A key comes back through the Gather, and silence through the Redirect after it."""
        response = parent = Element("Response")
        if stage := script.next_stage:
            url = self._hook_url(
                id=turn.id, claim=turn.claim, stage=stage, listener=script.listener
            )
            options = {"numDigits": "1", "finishOnKey": "", "timeout": str(script.wait_s)}
            parent = SubElement(response, "Gather", options, action=url)
            SubElement(response, "Redirect").text = url
        for words in script.words:
            SubElement(parent, "Say", language=script.locale).text = _NOT_IN_XML.sub(" ", words)
        if not stage:
            SubElement(response, "Hangup")
        return tostring(response, "unicode")

    def _read(self, response: Response) -> SendResult:
        if not response.ok:
            code = (parse(ReplyBody, response.body) or ReplyBody()).code
            return response.result(_OUTCOMES.get(code or 0), safe_code("twilio", code))
        if not (call := parse(_Call, response.body)):
            return response.result(Outcome.UNKNOWN)
        queue_s = int(ms) / 1000 if (ms := str(call.queue_time)).isdecimal() else 0
        # Twilio would hold the call for up to a day, and ring at whatever hour that ends.
        if queue_s > MAX_QUEUE_S and self._cancel(call):
            return SendResult(Outcome.THROTTLED, "twilio-queue", queue_s - MAX_QUEUE_S)
        return response.result(Outcome.ACCEPTED)

    def _cancel(self, call: _Call) -> bool:
        data = {"Status": "canceled"}
        response = self._request("POST", f"Calls/{call.sid}", self._quick_http, data=data)
        after = None if isinstance(response, SendResult) else parse(_Call, response.body)
        return bool(after and after.status == "canceled")

    @cached_property
    def _quick_http(self) -> Http:
        return Http(_CANCEL_LIMIT_S)


def _created_at(call: _Call) -> float:
    return parsedate_to_datetime(call.date_created or "").timestamp()


def _receipt(id: str, claim: str, status: str, error: str) -> Receipt:
    """A completed call shows only that something picked up. The call's own turns say the rest."""
    receipt = Receipt(id, claim, DeliveryStatus.UNDELIVERED, _UNANSWERED.get(status, ""))
    if status in _UNANSWERED:
        return receipt
    if status not in ("failed", "canceled"):
        return replace(receipt, status=DeliveryStatus.ACCEPTED, code="twilio-call")
    known = next((each for code, each in _OUTCOMES.items() if str(code) == error), None)
    cause = Outcome.THROTTLED if status == "canceled" else known or Outcome.BAD_ADDRESS
    return replace(receipt, code=safe_code("twilio", error) or f"twilio-{status}", cause=cause)
