"""An HTTP provider on loopback that logs what it is asked, and answers as the test says."""

import json
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    at: float
    path: str
    headers: Message
    body: bytes

    @property
    def key(self):
        return self.headers["Idempotency-Key"]


@dataclass
class Answer:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: object = b""


class Server(ThreadingHTTPServer):
    """`respond` returns an Answer, None to hang up, or a function that writes the raw reply."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.respond = lambda request: Answer()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that hang up are part of the tests."""

    def calls_for(self, id):
        return [request for request in self.requests if request.key == id]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(time.time(), self.path, self.headers, body)
        self.server.requests.append(request)
        answer = self.server.respond(request)
        if not isinstance(answer, Answer):
            self.close_connection = True
            return answer and answer(self.wfile)
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        for name, value in (answer.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(body)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass
