"""One boto3 call, under the rules that http.py sets for a request."""

import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import boto3
from botocore import exceptions
from botocore.config import Config

from duebell.domain.providers.backoff import parse_retry_after
from duebell.domain.providers.provider import Outcome, SendResult
from duebell.providers.adapter import Adapter
from duebell.providers.http import CONNECT_LIMIT_S, REUSE_WITHIN_S, OutOfTime, Response, time_limit
from duebell.providers.untrusted import safe_code

_OUTCOMES = {  # errors of every AWS service, often with a plain 400
    "ThrottlingException": Outcome.THROTTLED,
    "AccessDeniedException": Outcome.ACCOUNT_PROBLEM,
    "ExpiredTokenException": Outcome.ACCOUNT_PROBLEM,
    "IncompleteSignatureException": Outcome.ACCOUNT_PROBLEM,
    "InvalidSignatureException": Outcome.ACCOUNT_PROBLEM,
    "MissingAuthenticationTokenException": Outcome.ACCOUNT_PROBLEM,
    "SubscriptionRequiredException": Outcome.ACCOUNT_PROBLEM,
    "UnrecognizedClientException": Outcome.ACCOUNT_PROBLEM,
}


@dataclass(frozen=True)
class AwsError:
    response: Response
    error: str  # such as "ConflictException"; empty if the reply was not the service's own
    text: str = field(repr=False)
    details: Mapping[str, Any] = field(repr=False)

    def result(self, provider: str, outcome: Outcome | None, reason: str = "") -> SendResult:
        code = safe_code(provider, reason) or safe_code(provider, self.error)
        return self.response.result(outcome or _OUTCOMES.get(self.error), code)


class AwsAdapter(Adapter):
    """An Adapter for an AWS service."""

    SERVICE: ClassVar[Any]

    _used_at = 0.0

    @cached_property
    def client(self) -> Any:
        """Slow the first time, as it loads the service's model."""
        config = Config(
            connect_timeout=CONNECT_LIMIT_S,
            read_timeout=self._limit_s,
            retries={"mode": "standard", "total_max_attempts": 1},  # max_attempts=1 means two
            proxies={},
            parameter_validation=False,  # the service checks; a local failure quotes the value
        )
        session = boto3.Session(region_name=self._deps.config.region)
        return session.client(self.SERVICE, endpoint_url=self._settings.url, config=config)

    def _call(
        self, operation: Callable[..., Any], request: Mapping[str, Any]
    ) -> AwsError | SendResult:
        """Call one of the client's operations that answer with a MessageId."""
        if time.time() - self._used_at > REUSE_WITHIN_S:
            self.client.close()
        try:
            with time_limit(self._limit_s):
                answer = operation(**request)
        except exceptions.ClientError as error:
            return _aws_error(error.response)
        except (Exception, OutOfTime) as error:  # its parsers raise anything on an odd reply
            self.client.close()
            return _failure(error)
        finally:
            self._used_at = time.time()
        outcome = Outcome.ACCEPTED if answer.get("MessageId") else Outcome.UNKNOWN
        return _response(answer).result(outcome)


def _response(result: Mapping[str, Any]) -> Response:
    metadata = result["ResponseMetadata"]
    headers = metadata["HTTPHeaders"]
    wait_s = parse_retry_after(headers.get("retry-after"), headers.get("date"), time.time())
    return Response(metadata["HTTPStatusCode"], wait_s, b"")


def _aws_error(result: Mapping[str, Any]) -> AwsError:
    error = result.get("Error", {})
    name, text = str(error.get("Code") or ""), str(error.get("Message") or "")
    # botocore makes up a code from the status when the reply has none.
    return AwsError(_response(result), "" if name.isdigit() else name, text, result)


def _failure(error: BaseException) -> SendResult:
    """Only a failure to sign or to connect proves that nothing was sent."""
    match error:
        case exceptions.NoCredentialsError():
            return SendResult(Outcome.ACCOUNT_PROBLEM, "no-credentials")
        case exceptions.EndpointConnectionError() | exceptions.ConnectTimeoutError():
            return SendResult(Outcome.UNAVAILABLE, "no-connection")
        case exceptions.SSLError() if any(
            isinstance(cause, ssl.SSLCertVerificationError) for cause in error.kwargs["error"].args
        ):
            return SendResult(Outcome.ACCOUNT_PROBLEM, "bad-certificate")
        case exceptions.ReadTimeoutError() | OutOfTime():
            return SendResult(Outcome.UNKNOWN, "timeout")
    return SendResult(Outcome.UNKNOWN, "reply-lost")
