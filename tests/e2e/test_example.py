"""What the README shows a newcomer."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from tests.support.deployment import DUEBELL, eventually

CLINIC = Path(__file__).parents[2] / "examples/clinic"


@pytest.fixture(scope="module")
def export():
    return subprocess.check_output([sys.executable, CLINIC / "export.py"], text=True)


@pytest.mark.parametrize("hour", ["00:00", "23:59"])
def test_four_reminders_are_due_at_once_at_any_hour(export, hour):
    now = f"{datetime.now(ZoneInfo('America/Chicago')):%F}T{hour}"
    command = [DUEBELL, "preview", "-", "--now", now, "--json"]
    output = subprocess.check_output(command, cwd=CLINIC, input=export, text=True)
    lines = [json.loads(line) for line in output.splitlines()]
    at_once = {r["recipient"]: r for r in lines if r["send_at"] == lines[0]["send_at"]}
    assert [at_once[who]["channel"] for who in sorted(at_once)] == ["sms", "sms", "sms", "email"]
    assert "su cita" in at_once["004213"]["text"]


def test_the_export_goes_from_import_to_delivered(example, export):
    assert example.ask("import", "-", stdin=export)["rejected"] == 0

    def having(field, value):
        ours = (r for r in example.lines("ledger") if r["source"].startswith("appointment/A-"))
        return {r["recipient"] for r in ours if r[field] == value}

    eventually(lambda: having("state", "delivered") == {"004211", "004212", "004213"})
    eventually(lambda: "004214" in having("channel", "email"))  # who has no phone
    assert example.ask("import", "-", stdin=export)["unchanged"] == 6
