"""The forwarder, without a cloud behind it."""

from urllib.parse import urlsplit

import pytest

from duebell_tools.local.forwarder import Forwarder
from duebell_tools.local.loopback import Request, call, serving
from tests.support.server import Answer, Server


def post(url, target, body=b""):
    return call(urlsplit(url).port, Request("POST", target, {"x-test": "kept"}, body))


def test_the_forwarder_picks_an_api_by_path_and_changes_only_the_host():
    forwarder = Forwarder()
    with Server() as emulator, serving(forwarder) as url:
        emulator.respond = lambda request: Answer(418, body=request.headers["Host"].encode())
        hooks, rest = (f"{id}.execute-api.127.0.0.1:{emulator.server_port}" for id in "ab")
        forwarder.add(f"http://{hooks}/hooks")
        assert post(url, "/status").status == 404
        forwarder.add(f"http://{rest}")
        assert post(url, "/hooksmith").body.decode() == rest

        response = post(url, "/hooks/twilio?id=a%3Ab", b"Body=hi")
        assert (response.status, response.body.decode()) == (418, hooks)
        seen = emulator.requests[-1]
        assert (seen.path, seen.body) == ("/hooks/twilio?id=a%3Ab", b"Body=hi")
        assert seen.headers["X-Test"] == "kept"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"sec-fetch-site": "none"}, 200),  # typed into the address bar
        ({"host": "rebound.example.com:8000"}, 403),
        ({"origin": "https://example.com"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_the_forwarder_signs_for_anyone_here_but_a_website(headers, status):
    forwarder = Forwarder()
    with Server() as emulator, serving(forwarder) as url:
        emulator.respond = lambda _: Answer(200)
        forwarder.add(f"http://a.execute-api.127.0.0.1:{emulator.server_port}", signed_for="here")
        assert call(urlsplit(url).port, Request("POST", "/batch", headers, b"{}")).status == status
        signed = ["/here/execute-api/" in r.headers["Authorization"] for r in emulator.requests]
        assert signed == [True] * (status == 200)
