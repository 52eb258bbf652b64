"""The manual's shell commands, word for word, on the example clinic's local cloud."""

import shutil
import subprocess

from duebell_tools.local import isolated
from tests.support.deployment import DUEBELL, eventually
from tests.support.docs import ROOT, blocks


def shell(script, folder):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=isolated({}),
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def checkout(example, folder):
    """As the README leaves it after its first terminal's `duebell local`."""
    shutil.copytree(ROOT / "examples/clinic", folder / "examples/clinic")
    (folder / ".venv").symlink_to(DUEBELL.parents[1])
    shutil.copy(example.config.with_name("env"), folder / "examples/clinic/local.env")
    return folder


def test_the_readme(example, tmp_path):
    _, first, second, _ = blocks(ROOT / "README.md", "sh")
    folder = checkout(example, tmp_path)
    assert "su cita" in shell(first.partition("duebell local")[0], folder)
    eventually(
        lambda: shell(second.replace("sleep 15", "sleep 1"), folder).count(" delivered") >= 3
    )


def test_the_apis_first_steps(example, tmp_path):
    curls = blocks(ROOT / "docs/api.md", "sh")[0]
    assert '"appointment/a-9"' in shell(
        f"set -a; . examples/clinic/local.env\n{curls}", checkout(example, tmp_path)
    )
