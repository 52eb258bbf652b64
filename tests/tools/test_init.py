import json
from importlib import metadata
from pathlib import Path

from typer.testing import CliRunner

from duebell_tools.cli.command import app

ROOT = Path(__file__).parents[2]


def test_init_writes_what_this_checkout_deploys_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["init"]).exit_code == 0
    for name in ("duebell.toml", "app.py"):
        assert Path(name).read_text() == (ROOT / name).read_text()
    assert json.loads(Path("cdk.json").read_text())["app"].endswith(" app.py")
    Path("duebell.toml").write_text("mine")
    assert "already here" in str(CliRunner().invoke(app, ["init"]).exception)
    assert Path("duebell.toml").read_text() == "mine"


def test_the_version_is_in_the_changelog():
    version = metadata.version("duebell")
    assert CliRunner().invoke(app, ["--version"]).stdout == f"duebell {version}\n"
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text()
