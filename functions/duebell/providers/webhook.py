"""Posts references to the clinic's own endpoint, which finds the address and writes the text."""

import re

from duebell.domain.letter import Letter
from duebell.domain.reply import Outcome, Reply
from duebell.ports import NotReady, Secret
from duebell.providers.http import Http

_OUTCOMES = {
    408: Outcome.UNAVAILABLE,
    409: Outcome.UNKNOWN,  # the same key may be in progress
}


class Webhook:
    def __init__(self, url: str, secret: Secret | None, http: Http) -> None:
        self._url, self._secret, self._http = url, secret, http
        self._headers: dict[str, str] = {}

    def prepare(self) -> None:
        if self._secret:
            token = self._secret.read()
            if not re.fullmatch(r"[!-~]+", token):
                self._secret.forget()
                raise NotReady("secret-malformed")
            self._headers = {"Authorization": f"Bearer {token}"}

    def send(self, letter: Letter) -> Reply:
        response = self._http.post(
            self._url,
            self._headers | {"Idempotency-Key": letter.id},
            json={"recipientRef": letter.recipient, "templateId": letter.template},
        )
        if isinstance(response, Reply):
            return response
        reply = response.reply(_OUTCOMES.get(response.status))
        if reply.outcome is Outcome.ACCOUNT_PROBLEM and self._secret:
            self._secret.forget()
        return reply
