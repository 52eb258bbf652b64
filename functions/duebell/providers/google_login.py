"""Trades a Google service account's key for a bearer token (RFC 7523)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, NoReturn

from google.auth import crypt, jwt
from msgspec import Meta

from duebell.domain.providers.provider import SendResult
from duebell.ports import NotReady, Secret
from duebell.providers.http import Http
from duebell.providers.untrusted import parse

_GOOGLE = "https://oauth2.googleapis.com/token"
_SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
_LIMIT_S = 5  # leaves the invocation time for the call itself
_RENEW_EARLY_S = 300


@dataclass(frozen=True)
class _Account:
    project_id: Annotated[str, Meta(pattern=r"\A[a-z0-9.:-]+\Z")]  # it goes into a path
    client_email: str
    private_key: str = field(repr=False)
    private_key_id: str | None = None
    token_uri: Annotated[str, Meta(pattern=r"\A(https://|http://127\.0\.0\.1:\d+(/|\Z))")] = _GOOGLE


@dataclass(frozen=True)
class _Grant:
    access_token: Annotated[str, Meta(pattern=r"\A[!-~]+\Z")] = field(repr=False)
    expires_in: int = 3600


@dataclass(frozen=True)
class Bearer:
    project: str
    token: str = field(repr=False)
    renew_at: float


class GoogleLogin:
    """google-auth signs, but Http posts: the library's own refresh retries with no total limit."""

    def __init__(self, secret: Secret, now: Callable[[], float], limit_s: float = _LIMIT_S) -> None:
        self._secret, self._now, self._http = secret, now, Http(limit_s)
        self._account: _Account | None = None
        self._bearer: Bearer | None = None

    def bearer(self) -> Bearer:
        """From memory, until it grows old or the secret changes. Raises NotReady."""
        account = parse(_Account, self._secret.read()) or self._fail("secret-malformed")
        if not self._bearer or account != self._account or self._now() >= self._bearer.renew_at:
            self._account, self._bearer = account, self._log_in(account)
        return self._bearer

    def forget(self) -> None:
        self._bearer = None
        self._secret.forget()

    def _log_in(self, account: _Account) -> Bearer:
        now = int(self._now())
        form = {
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion": _assertion(account, now) or self._fail("secret-malformed"),
        }
        response = self._http.post(account.token_uri, {}, data=form)
        if isinstance(response, SendResult):
            self._fail(f"login-{response.code}")
        if not response.ok or not (grant := parse(_Grant, response.body)):
            self._fail(f"login-http-{response.status}")
        renew_at = now + grant.expires_in - _RENEW_EARLY_S
        return Bearer(account.project_id, grant.access_token, renew_at)

    def _fail(self, code: str) -> NoReturn:
        self.forget()
        raise NotReady(code)


def can_sign(secret: str) -> bool:
    """Whether a login could be signed with it. Google is not asked."""
    account = parse(_Account, secret)
    return bool(account and _assertion(account, 0))


def _assertion(account: _Account, now: int) -> bytes | None:
    claims = {
        "iss": account.client_email,
        "aud": _GOOGLE,
        "scope": _SCOPE,
        "iat": now,
        "exp": now + 3600,
    }
    try:
        signer = crypt.RSASigner.from_string(account.private_key, account.private_key_id)  # type: ignore[no-untyped-call]
        return bytes(jwt.encode(signer, claims))  # type: ignore[no-untyped-call]
    except (ValueError, TypeError):  # not a key, not RSA, or behind a password
        return None
