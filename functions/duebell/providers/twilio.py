"""SMS through Twilio: its Messages API, and the signed callbacks with receipts and replies."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qsl, urlsplit

import msgspec
from msgspec import Struct

from duebell.domain.providers.lookups import text_checksum
from duebell.domain.providers.provider import (
    AddressBlocked,
    DeliveryStatus,
    InboundText,
    Lookup,
    NotTaken,
    OutboundMessage,
    Outcome,
    ProviderEvent,
    Receipt,
    SendResult,
)
from duebell.domain.record import DAY_S, utc
from duebell.ports import NotReady
from duebell.providers.adapter import Callback, CallbackAnswer
from duebell.providers.http import Response, is_answer
from duebell.providers.twilio_account import OUTCOMES, ReplyBody, TwilioAdapter, span_of
from duebell.providers.untrusted import is_phone, is_reference, parse, safe_code

_CARRIER_CAPS = (30023, 30027)  # Both are T-Mobile's daily cap on the brand.
_OUTCOMES = {
    **OUTCOMES,
    **dict.fromkeys(_CARRIER_CAPS, Outcome.CARRIER_CAP),
    21611: Outcome.THROTTLED,  # the sender's queue is full
    21603: Outcome.ACCOUNT_PROBLEM,  # no From
    21606: Outcome.ACCOUNT_PROBLEM,  # From cannot send
    21608: Outcome.ACCOUNT_PROBLEM,  # a trial account
    21659: Outcome.ACCOUNT_PROBLEM,  # From is not Twilio's
    21660: Outcome.ACCOUNT_PROBLEM,  # From is another account's
    21661: Outcome.ACCOUNT_PROBLEM,  # From cannot send SMS
    21701: Outcome.ACCOUNT_PROBLEM,  # no such messaging service
    21702: Outcome.ACCOUNT_PROBLEM,  # the messaging service is not available
    21703: Outcome.ACCOUNT_PROBLEM,  # it has no number that can reach this one
    21704: Outcome.ACCOUNT_PROBLEM,  # the messaging service has no numbers
    21705: Outcome.ACCOUNT_PROBLEM,  # the messaging service's id is malformed
    63038: Outcome.ACCOUNT_PROBLEM,  # the daily cap, though it comes as a 429
    21610: Outcome.OPTED_OUT,
    21614: Outcome.BAD_ADDRESS,  # takes no SMS
    21408: Outcome.REJECTED,  # the country is switched off
    21612: Outcome.REJECTED,  # no route
    21617: Outcome.REJECTED,  # too long
}
_MAY_BE_ADDRESS = (21606, 21659, 21703)  # a sender that is no good for one country
# In a receipt. One that is not here is taken for a rejection, of which several stop the provider.
_CAUSES = {
    "30001": Outcome.THROTTLED,  # the sender's queue is full
    "30022": Outcome.THROTTLED,  # over the campaign's rate
    "30002": Outcome.ACCOUNT_PROBLEM,  # suspended
    "30032": Outcome.ACCOUNT_PROBLEM,  # the toll-free number is not verified
    "30033": Outcome.ACCOUNT_PROBLEM,  # the campaign is suspended
    "30034": Outcome.ACCOUNT_PROBLEM,  # the number is not registered
    "30035": Outcome.ACCOUNT_PROBLEM,  # its registration is not finished
    **{str(code): Outcome.CARRIER_CAP for code in _CARRIER_CAPS},
    # Unreachable, blocked, unknown, a landline, too late, opted out, or no reason given.
    **dict.fromkeys(
        ("30003", "30004", "30005", "30006", "30036", "21610", "21614", ""), Outcome.BAD_ADDRESS
    ),
}

_STATUSES = {
    "accepted": DeliveryStatus.ACCEPTED,
    "queued": DeliveryStatus.ACCEPTED,
    "sending": DeliveryStatus.ACCEPTED,
    "sent": DeliveryStatus.ACCEPTED,
    "delivered": DeliveryStatus.DELIVERED,
    "read": DeliveryStatus.DELIVERED,
    "undelivered": DeliveryStatus.UNDELIVERED,
    "failed": DeliveryStatus.UNDELIVERED,
    "canceled": DeliveryStatus.UNDELIVERED,
}
_OPTED_OUT = "21610"
_LANDLINE = ("21614", "30006")  # at once, or in a receipt
_PAGE_SIZE = 100


class _Listed(Struct):
    date_created: str
    status: str
    direction: str = "outbound-api"
    body: str | None = None
    error_code: int | None = None
    sid: str = ""
    from_: str | None = msgspec.field(default=None, name="from")
    to: str | None = None
    messaging_service_sid: str | None = None


class _List(Struct):
    messages: list[_Listed]
    next_page_uri: str | None = None


class Twilio(TwilioAdapter):
    def send(self, message: OutboundMessage) -> SendResult:
        response = self._request("POST", "Messages", data=self._form(message))
        result = response if isinstance(response, SendResult) else _read(response)
        if result.outcome is Outcome.ACCOUNT_PROBLEM:
            self._secret.forget()
        return result

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        """By phone alone: the other filter goes by the day of sending, which a queued one lacks."""
        if not (question.to and question.checksum):
            return None
        response = self._request(
            "GET", "Messages", params={"To": question.to, "PageSize": _PAGE_SIZE}
        )
        if isinstance(response, SendResult) or not response.ok:
            return None
        listed, age_s = parse(_List, response.body), self._now() - question.called_at
        try:
            is_complete = age_s >= self._settings.vendor.lists_messages_in_s
            return _find_in_list(question, listed, is_complete=is_complete) if listed else None
        except ValueError:  # a date that cannot be read
            return None

    def answers(self) -> bool:
        return is_answer(self._request("GET", "Messages", params={"PageSize": 1}))

    def replies(self, since: float, until: float) -> Iterator[list[InboundText]]:
        """The list cannot be narrowed to a messaging service, so all the account's are read."""
        times = {"DateSent>": utc(since), "DateSent<": utc(until)}
        query = {"To": self._settings.from_, "PageSize": _PAGE_SIZE} | times
        while True:
            response = self._request("GET", "Messages", params=query)
            result = response if isinstance(response, SendResult) else response.result()
            listed = None if isinstance(response, SendResult) else parse(_List, response.body)
            if result.outcome is not Outcome.ACCEPTED or not listed:
                self._secret.forget()
                raise NotReady(result.code)
            ours = (each for each in listed.messages if self._is_reply_to_us(each))
            yield [text for each in ours if (text := _listed_reply(each, since, until))]
            if not listed.next_page_uri:
                return
            # Only its query is used, so that the credential goes nowhere else.
            query = dict(parse_qsl(urlsplit(listed.next_page_uri).query))

    def _is_reply_to_us(self, listed: _Listed) -> bool:
        if listed.direction != "inbound":
            return False
        if self._settings.from_:
            return listed.to == self._settings.from_
        return listed.messaging_service_sid == self._settings.messaging_service_sid

    def read_callback(self, callback: Callback) -> CallbackAnswer:
        query, fields = self._read_signed(callback)
        if fields.get("MessageStatus", "received") == "received":
            return CallbackAnswer(list(_inbound_events(fields)), "<Response/>")  # no text back
        return CallbackAnswer(list(_status_events(query, fields)))

    def _form(self, message: OutboundMessage) -> dict[str, object]:
        callback = self._hook_url(id=message.id, claim=message.claim)
        return {  # requests leaves out what is None
            "To": message.to,
            "From": self._settings.from_,
            "MessagingServiceSid": self._settings.messaging_service_sid,
            "Body": message.content.text,
            "ValidityPeriod": self._seconds_left(message, least=1, most=36_000),
            "StatusCallback": callback if self._deps.hooks_url else None,
        }


def _read(response: Response) -> SendResult:
    body = parse(ReplyBody, response.body) or ReplyBody()
    if response.ok:
        return response.result(Outcome.ACCEPTED if body.sid else Outcome.UNKNOWN)
    result = response.result(_OUTCOMES.get(body.code or 0), safe_code("twilio", body.code))
    is_landline, may_be_address = str(body.code) in _LANDLINE, body.code in _MAY_BE_ADDRESS
    return replace(result, is_landline=is_landline, may_be_address=may_be_address)


def _find_in_list(
    question: Lookup, listed: _List, *, is_complete: bool
) -> Receipt | NotTaken | None:
    """The list has none of our ids, so a message is known by its time and its text."""
    first_at, last_at = span_of(question)
    dated = [(parsedate_to_datetime(m.date_created).timestamp(), m) for m in listed.messages]
    near = [m for at, m in dated if first_at <= at <= last_at and m.direction != "inbound"]
    receipts = [
        _receipt(question.id, question.claim, each.status, str(each.error_code or ""))
        for each in near
        if each.status in _STATUSES and text_checksum(each.body or "") == question.checksum
    ]
    # A failed one may be an earlier try, beside ours that the list does not show yet.
    if taken := [each for each in receipts if each.status is not DeliveryStatus.UNDELIVERED]:
        return taken[0]
    goes_back = not listed.next_page_uri or any(at < first_at - DAY_S for at, _ in dated)
    if not (is_complete and goes_back) or len(receipts) < len(near):  # it may have altered our text
        return None
    return receipts[0] if receipts else NotTaken()


def _listed_reply(listed: _Listed, since: float, until: float) -> InboundText | None:
    with suppress(ValueError):  # a date that cannot be read
        at, phone = parsedate_to_datetime(listed.date_created).timestamp(), listed.from_ or ""
        if int(since) <= at <= until and is_reference(listed.sid) and is_phone(phone):
            return InboundText(listed.sid, phone, listed.body or "", at=at)
    return None


def _receipt(id: str, claim: str, status: str, error: str) -> Receipt:
    code, cause = safe_code("twilio", error) or f"twilio-{status}", _CAUSES.get(error)
    return Receipt(
        id, claim, _STATUSES[status], code, error in _LANDLINE, cause or Outcome.REJECTED
    )


def _status_events(query: Mapping[str, str], fields: Mapping[str, str]) -> Iterator[ProviderEvent]:
    id, claim = query.get("id", ""), query.get("claim", "")
    status, error = fields["MessageStatus"], fields.get("ErrorCode", "")
    if status in _STATUSES and is_reference(id) and is_reference(claim):
        yield _receipt(id, claim, status, error)
    if error == _OPTED_OUT and is_phone(phone := fields.get("To", "")):
        yield AddressBlocked("sms", phone, "stop")


def _inbound_events(fields: Mapping[str, str]) -> Iterator[ProviderEvent]:
    id, phone = fields.get("MessageSid", ""), fields.get("From", "")
    kind = fields.get("OptOutType", "")
    if is_reference(id) and is_phone(phone):
        keyword = kind if kind in ("STOP", "START", "HELP") else ""
        yield InboundText(id, phone, fields.get("Body", ""), keyword)
