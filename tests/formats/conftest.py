import json

import pytest
from typer.testing import CliRunner

from duebell_tools.cli.command import app
from tests.support.office import PLAN, TOML


@pytest.fixture
def preview(tmp_path):
    def run(*lines, config=""):
        (path := tmp_path / "duebell.toml").write_text(TOML + PLAN + config)
        words = ["preview", "-", "--config", str(path), "--now", "2027-03-01T10:00", "--json"]
        done = CliRunner().invoke(app, words, input="".join(f"{line}\n" for line in lines))
        found = map(json.loads, done.stdout.splitlines())
        done.told = sorted(f"{r['recipient']} {r['to']} {r['text']}" for r in found if "to" in r)
        of_the_export = (x for x in done.stderr.splitlines(True) if "warning: templates." not in x)
        done.said = "".join(of_the_export) + str(done.exception or "")
        return done

    return run
