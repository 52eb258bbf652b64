"""What Twilio's texts and calls share: the account, its requests, and its signed callbacks."""

import base64
import hmac
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from msgspec import Meta, Struct

from duebell.domain.providers.lookups import REQUEST_ENDS_S
from duebell.domain.providers.provider import Lookup, Outcome, SendResult
from duebell.ports import NotReady
from duebell.providers.adapter import Adapter, Callback, Forged
from duebell.providers.http import Http, Response
from duebell.providers.untrusted import parse

# These codes mean the same for a text and for a call.
OUTCOMES = {
    20429: Outcome.THROTTLED,  # too many requests at once
    10001: Outcome.ACCOUNT_PROBLEM,  # inactive
    20003: Outcome.ACCOUNT_PROBLEM,  # credentials
    20005: Outcome.ACCOUNT_PROBLEM,  # inactive
    21212: Outcome.ACCOUNT_PROBLEM,  # From is no number
    21609: Outcome.ACCOUNT_PROBLEM,  # StatusCallback is no URL
    21211: Outcome.BAD_ADDRESS,  # no such number
}
# Ends each URL that Twilio calls. By default it gives up at our first 5xx, or API Gateway's 429.
RETRY = "#rc=3&rp=all"

Form = Sequence[tuple[str, str]]

# Anybody can send a bad signature, so one must not always cost a call to Secrets Manager.
_REREAD_EVERY_S = 30
_CLOCK_SKEW_S = 10  # by which Twilio's and ours may differ


@dataclass(frozen=True)
class Account:
    """The secret, which both authorises our calls and signs theirs."""

    account_sid: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]+\Z")]  # it goes into a path
    auth_token: Annotated[str, Meta(pattern=r"\A[!-~]+\Z")] = field(repr=False)


class ReplyBody(Struct):
    sid: str | None = None
    code: int | None = None


class TwilioAdapter(Adapter):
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

    def _request(
        self, method: str, resource: str, http: Http | None = None, **fields: object
    ) -> Response | SendResult:
        sid, token = self._account.account_sid, self._account.auth_token
        base_url = (self._settings.url or "https://api.twilio.com").rstrip("/")
        url = f"{base_url}/2010-04-01/Accounts/{sid}/{resource}.json"
        return (http or self._http).request(method, url, {}, auth=(sid, token), **fields)

    def _hook_url(self, **query: str) -> str:
        return f"{self._deps.hooks_url}/{self._settings.provider}?{urlencode(query)}{RETRY}"

    def _read_signed(self, callback: Callback) -> tuple[dict[str, str], dict[str, str]]:
        """Returns the query that we gave it, and Twilio's own fields. Raises Forged."""
        form = parse_qsl(callback.body, keep_blank_values=True)
        if not self._is_genuine(callback.url, form, callback.headers.get("x-twilio-signature", "")):
            raise Forged
        return dict(parse_qsl(urlsplit(callback.url).query)), dict(form)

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


def span_of(question: Lookup) -> tuple[float, float]:
    """The times at which Twilio's list may say that it took the request."""
    return question.called_at - _CLOCK_SKEW_S, question.called_at + REQUEST_ENDS_S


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
