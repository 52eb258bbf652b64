"""One HTTP request, and what its reply or its failure means where a provider says no more."""

import signal
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import requests
from urllib3.exceptions import NewConnectionError

from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.providers.backoff import parse_retry_after
from duebell.domain.providers.provider import Outcome, SendResult

CONNECT_LIMIT_S = 3
# A connection that died idle fails just like a lost reply. Servers commonly keep one for 5 s.
REUSE_WITHIN_S = 3
_MAX_BODY_BYTES = 262_144


@dataclass(frozen=True)
class Response:
    status: int
    retry_after_s: float | None
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)  # Their letter case is ignored.
    is_cut_short: bool = False  # The status came, but not all of the body.

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def result(self, outcome: Outcome | None = None, code: str | None = None) -> SendResult:
        """`code` is from the provider's own error body, if one came."""
        outcome = outcome or self._usual_outcome(from_provider=code is not None)
        return SendResult(outcome, code or f"http-{self.status}", self.retry_after_s)

    def _usual_outcome(self, *, from_provider: bool) -> Outcome:
        status = self.status
        if self.ok:
            return Outcome.ACCEPTED
        if status == 429:
            return Outcome.THROTTLED
        if 300 <= status < 400 or status in (401, 403, 404):
            return Outcome.ACCOUNT_PROBLEM
        if 400 <= status < 500:
            return Outcome.REJECTED
        # A bare 503 may come from a proxy that had already passed the request on.
        if status == 503 and (from_provider or self.retry_after_s is not None):
            return Outcome.UNAVAILABLE
        return Outcome.UNKNOWN


class Http:
    def __init__(self, limit_s: float = CALL_LIMIT_S) -> None:
        self._limit_s = limit_s
        self._session = _Session()
        self._session.trust_env = False  # no proxy variables, no .netrc
        self._used_at = 0.0

    def post(self, url: str, headers: Mapping[str, str], **body: Any) -> Response | SendResult:
        return self.request("POST", url, headers, **body)

    def request(
        self, method: str, url: str, headers: Mapping[str, str], **more: Any
    ) -> Response | SendResult:
        """The response, or a SendResult if none came. No retry, and no redirect is followed."""
        if time.time() - self._used_at > REUSE_WITHIN_S:  # wall time counts a freeze too
            self._session.close()
        response, content, is_cut_short = None, b"", False
        try:
            with time_limit(self._limit_s):
                timeout = (CONNECT_LIMIT_S, self._limit_s)
                response = self._session.request(
                    method, url, headers=headers, timeout=timeout, stream=True, **more
                )
                with response:
                    for chunk in response.iter_content(8192):
                        if len(content := content + chunk) >= _MAX_BODY_BYTES:
                            break
        except (requests.RequestException, OutOfTime) as error:
            self._session.close()
            if response is None:  # else the status came, and that is the answer
                return _failure(error)
            is_cut_short = True
        self._used_at = time.time()
        retry_after, date = response.headers.get("Retry-After"), response.headers.get("Date")
        wait_s = parse_retry_after(retry_after, date, self._used_at)
        return Response(response.status_code, wait_s, content, response.headers, is_cut_short)


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Never redirect: a POST would become a GET, whose 200 looks like success."""


def is_answer(response: Response | SendResult) -> bool:
    """A 5xx is none, since it is what a proxy says for a server that is not there."""
    return isinstance(response, Response) and response.status < 500


def _failure(error: BaseException) -> SendResult:
    """Only a failure to connect proves that nothing was sent."""
    cause = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(error, requests.ConnectTimeout) or isinstance(cause, NewConnectionError):
        return SendResult(Outcome.UNAVAILABLE, "no-connection")
    if cause and cause.args and isinstance(cause.args[0], ssl.SSLCertVerificationError):
        return SendResult(Outcome.ACCOUNT_PROBLEM, "bad-certificate")
    timed_out = isinstance(error, requests.Timeout | OutOfTime)
    return SendResult(Outcome.UNKNOWN, "timeout" if timed_out else "reply-lost")


class OutOfTime(BaseException):
    """Not an Exception, so that no library on the way catches it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """A socket's timeout is per read, which a dripping reply never trips. Main thread only."""

    def interrupt(*_: object) -> None:
        raise OutOfTime

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
