"""The loop with a record system on the local cloud: HL7 in, and events out."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import requests

from duebell_tools.local import isolated
from tests.e2e.test_tutorial import phones_tab
from tests.support.deployment import eventually
from tests.support.docs import ROOT
from tests.support.hl7 import cancellation, pid, siu
from tests.support.receiver import verified


def now():
    """A message must be newer than the exports that other tests have sent, which lack its visit."""
    return datetime.now(ZoneInfo("America/Chicago"))


@pytest.fixture(scope="module")
def post(example):
    example.client("secretsmanager").create_secret(Name="duebell/hl7", SecretString="the-secret")
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = "Bearer the-secret"
        yield lambda text: session.post(f"{example.env['DUEBELL_HOOKS_URL']}/hl7", text).text


def booking(id, days, phone):
    start, who = f"{now() + timedelta(days):%Y%m%d}1130", pid(f"{id}-patient", phone)
    return siu("S12", start, id=id, site="lakeside", who=who, at=f"{now():%Y%m%d%H%M}")


def test_a_cancellation_stops_a_waiting_reminder(example, post):
    def states():
        return [each["state"] for each in example.lines("ledger", "--recipient", "H-1-patient")]

    assert "MSA|AA|m-1" in post(booking("H-1", 10, "312-555-0171"))
    assert states() == ["scheduled"] * 2
    assert "MSA|AA|m-2" in post(cancellation(id="H-1", control="m-2", at=f"{now():%Y%m%d%H%M}"))
    assert states() == ["cancelled"] * 2


def test_a_reply_of_c_reaches_the_examples_queue_the_url_and_the_list(example, post, receiver):
    command = [sys.executable, ROOT / "examples/confirmations.py"]
    link = subprocess.Popen(command, env=isolated(example.env), stdout=subprocess.PIPE, text=True)
    with link, ThreadPoolExecutor() as pool:
        try:
            assert pool.submit(link.stdout.readline).result(180).startswith("Waiting")
            post(booking("H-2", 1, "312-555-0172"))
            eventually(lambda: "Told." in example.run("told", "H-2").stdout)
            phones_tab(example.env, "reply", number="(312) 555-0172", body="C")
            line = pool.submit(next, (x for x in link.stdout if x.startswith("H-2"))).result(180)
        finally:
            link.terminate()
    start = example.ask("show", "H-2")["start"]
    assert line.split() == ["H-2", start, "confirmed"]

    def confirmations():
        return [r for r in receiver.requests if b"duebell.confirmed" in r.body and b"H-2" in r.body]

    data = verified(eventually(confirmations)[0])["data"]
    assert (data["appointment"], data["start"], data["by"]) == ("H-2", start, "sms")
    listed = example.lines("responses", "--since", data["at"])
    assert [each["response"] for each in listed if each["appointment"] == "H-2"] == ["confirmed"]
