import json
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from duebell_tools.cli.command import app


def simulate(*words):
    return CliRunner().invoke(app, ["simulate", "--channel", "sms", "--jobs", "300", *words])


def test_a_quota_too_small_for_the_deadline_shows_as_expiries():
    result = json.loads(simulate("--quota", "2", "--expires-in", "60", "--json").stdout)
    assert 100 < result["sent"] < 125
    assert result["sent"] + result["expired"] == 300
    assert result["refused"] > 0
    assert 0 < result["aws_cost_usd"] < 0.02


@pytest.mark.parametrize("words", [[], ["--jobs", "1"], ["--outage", "0:900", "--expires-in", "9"]])
def test_the_charts(tmp_path, words):
    done = simulate("--svg", str(tmp_path / "chart.svg"), *words)
    assert "learned rate" in done.stdout
    assert ElementTree.parse(tmp_path / "chart.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("words", [["--change", "soon"], ["--change", "5:0"], ["--quota", "nan"]])
def test_wrong_usage(words):
    assert simulate(*words).exit_code == 2
