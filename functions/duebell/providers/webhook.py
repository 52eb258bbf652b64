"""Posts references to the clinic's own endpoint, which finds the address and writes the text."""

from duebell.domain.provider import OutboundMessage, Outcome, SendResult
from duebell.ports import NotReady
from duebell.providers.adapter import Adapter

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
        return result
