"""Small HTTP servers on threads of this process, and a client that knows no proxy."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from duebell_tools.local.environment import HOST

_CALL_LIMIT_S = 30  # as API Gateway's
_PER_CONNECTION = {"connection", "content-length", "keep-alive", "transfer-encoding"}


@dataclass(frozen=True)
class Request:
    method: str
    target: str  # the path and the query
    headers: Mapping[str, str]  # names in lower case
    body: bytes

    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(errors="replace")))


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


def call(port: int, request: Request) -> Response:
    """Takes a port and no host, so that nothing can lead it off this machine."""
    with closing(HTTPConnection(HOST, port, timeout=_CALL_LIMIT_S)) as connection:
        connection.request(request.method, request.target, request.body, _passed(request.headers))
        reply = connection.getresponse()
        return Response(reply.status, dict(reply.getheaders()), reply.read())


@contextmanager
def serving(answer: Callable[[Request], Response]) -> Iterator[str]:
    """Serves on a free port, and gives the URL."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            response = answer(Request(self.command, self.path, headers, body))
            with suppress(ConnectionError):  # the caller has gone
                self.send_response_only(response.status)
                for name, value in _passed(response.headers).items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(response.body)))
                self.end_headers()
                self.wfile.write(response.body)

        def __getattr__(self, name: str) -> Callable[[], None]:
            if name.startswith("do_"):  # any method: what is behind us says which it allows
                return self.respond
            raise AttributeError(name)

    with _Server((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # the default of 5 drops connections in a burst


def _passed(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _PER_CONNECTION}
