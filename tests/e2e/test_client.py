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
