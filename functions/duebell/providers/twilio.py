"""SMS through Twilio: its Messages API, and the signed callbacks with receipts and replies."""

import base64
import hmac
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec
from msgspec import Meta, Struct

from duebell.domain.providers.lookups import REQUEST_ENDS_S, text_checksum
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
from duebell.providers.adapter import Adapter, Callback, CallbackAnswer, Forged
from duebell.providers.http import Response, is_answer
from duebell.providers.untrusted import is_phone, is_reference, parse, safe_code

_CARRIER_CAPS = (30023, 30027)  # Both are T-Mobile's daily cap on the brand.
_OUTCOMES = {
    **dict.fromkeys(_CARRIER_CAPS, Outcome.CARRIER_CAP),
    20429: Outcome.THROTTLED,  # too many requests at once
    21611: Outcome.THROTTLED,  # the sender's queue is full
    10001: Outcome.ACCOUNT_PROBLEM,  # inactive
    20003: Outcome.ACCOUNT_PROBLEM,  # credentials
    20005: Outcome.ACCOUNT_PROBLEM,  # inactive
    21212: Outcome.ACCOUNT_PROBLEM,  # From is no number
    21603: Outcome.ACCOUNT_PROBLEM,  # no From
    21606: Outcome.ACCOUNT_PROBLEM,  # From cannot send
    21608: Outcome.ACCOUNT_PROBLEM,  # a trial account
    21609: Outcome.ACCOUNT_PROBLEM,  # StatusCallback is no URL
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
    21211: Outcome.BAD_ADDRESS,  # no such number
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

# Ends each URL that Twilio calls. By default it gives up at our first 5xx, or API Gateway's 429.
RETRY = "#rc=3&rp=all"


Form = Sequence[tuple[str, str]]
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
# Anybody can send a bad signature, so one must not always cost a call to Secrets Manager.
_REREAD_EVERY_S = 30
_PAGE_SIZE = 100
_CLOCK_SKEW_S = 10  # by which Twilio's and ours may differ


@dataclass(frozen=True)
class Account:
    """The secret, which both authorises our calls and signs theirs."""

    account_sid: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]+\Z")]  # it goes into a path
    auth_token: Annotated[str, Meta(pattern=r"\A[!-~]+\Z")] = field(repr=False)


class _Body(Struct):
    sid: str | None = None
    code: int | None = None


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


class Twilio(Adapter):
    SECRET_FORM = 'JSON with "account_sid" and "auth_token"'

    _reread_at = 0.0

    @staticmethod
    def is_usable(secret: str) -> bool:
        return parse(Account, secret) is not None

    def prepare(self) -> None:
        try:
            self._account = self._read_account()
        except NotReady:
            self._secret.forget()
            raise

    def send(self, message: OutboundMessage) -> SendResult:
        response = self._request("POST", data=self._form(message))
        result = response if isinstance(response, SendResult) else _read(response)
        if result.outcome is Outcome.ACCOUNT_PROBLEM:
            self._secret.forget()
        return result

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        """By phone alone: the other filter goes by the day of sending, which a queued one lacks."""
        if not (question.to and question.checksum):
            return None
        response = self._request("GET", params={"To": question.to, "PageSize": _PAGE_SIZE})
        if isinstance(response, SendResult) or not response.ok:
            return None
        listed, age_s = parse(_List, response.body), self._now() - question.called_at
        try:
            is_complete = age_s >= self._settings.vendor.lists_messages_in_s
            return _find_in_list(question, listed, is_complete=is_complete) if listed else None
        except ValueError:  # a date that cannot be read
            return None

    def answers(self) -> bool:
        return is_answer(self._request("GET", params={"PageSize": 1}))

    def replies(self, since: float, until: float) -> Iterator[list[InboundText]]:
        """The list cannot be narrowed to a messaging service, so all the account's are read."""
        times = {"DateSent>": utc(since), "DateSent<": utc(until)}
        query = {"To": self._settings.from_, "PageSize": _PAGE_SIZE} | times
        while True:
            response = self._request("GET", params=query)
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

    def _request(self, method: str, **fields: object) -> Response | SendResult:
        sid, token = self._account.account_sid, self._account.auth_token
        base_url = (self._settings.url or "https://api.twilio.com").rstrip("/")
        url = f"{base_url}/2010-04-01/Accounts/{sid}/Messages.json"
        return self._http.request(method, url, {}, auth=(sid, token), **fields)

    def read_callback(self, callback: Callback) -> CallbackAnswer:
        form = parse_qsl(callback.body, keep_blank_values=True)
        if not self._is_genuine(callback.url, form, callback.headers.get("x-twilio-signature", "")):
            raise Forged
        fields = dict(form)
        if fields.get("MessageStatus", "received") == "received":
            return CallbackAnswer(list(_inbound_events(fields)), "<Response/>")  # no text back
        return CallbackAnswer(
            list(_status_events(dict(parse_qsl(urlsplit(callback.url).query)), fields))
        )

    def _is_genuine(self, url: str, form: Form, claimed: str) -> bool:
        def matches() -> bool:
            token = self._read_account().auth_token
            return claimed.isascii() and any(
                hmac.compare_digest(signature(variant, form, token), claimed)
                for variant in _url_variants(url)
            )

        if self._now() >= self._reread_at:
            with suppress(NotReady):
                if matches():
                    return True
            self._reread_at = self._now() + _REREAD_EVERY_S
            self._secret.forget()  # the token may have been rotated
        return matches()

    def _read_account(self) -> Account:
        if account := parse(Account, self._secret.read()):
            return account
        raise NotReady("secret-malformed")

    def _form(self, message: OutboundMessage) -> dict[str, object]:
        query = urlencode({"id": message.id, "claim": message.claim})
        callback = f"{self._deps.hooks_url}/twilio?{query}{RETRY}"
        return {  # requests leaves out what is None
            "To": message.to,
            "From": self._settings.from_,
            "MessagingServiceSid": self._settings.messaging_service_sid,
            "Body": message.content.text,
            "ValidityPeriod": self._seconds_left(message, least=1, most=36_000),
            "StatusCallback": callback if self._deps.hooks_url else None,
        }


def _read(response: Response) -> SendResult:
    body = parse(_Body, response.body) or _Body()
    if response.ok:
        return response.result(Outcome.ACCEPTED if body.sid else Outcome.UNKNOWN)
    result = response.result(_OUTCOMES.get(body.code or 0), safe_code("twilio", body.code))
    is_landline, may_be_address = str(body.code) in _LANDLINE, body.code in _MAY_BE_ADDRESS
    return replace(result, is_landline=is_landline, may_be_address=may_be_address)


def _find_in_list(
    question: Lookup, listed: _List, *, is_complete: bool
) -> Receipt | NotTaken | None:
    """The list has none of our ids, so a message is known by its time and its text."""
    first_at, last_at = question.called_at - _CLOCK_SKEW_S, question.called_at + REQUEST_ENDS_S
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


def signature(url: str, form: Form, auth_token: str) -> str:
    """The value of X-Twilio-Signature."""
    signed = url.partition("#")[0] + "".join(name + value for name, value in sorted(set(form)))
    digest = hmac.digest(auth_token.encode(), signed.encode(errors="surrogatepass"), "sha1")
    return base64.b64encode(digest).decode()


def _url_variants(url: str) -> Iterator[str]:
    """Twilio signs some URLs with their port, and some without."""
    yield url
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.port:
            netloc = parts.netloc.rpartition(":")[0]
        else:
            netloc = f"{parts.netloc}:{443 if parts.scheme == 'https' else 80}"
        yield parts._replace(netloc=netloc).geturl()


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
