"""The bundle that goes to AWS. The local cloud runs without its dependencies, so cannot tell."""

import os
import pkgutil
import subprocess
import sys
from importlib import metadata

import msgspec
import pytest

import duebell
from duebell.config.model import BUNDLED_AS, ChannelConfig, Config
from duebell.domain.limits import FUNCTIONS
from duebell_stacks import bundle

CONFIG = Config(
    name="test",
    region="us-east-1",
    timezone="America/Chicago",
    channels={"sms": ChannelConfig(provider="sandbox")},
)
HANDLERS = list(FUNCTIONS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Built as for Lambda, but with wheels that load on this host."""
    folder = tmp_path_factory.mktemp("bundle")
    bundle.add_code(folder, CONFIG)
    bundle.add_dependencies(folder, python="{}.{}".format(*sys.version_info), platform=None)
    return folder


def run_in(folder, code):
    """As on Lambda, there is nothing to import but the standard library and the bundle."""
    env = {"LAMBDA_TASK_ROOT": str(folder), "PYTHONTZPATH": "", "PATH": os.environ["PATH"]}
    command = [sys.executable, "-S", "-c", code]
    done = subprocess.run(command, cwd=folder, env=env, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("handler", HANDLERS)
def test_a_handler_imports_from_the_bundle_alone(folder, handler):
    module, function = FUNCTIONS[handler].handler.split(".")
    run_in(folder, f"from duebell.handlers.{module} import {function}")


def test_so_do_the_modules_and_time_zones_that_are_loaded_later(folder):
    modules = [module.name for module in pkgutil.walk_packages(duebell.__path__, "duebell.")]
    run_in(folder, f"import zoneinfo, {', '.join(modules)}; zoneinfo.ZoneInfo('America/Chicago')")


def test_it_holds_the_config(folder):
    assert msgspec.json.decode((folder / BUNDLED_AS).read_bytes(), type=Config) == CONFIG


def test_it_holds_nothing_of_the_tools(folder):
    tools = {"duebell_tools", "duebell_stacks", "typer", "rich", "aws_cdk", "ministack", "uv"}
    assert not tools & {path.name for path in folder.iterdir()}


def test_it_holds_the_versions_that_the_tests_run_on(folder):
    bundled = {d.name: d.version for d in metadata.distributions(path=[str(folder)])}
    assert "boto3" in bundled
    assert bundled == {name: metadata.version(name) for name in bundled}


def test_bytecode_is_used_whatever_the_zip_does_to_file_times(tmp_path):
    (tmp_path / "probe.py").write_text("print('compiled')")
    bundle.add_bytecode(tmp_path, sys.executable)
    (tmp_path / "probe.py").write_text("print('from the source')")
    assert run_in(tmp_path, "import probe") == "compiled\n"
