"""Events reach the clinic's URL, signed, whatever its receiver does in between."""

import json
import os
import subprocess
import sys
import time
from base64 import b64encode

import pytest
from standardwebhooks import WebhookVerificationError

from duebell.domain.limits import POST_MAX_RECEIVES
from duebell.operations.dispatcher import serve_event
from duebell.publishing import signing
from duebell.publishing.events import ClinicEvent
from duebell.publishing.posting import enqueue
from tests.publishing.link import Link
from tests.support.docs import ROOT
from tests.support.office import DAY, HOUR
from tests.support.receiver import SECRET, events_toml, verified
from tests.support.server import Answer, Server
from tests.support.talk import text

NEW_SECRET = f"whsec_{b64encode(b'n' * 24).decode()}"
VISIT = {"recipient": "p", "appointment": "a", "start": "2027-03-02T14:30:00Z"}


@pytest.fixture
def office(open_office, server):
    return open_office(events_toml(server.url, "json"))


@pytest.fixture
def link(office, server):
    return Link(office, server.url)


def queue(link, *ids):
    """It is by the real clock, since the library refuses a timestamp that is far from that."""
    link.runtime.at = time.time()
    events = [ClinicEvent("confirmed", id, "2027-03-01T15:00:00Z", VISIT) for id in ids or "e"]
    enqueue(link.deps, link.queues, events)


def posted_ids(server):
    return [request.headers["webhook-id"] for request in server.requests]


def test_a_c_is_posted_and_the_standards_library_verifies_it(office, link, server):
    office.book("03-02 09:30")
    at = text(office, "C")["at"]
    link.publish()
    link.runtime.at = time.time()
    for each in list(link.queues.waiting.visible_at):
        link.queues.waiting.return_to_queue(each, 0)
    link.post()
    confirmed, replied = map(verified, server.requests)
    id = posted_ids(server)[0]
    data = VISIT | {"id": id, "deployment": "test", "at": at, "by": "sms"}
    assert confirmed == {"type": "duebell.confirmed", "timestamp": at, "data": data}
    assert replied["type"] == "duebell.replied"
    assert id.isalnum()
    assert "Authorization" not in server.requests[0].headers
    with pytest.raises(WebhookVerificationError):
        verified(server.requests[0], NEW_SECRET)


def test_both_keys_sign_while_the_secret_is_rotated(link, server):
    link.secret = f"{NEW_SECRET} {SECRET}"
    queue(link)
    link.post()
    [request] = server.requests
    assert verified(request, SECRET) == verified(request, NEW_SECRET) == json.loads(request.body)


def test_a_refused_secret_is_read_again(link, server):
    def refuse_once(_):
        link.secret, server.respond = NEW_SECRET, lambda _: Answer()
        return Answer(401)

    server.respond = refuse_once
    queue(link)
    link.drain()
    assert verified(server.requests[1], NEW_SECRET)["data"]["id"] == "e"


@pytest.mark.parametrize(
    "secret", ["", "whsec_", "whsec_c2hvcnQ=", "a password", f"{SECRET} oops", f"{SECRET}é"]
)
def test_a_malformed_secret_is_not_usable(secret):
    assert not signing.is_usable(secret)


def test_nothing_goes_unsigned_and_nothing_is_lost_for_a_bad_secret(link, server):
    link.secret = "a password"
    queue(link)
    link.post()
    assert (server.requests, link.logged("post-failed")) == ([], ["secret-malformed"])
    link.secret = SECRET
    link.drain()
    assert posted_ids(server) == ["e"]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Answer(500, body=b"Jo Doe"), "http-500"),
        (Answer(400), "http-400"),
        (Answer(307, {"Location": "/elsewhere"}), "http-307"),
        (None, "reply-lost"),
    ],
)
def test_a_failure_is_retried_with_the_same_id_and_a_new_signature(link, server, answer, code):
    answers = iter([answer])
    server.respond = lambda _: next(answers, Answer(204))
    queue(link)
    link.drain()
    first, second = server.requests
    assert verified(first) == verified(second)
    assert (posted_ids(server), second.path) == (["e", "e"], "/")
    assert first.headers["webhook-timestamp"] < second.headers["webhook-timestamp"]
    assert (link.logged("post-failed"), link.queues.dead.depth().ready) == ([code], 0)


def test_a_dead_receiver_is_tried_for_three_days_ever_more_slowly(office):
    with Server() as gone:
        link = Link(office, gone.url)
    queue(link)
    began_at = link.runtime.at
    link.drain()
    waits_s = link.queues.waiting.waits_s
    assert 3 * DAY <= link.runtime.at - began_at < 3 * DAY + 2 * HOUR
    assert waits_s[0] < 10 < waits_s[3] < waits_s[6] < HOUR < waits_s[-1] <= 76 * 60
    assert len(waits_s) < POST_MAX_RECEIVES
    assert (link.logged("post-dead"), link.queues.dead.depth().ready) == (["no-connection"], 1)


def test_retry_after_holds_back_the_other_events_too(link, server):
    answers = iter([Answer(429, {"Retry-After": "600"})])
    server.respond = lambda _: next(answers, Answer())
    queue(link, *"abcdefg")
    link.post()
    assert len(server.requests) == 1
    assert min(link.queues.waiting.waits_s) >= 600
    link.drain()
    assert sorted(posted_ids(server)) == list("aabcdefg")


def test_one_refused_event_holds_back_no_other(link, server):
    server.respond = lambda request: Answer(422 if request.headers["webhook-id"] == "a" else 200)
    queue(link, *"abc")
    link.post()
    assert (posted_ids(server), link.queues.waiting.depth().ready) == (list("abc"), 1)


def test_a_410_is_not_retried_until_an_operator_redrives(link, server):
    server.respond = lambda _: Answer(410)
    queue(link, *map(str, range(12)))
    link.drain()
    assert len(server.requests) == 12
    assert serve_event(link.deps, "read", {"operation": "event-backlog"})["dead"] == 12
    server.respond = lambda _: Answer()
    done = serve_event(link.deps, "act", {"operation": "redrive-events"})
    link.drain()
    assert (done, link.queues.dead.depth().ready) == ({"redriven": 12, "left": 0}, 0)
    assert posted_ids(server)[12:] == posted_ids(server)[:12]


def test_a_long_redrive_goes_in_parts(link):
    link.queues.dead.send([("{}", 0)] * 1005)
    first = serve_event(link.deps, "act", {"operation": "redrive-events"})
    link.post()  # They are unreadable, so all of them die again.
    second = serve_event(link.deps, "act", {"operation": "redrive-events", "most": first["left"]})
    assert (first, second) == ({"redriven": 1000, "left": 5}, {"redriven": 5, "left": 0})


def test_a_redrive_needs_a_url(open_office):
    assert "no url under [events]" in open_office().call("redrive-events")["error"]


def test_the_example_receiver_takes_only_what_is_signed_and_only_once(office):
    command = [sys.executable, ROOT / "examples/receiver.py", "0"]
    env = os.environ | {"SECRET": SECRET}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as example:
        try:
            port = example.stdout.readline().split()[3].rstrip(".")
            link = Link(office, f"http://127.0.0.1:{port}")
            link.secret = NEW_SECRET
            queue(link, "forged")
            link.post()
            link.secret = SECRET
            queue(link, "twice", "twice")
            link.post()
        finally:
            example.terminate()
        assert example.stdout.read() == "a 2027-03-02T14:30:00Z duebell.confirmed\n"
    assert (link.logged("post-failed"), len(link.logged("posted"))) == (["http-401"], 2)
