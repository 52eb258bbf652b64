import json

import pytest
from typer.testing import CliRunner

from duebell_tools.cli.command import app

pytestmark = pytest.mark.slow

CONFIG = """
name = "clinic"
region = "us-east-1"
timezone = "America/New_York"
[channels.voice]
provider = "twilio"
from = "+12025550100"
secret = "s"
[templates.call]
voice = "This is East. Your visit is on {{ start_day }} at {{ start_time }}."
[plans.default]
steps = [{ before = "1d", at = "10:00", channels = ["voice"], template = "call" }]
"""


def test_a_days_calls_are_answered_and_ended(tmp_path):
    (path := tmp_path / "duebell.toml").write_text(CONFIG)
    words = ["simulate", "--config", str(path), "--visits", "36", "--json"]
    bill = json.loads(CliRunner().invoke(app, words).stdout)
    # Each visit is called, and the few that do not answer are called once more.
    assert 36 < bill["a_day"]["voice"] < 48
