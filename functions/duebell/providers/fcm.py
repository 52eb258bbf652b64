"""Push through Firebase Cloud Messaging, HTTP v1."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from msgspec import Struct

from duebell.config import ChannelConfig
from duebell.domain.letter import Letter
from duebell.domain.record import DAY_S
from duebell.domain.reply import Outcome, Reply
from duebell.providers.deadline import seconds_left
from duebell.providers.google_login import GoogleLogin
from duebell.providers.http import Http, Response
from duebell.providers.untrusted import parse, safe_code

_OUTCOMES = {
    "UNREGISTERED": Outcome.BAD_ADDRESS,  # a 404 without this code is about our URL
    "INVALID_ARGUMENT": Outcome.REJECTED,  # unless it blames the token
    "SENDER_ID_MISMATCH": Outcome.REJECTED,  # the project may be what is wrong, so keep the token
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


class Fcm:
    def __init__(
        self, settings: ChannelConfig, login: GoogleLogin, http: Http, now: Callable[[], float]
    ) -> None:
        self._base_url = (settings.url or "https://fcm.googleapis.com").rstrip("/")
        self._login, self._http, self._now = login, http, now

    def prepare(self) -> None:
        self._bearer = self._login.bearer()

    def send(self, letter: Letter) -> Reply:
        response = self._http.post(
            f"{self._base_url}/v1/projects/{self._bearer.project}/messages:send",
            {"Authorization": f"Bearer {self._bearer.token}"},
            json={"message": _message(letter, self._now())},
        )
        reply = response if isinstance(response, Reply) else _read(response)
        if reply.outcome is Outcome.ACCOUNT_PROBLEM:
            self._login.forget()
        return replace(reply, retry_after_s=reply.retry_after_s or _WAITS_S.get(reply.outcome))


def _message(letter: Letter, now: float) -> dict[str, object]:
    ttl_s = seconds_left(letter, now, least=0, most=28 * DAY_S)
    title = {"title": letter.content.subject} if letter.content.subject else {}
    # With a tag or a collapse id (64 bytes at most), a repeat replaces the first on screen.
    collapse_id = hashlib.sha256(letter.id.encode()).hexdigest()
    return {
        "token": letter.to,
        "notification": title | {"body": letter.content.text},
        "data": {"id": letter.id, "claim": letter.claim},
        "android": {"ttl": f"{ttl_s}s", "notification": {"tag": letter.id}},
        "apns": {
            "headers": {"apns-expiration": str(int(now) + ttl_s), "apns-collapse-id": collapse_id}
        },
        "webpush": {"headers": {"TTL": str(ttl_s)}},
    }


def _read(response: Response) -> Reply:
    body = parse(_Body, response.body) or _Body()
    if response.ok:
        return response.reply(Outcome.ACCEPTED if body.name else Outcome.UNKNOWN)
    outcome = Outcome.BAD_ADDRESS if body.error.blames_token else _OUTCOMES.get(body.error.code)
    return response.reply(outcome, safe_code("fcm", body.error.code))
