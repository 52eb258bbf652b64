import json
import socket
import time
from contextlib import suppress

import pytest

from duebell.config.model import ChannelConfig
from duebell.ports import NotReady
from tests.providers.rig import adapter
from tests.support.builders import message
from tests.support.server import Answer


class RotatingSecret:
    def __init__(self, *values):
        self._values = list(values)

    def read(self):
        return self._values[0]

    def forget(self):
        self._values.pop(0)


def send(url, secret=None, limit_s=10):
    webhook = adapter(
        ChannelConfig(provider="webhook", url=url, secret=secret and "s"), secret, limit_s=limit_s
    )
    webhook.prepare()
    return webhook.send(message())


def test_the_request(server, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    send(server.url + "/send", RotatingSecret("s3cret"))
    (request,) = server.requests
    assert json.loads(request.body) == {"recipientRef": "p-1", "templateId": "visit"}
    assert (request.key, request.headers["Authorization"]) == ("r-1", "Bearer s3cret")


def test_a_stated_limit_is_passed_on_by_the_providers_own_clock(server):
    date = {"Date": "Thu, 01 Jan 2026 00:00:00 GMT"}
    limit = {"X-RateLimit-Limit": "600", "X-RateLimit-Reset": 1_767_225_600 + 61}
    server.respond = lambda _: Answer(200, date | limit)
    assert send(server.url).allowance[:2] == (600, 60)


def test_a_refusal_can_state_a_window_but_its_reset_is_not_taken_for_one(server):
    server.respond = lambda _: Answer(429, {"X-RateLimit-Limit": 10, "X-RateLimit-Reset": 30})
    assert send(server.url).allowance is None
    server.respond = lambda _: Answer(429, {"RateLimit-Policy": "10;w=1"})
    assert send(server.url).allowance[:2] == (10, 1)


@pytest.mark.parametrize(
    ("status", "retry_after", "outcome", "wait_s"),
    [
        (200, None, "accepted", None),
        (204, None, "accepted", None),
        (429, None, "throttled", None),
        (429, "1.5", "throttled", 1.5),
        (429, "soon", "throttled", None),
        (429, "Mon, 01 Mar 2027 15:00:30 GMT", "throttled", 30),
        (503, "120", "unavailable", 120),
        (408, None, "unavailable", None),
        *((status, None, "account-problem", None) for status in (302, 307, 401, 403, 404)),
        *((status, None, "rejected", None) for status in (400, 422)),
        *((status, None, "unknown", None) for status in (409, 500, 502, 503, 504)),
    ],
)
def test_what_each_status_means(server, status, retry_after, outcome, wait_s):
    headers = {"Date": "Mon, 01 Mar 2027 15:00:00 GMT", "Location": server.url + "/login"}
    headers |= {"Retry-After": retry_after} if retry_after else {}
    server.respond = lambda _: Answer(status, headers)
    result = send(server.url)
    assert (result.outcome, result.retry_after_s, result.code) == (
        outcome,
        wait_s,
        f"http-{status}",
    )
    assert len(server.requests) == 1


def drip(head):
    def write(stream):
        with suppress(OSError):
            stream.write(head)
            for _ in range(2000):
                stream.write(b"x")
                time.sleep(0.02)

    return write


@pytest.mark.parametrize(
    ("answer", "outcome", "code"),
    [
        (None, "unknown", "reply-lost"),
        (lambda stream: stream.write(b"not HTTP\r\n\r\n"), "unknown", "reply-lost"),
        (drip(b"HTTP/1.1 200 OK\r\nX-Slow: "), "unknown", "timeout"),
        (drip(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"), "accepted", "http-200"),
    ],
)
def test_a_broken_reply(server, answer, outcome, code):
    server.respond = lambda _: answer
    result = send(server.url, limit_s=1)
    assert (result.outcome, result.code, len(server.requests)) == (outcome, code, 1)


def test_a_refused_connection_is_certainly_not_sent():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert send(f"http://127.0.0.1:{closed.getsockname()[1]}").outcome == "unavailable"


def test_a_refused_token_is_fetched_again(server):
    server.respond = lambda r: Answer(200 if r.headers["Authorization"] == "Bearer new" else 401)
    secret = RotatingSecret("old", "new")
    assert [send(server.url, secret).outcome for _ in "12"] == ["account-problem", "accepted"]


def test_a_token_that_is_no_header_is_not_quoted(server):
    with pytest.raises(NotReady, match=r"^secret-malformed$"):
        send(server.url, RotatingSecret("two\nlines"))
