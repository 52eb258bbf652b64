"""One address in front of the emulator's HTTP APIs, whose own host names do not resolve."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from http.client import HTTPException
from urllib.parse import urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from duebell_tools.local.environment import KEY
from duebell_tools.local.loopback import Request, Response, call


@dataclass(frozen=True)
class _Api:
    host: str
    signed_for: str | None  # a region, if the API takes only signed requests


@dataclass(frozen=True)
class Forwarder:
    _apis: dict[str, _Api] = field(default_factory=dict)  # by path prefix

    def add(self, url: str, *, signed_for: str | None = None) -> None:
        """Paths under this URL's go to its API. The longest match wins; no path matches all."""
        parts = urlsplit(url)
        self._apis[parts.path.rstrip("/") + "/"] = _Api(parts.netloc, signed_for)

    def __call__(self, request: Request) -> Response:
        prefixes = [prefix for prefix in self._apis if request.target.startswith(prefix)]
        if not prefixes:
            return Response(HTTPStatus.NOT_FOUND)
        api = self._apis[max(prefixes, key=len)]
        if api.signed_for and _is_from_a_website(request.headers):
            return Response(HTTPStatus.FORBIDDEN)
        request = replace(request, headers={**request.headers, "host": api.host})
        if api.signed_for and "authorization" not in request.headers:
            request = _signed(request, api.signed_for)
        try:
            return call(int(api.host.rpartition(":")[2]), request)
        except (OSError, HTTPException):
            return Response(HTTPStatus.BAD_GATEWAY)


def _is_from_a_website(headers: Mapping[str, str]) -> bool:
    """Any page can make a browser call loopback, by its address or by a name that it rebinds."""
    host = headers.get("host", "")
    return (
        not re.fullmatch(r"(127\.0\.0\.1|localhost):\d+", host)
        or headers.get("origin", f"http://{host}") != f"http://{host}"
        or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    )


def _signed(request: Request, region: str) -> Request:
    """As the emulator's administrator, so that plain curl works."""
    url = f"http://{request.headers['host']}{request.target}"
    signed = AWSRequest(request.method, url, data=request.body)
    SigV4Auth(Credentials(KEY, KEY), "execute-api", region).add_auth(signed)
    added = {name.lower(): value for name, value in signed.headers.items()}
    return replace(request, headers={**request.headers, **added})
