"""Push through Firebase Cloud Messaging, HTTP v1."""

import hashlib
from dataclasses import replace
from functools import cached_property

from msgspec import Struct

from duebell.domain.providers.provider import OutboundMessage, Outcome, SendResult
from duebell.domain.record import DAY_S
from duebell.providers.adapter import Adapter
from duebell.providers.google_login import GoogleLogin, can_sign
from duebell.providers.http import Response
from duebell.providers.untrusted import parse, safe_code

_OUTCOMES = {
    "UNREGISTERED": Outcome.BAD_ADDRESS,  # a 404 without this code is about our URL
    "INVALID_ARGUMENT": Outcome.REJECTED,  # unless it blames the token
    "SENDER_ID_MISMATCH": Outcome.ACCOUNT_PROBLEM,  # the wrong project, or one token of another
    "QUOTA_EXCEEDED": Outcome.THROTTLED,
    "THIRD_PARTY_AUTH_ERROR": Outcome.ACCOUNT_PROBLEM,  # the key for APNs or web push
}
_WAITS_S = {Outcome.THROTTLED: 60, Outcome.UNAVAILABLE: 10}  # as Google asks, failing Retry-After


class _Violation(Struct):
    field: str = ""


class _Detail(Struct, rename="camel"):
    error_code: str = ""
    field_violations: tuple[_Violation, ...] = ()


class _Error(Struct, frozen=True):
    status: str = ""
    message: str = ""
    details: tuple[_Detail, ...] = ()

    @property
    def code(self) -> str:
        """FCM's own, else the general one of Google's APIs."""
        return next((d.error_code for d in self.details if d.error_code), self.status)

    @property
    def blames_token(self) -> bool:
        fields = {violation.field for d in self.details for violation in d.field_violations}
        named = "message.token" in fields or "registration token" in self.message.lower()
        return named and self.code == "INVALID_ARGUMENT"


class _Body(Struct):
    name: str = ""
    error: _Error = _Error()


class Fcm(Adapter):
    SECRET_FORM = "a service account's JSON key file"

    @staticmethod
    def is_usable(secret: str) -> bool:
        return can_sign(secret)

    @cached_property
    def _login(self) -> GoogleLogin:
        return GoogleLogin(self._secret, self._now)

    def prepare(self) -> None:
        self._bearer = self._login.bearer()

    def send(self, message: OutboundMessage) -> SendResult:
        base_url = (self._settings.url or "https://fcm.googleapis.com").rstrip("/")
        ttl_s = self._seconds_left(message, least=0, most=28 * DAY_S)
        response = self._http.post(
            f"{base_url}/v1/projects/{self._bearer.project}/messages:send",
            {"Authorization": f"Bearer {self._bearer.token}"},
            json={"message": _push(message, self._now(), ttl_s)},
        )
        result = response if isinstance(response, SendResult) else _read(response)
        if result.outcome is Outcome.ACCOUNT_PROBLEM:
            self._login.forget()
        return replace(result, retry_after_s=result.retry_after_s or _WAITS_S.get(result.outcome))


def _push(message: OutboundMessage, now: float, ttl_s: int) -> dict[str, object]:
    title = {"title": message.content.subject} if message.content.subject else {}
    # With a tag or a collapse id (64 bytes at most), a repeat replaces the first on screen.
    collapse_id = hashlib.sha256(message.id.encode()).hexdigest()
    return {
        "token": message.to,
        "notification": title | {"body": message.content.text},
        "data": {"id": message.id, "claim": message.claim},
        "android": {"ttl": f"{ttl_s}s", "notification": {"tag": message.id}},
        "apns": {
            "headers": {"apns-expiration": str(int(now) + ttl_s), "apns-collapse-id": collapse_id}
        },
        "webpush": {"headers": {"TTL": str(ttl_s)}},
    }


def _read(response: Response) -> SendResult:
    body = parse(_Body, response.body) or _Body()
    if response.ok:
        return response.result(Outcome.ACCEPTED if body.name else Outcome.UNKNOWN)
    outcome = Outcome.BAD_ADDRESS if body.error.blames_token else _OUTCOMES.get(body.error.code)
    result = response.result(outcome, safe_code("fcm", body.error.code))
    return replace(result, may_be_address=body.error.code == "SENDER_ID_MISMATCH")
