"""One address in front of the emulator's HTTP APIs, whose own host names do not resolve."""

from dataclasses import dataclass, field, replace
from http import HTTPStatus
from http.client import HTTPException
from urllib.parse import urlsplit

from duebell_tools.local.loopback import Request, Response, call


@dataclass(frozen=True)
class Forwarder:
    _hosts: dict[str, str] = field(default_factory=dict)  # by path prefix

    def add(self, url: str) -> None:
        """Paths under this URL's go to its API. The longest match wins; no path matches all."""
        parts = urlsplit(url)
        self._hosts[parts.path.rstrip("/") + "/"] = parts.netloc

    def __call__(self, request: Request) -> Response:
        prefixes = [prefix for prefix in self._hosts if request.target.startswith(prefix)]
        if not prefixes:
            return Response(HTTPStatus.NOT_FOUND)
        host = self._hosts[max(prefixes, key=len)]
        port = int(host.rpartition(":")[2])
        try:
            return call(port, replace(request, headers={**request.headers, "host": host}))
        except (OSError, HTTPException):
            return Response(HTTPStatus.BAD_GATEWAY)
