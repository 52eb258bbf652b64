"""Posts references to the clinic's own endpoint, which finds the address and writes the text."""

from dataclasses import replace
from http import HTTPStatus
from urllib.parse import quote

from duebell.domain.providers.allowance import parse_allowance
from duebell.domain.providers.backoff import providers_time
from duebell.domain.providers.provider import (
    DeliveryStatus,
    Lookup,
    NotTaken,
    OutboundMessage,
    Outcome,
    Receipt,
    SendResult,
)
from duebell.ports import NotReady
from duebell.providers.adapter import Adapter
from duebell.providers.http import Response, is_answer

_CHECK_ID = "duebell-check"
_OUTCOMES = {
    408: Outcome.UNAVAILABLE,
    409: Outcome.UNKNOWN,  # the same key may be in progress
}


class Webhook(Adapter):
    def prepare(self) -> None:
        self._headers: dict[str, str] = {}
        if self._settings.secret:
            token = self._secret.read()
            if not self.is_usable(token):
                self._secret.forget()
                raise NotReady("secret-malformed")
            self._headers = {"Authorization": f"Bearer {token}"}

    def send(self, message: OutboundMessage) -> SendResult:
        response = self._http.post(
            self._settings.url or "",
            self._headers | {"Idempotency-Key": message.id},
            json={"recipientRef": message.recipient, "templateId": message.template},
        )
        if isinstance(response, SendResult):
            return response
        result = response.result(_OUTCOMES.get(response.status))
        if result.outcome is Outcome.ACCOUNT_PROBLEM and self._settings.secret:
            self._secret.forget()
        sent_at = providers_time(response.headers.get("date"), now := self._now())
        allowance = parse_allowance(response.headers, sent_at, now, was_taken=response.ok)
        return replace(result, allowance=allowance)

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        if question.id in (".", ".."):  # a URL would read these as steps of its path
            return None
        response = self._ask_about(question.id)
        status = None if isinstance(response, SendResult) else response.status
        if status == HTTPStatus.OK:
            return Receipt(question.id, question.claim, DeliveryStatus.ACCEPTED, "lookup")
        return NotTaken() if status == HTTPStatus.NOT_FOUND else None

    def answers(self) -> bool:
        return is_answer(self._ask_about(_CHECK_ID))

    def _ask_about(self, id: str) -> Response | SendResult:
        url = (self._settings.lookup_url or "").replace("{id}", quote(id, safe=":"))
        return self._http.request("GET", url, self._headers)
