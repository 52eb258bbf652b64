import json
import os
import signal
import threading
import time
from collections import Counter
from functools import partial
from itertools import count

import pytest

from duebell.domain.record import utc
from tests.support.deployment import deployed, eventually, webhook_channel
from tests.support.server import Answer, Server


@pytest.fixture(scope="module")
def provider():
    with Server() as server:
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, provider):
    channel = partial(webhook_channel, url=provider.url, rate=20, concurrency=4)
    toml = channel("sms", secret="duebell/sms") + channel("sms.backup", url=f"{provider.url}/spare")
    toml += channel("email", attempts=1) + channel("push", lookup_url=provider.url + "/took/{id}")
    with deployed(tmp_path_factory.mktemp("stack"), toml) as deployment:
        deployment.client("secretsmanager").create_secret(Name="duebell/sms", SecretString="s3")
        yield deployment


def record(id, **more):
    return {"id": id, "recipient": f"p-{id}", "channel": "sms", "template": "visit"} | more


def schedule(stack, id, *more):
    who = "--recipient", "p", "--channel", "sms", "--template", "visit"
    return stack.ask("schedule", "--id", id, *who, *more)


def test_a_file_reaches_a_provider_that_answers_429(stack, provider):
    answers = iter([Answer()] * 10 + [Answer(429, {"Retry-After": "2"})])
    provider.respond = lambda _: next(answers, Answer())
    records = [record(f"burst-{n}", recipient="burst") for n in range(24)]
    assert stack.take(records)["created"] == 24
    eventually(lambda: len(stack.lines("ledger", "--recipient", "burst", "--state", "sent")) == 24)
    calls = Counter(r.key for r in provider.requests if r.key.startswith("burst"))
    assert sorted(calls.values()) == [1] * 23 + [2]
    assert provider.calls_for("burst-0")[0].headers["Authorization"] == "Bearer s3"
    assert stack.take(records)["unchanged"] == 24


def test_never_early(stack, provider):
    due_at = int(time.time()) + 6
    schedule(stack, "timed", "--at", utc(due_at))
    assert eventually(lambda: provider.calls_for("timed"))[0].at >= due_at


def test_bad_rows_are_reported_and_the_rest_taken(stack):
    rows = ["{oops", json.dumps(record("fax", channel="fax")), json.dumps(record("good"))]
    done = stack.run("import", "-", "--json", stdin="\n".join(rows))
    counts = {"created": 1, "updated": 0, "unchanged": 0, "stale": 0, "rejected": 2}
    counts |= {"expired": 0, "warnings": 0}
    assert (done.returncode, json.loads(done.stdout)) == (1, counts)
    assert [line[:18] for line in done.stderr.splitlines()] == [
        "-: row 1: is not o",
        "-: row 2: channel:",
    ]


def test_pause_cancel_and_resume(stack, provider):
    stack.ask("pause", "sms")
    for id in ("kept", "dropped"):
        schedule(stack, id)
    assert stack.ask("status")["channels"]["sms"]["paused"]
    assert "paused" in stack.run("status").stdout
    assert stack.ask("cancel", "dropped")["state"] == "cancelled"
    assert not provider.calls_for("kept")
    stack.ask("resume", "sms")
    eventually(lambda: stack.state("kept") == "sent")
    assert not provider.calls_for("dropped")
    assert "sending" in stack.run("show", "kept").stdout
    assert "dropped" in stack.run("ledger").stdout


def test_a_lost_reply_waits_for_an_operator(stack, provider):
    provider.respond = lambda request: None if request.key == "lost" else Answer()
    schedule(stack, "lost")
    eventually(lambda: stack.state("lost") == "unknown")
    provider.respond = lambda _: Answer()
    stack.ask("resolve", "lost", "--as", "resend")
    eventually(lambda: stack.state("lost") == "sent")
    assert len(provider.calls_for("lost")) == 2
    assert stack.run("cancel", "lost").returncode == 1


def test_a_backup_takes_over_and_hands_back(stack, provider):
    def taken_at(id):
        schedule(stack, id)
        eventually(lambda: stack.state(id) == "sent")
        return provider.calls_for(id)[-1].path

    provider.respond = lambda request: Answer(200 if request.path == "/spare" else 401)
    assert taken_at("refused") == "/spare"
    sms = stack.ask("status")["channels"]["sms"]
    assert (sms["trouble"]["kind"], sms["on_backup"]) == ("account", True)

    provider.respond, ids = lambda _: Answer(), (f"mended-{n}" for n in count())
    eventually(lambda: taken_at(next(ids)) == "/")
    sms = stack.ask("status")["channels"]["sms"]
    assert (sms["trouble"], sms["on_backup"]) == (None, False)


def test_the_dlq_is_redriven_in_slices(stack, provider):
    provider.respond = lambda _: Answer(429)
    stack.take(record(f"dead-{n}", channel="email") for n in range(3))
    eventually(lambda: stack.status("email")["dlq_depth"] == 3)
    provider.respond = lambda _: Answer()
    stack.ask("cancel", "dead-0")
    run = stack.ask("redrive", "email", "--slice", 2, "--wait")
    assert (run["redriven"], run["discarded"], run["slices"]) == (2, 1, 2)
    assert [stack.state(f"dead-{n}") for n in range(3)] == ["cancelled", "sent", "sent"]


@pytest.mark.parametrize("words", [["drill"], ["show", "nobody"], ["import", "absent.jsonl"]])
def test_a_refusal_is_one_line(stack, words):
    done = stack.run(*words)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_a_sender_killed_in_a_call_leaves_an_unknown_that_a_lookup_settles(stack, provider):
    killed = threading.Event()
    provider.respond = lambda _: killed.wait(9) and Answer()
    stack.take([record("killed", channel="push")])
    eventually(lambda: provider.calls_for("killed"))
    for pid in stack.sender_pids("push"):
        os.kill(pid, signal.SIGKILL)
    killed.set()
    assert stack.state("killed") == "sending"
    eventually(lambda: stack.state("killed") == "sent", limit_s=400)
    history = [(each["state"], each["reason"]) for each in stack.ask("show", "killed")["history"]]
    assert history[-2:] == [("unknown", "lease-ended"), ("sent", "lookup")]
    assert provider.requests[-1].path == "/took/killed"
    assert len(provider.calls_for("killed")) == 1
