import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import boto3
import pytest

from duebell.client import Client, Refused
from duebell_tools.local import isolated

EXAMPLE = Path(__file__).parents[2] / "examples/book_and_move.py"


def test_the_example(example):
    done = subprocess.check_output([sys.executable, EXAMPLE], env=isolated(example.env), text=True)
    booked, moved, cancelled = done.splitlines()
    assert (booked.split()[0], moved.split()[0], cancelled) == ("booked", "booked", "cancelled")
    assert booked != moved
    assert {r["state"] for r in example.lines("ledger", "--recipient", "p-90")} == {"cancelled"}


def test_a_reminder_is_scheduled_and_cancelled_and_a_refusal_says_why(example):
    session = boto3.Session("test", "test", region_name="us-east-1")
    client = Client(example.env["DUEBELL_API_URL"], session)
    at = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    data = {
        "start_day": "Monday",
        "start_time": "9:00",
        "location": {"name": "x", "phone": "y", "address": "z"},
    }
    what = {"recipient": "p-91", "channel": "sms", "template": "visit", "send_at": at}
    with pytest.raises(Refused, match=r"422: .*template: .*needs"):
        client.schedule("c:1", **what)
    assert client.schedule("c:1", **what, data=data).send_at == at
    assert client.cancel_reminder("c:1").state == client.reminder("c:1").state == "cancelled"


def test_a_visit_is_moved_listed_and_closed(example):
    session = boto3.Session("test", "test", region_name="us-east-1")
    client = Client(example.env["DUEBELL_API_URL"], session)
    start = datetime(2097, 5, 6, 18, tzinfo=UTC)
    client.book("c-2", recipient="p-92", start=start - timedelta(1), location="foothills")
    with pytest.raises(Refused, match=r"422: .*held.*move"):
        client.book("c-2", recipient="p-92", start=start)
    moved = client.move("c-2", start=start)
    assert (moved.state, moved.location, moved.start) == ("booked", "foothills", start)

    client.set_contact("p-92", phone="303-555-0192")
    assert client.opt_out("p-92", "sms") == {"sms": "opted-out", "voice": "opted-out"}
    assert client.appointment("c-2").standing.state == "needs-a-call"
    [call] = client.not_reached(start.date(), "Foothills Clinic")
    assert (call.phone, call.reason) == ("+13035550192", "opted-out")
    closed = client.close(location="foothills", day=start.date(), template="closed")
    assert (closed.cancelled, [each.appointment for each in closed.calls]) == (1, ["c-2"])
    assert client.reopen(location="foothills", day=start.date()) == 1
    assert client.opt_in("p-92") == {}
    assert len(list(client.ledger("p-92", "scheduled"))) == 2
    assert client.replies(since=start, open=True) == []


def test_the_schedule_command_takes_a_templates_variables(example):
    words = ["--id", "c-3", "--recipient", "p-93", "--channel", "sms", "--template", "visit"]
    words += ["--at", "2097-05-06T12:00", "--data", '{"location": {"name": "x", "phone": "y"}}']
    assert "start_day" in example.run("schedule", *words).stderr
    assert example.run("schedule", *words, "--data", "start_day").returncode == 2
    more = ["--data", "start_day=Monday", "--data", "start_time=9:00"]
    assert example.ask("schedule", *words, *more)["state"] == "scheduled"
