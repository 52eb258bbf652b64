"""The bundle that goes to AWS. The local cloud runs without its dependencies, so cannot tell."""

import os
import pkgutil
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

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


def test_it_holds_the_staff_apps_pages_styles_and_scripts(folder):
    suffixes = {path.suffix for path in (folder / "duebell/staff").rglob("*")}
    assert suffixes >= {".html", ".css", ".js"}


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


STAGE = """
import sys
from aws_cdk import App, AssetStaging, Stack
from duebell.config.model import Config
from duebell_stacks import bundle

bundle.find_lambda_interpreter = lambda: sys.executable
with bundle.built(Config(name="test", region="us-east-1", channels={})) as folder:
    stack = Stack(App(outdir="cdk.out"))
    print(AssetStaging(stack, "Code", source_path=str(folder)).absolute_staged_path)
"""


def staged(folder, umask):
    """The folder that CDK zips, modes and all, from a checkout and a build under this umask."""
    for package in (duebell, sys.modules["duebell_stacks"]):
        source = Path(package.__file__).parent
        shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    pins = folder / "duebell_stacks/bundle-pins.txt"
    pins.write_text(f"idna=={metadata.version('idna')}")  # one library is enough, and quick
    for path in folder.rglob("*"):
        path.chmod((0o777 if path.is_dir() else 0o666) & ~umask)
    command = [sys.executable, "-c", STAGE]
    done = subprocess.run(command, cwd=folder, umask=umask, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return folder / done.stdout.strip()


def test_a_strict_umask_gives_the_same_bundle_and_lambda_can_read_it(tmp_path):
    usual, strict = staged(tmp_path / "usual", 0o022), staged(tmp_path / "strict", 0o077)
    assert strict.name == usual.name  # which is the asset's hash
    files = [path for path in strict.rglob("*") if path.is_file()]
    assert {path.name for path in files} >= {BUNDLED_AS, "ports.py", "idnadata.py"}
    assert any(path.suffix == ".pyc" for path in files)
    assert {path.stat().st_mode & 0o777 for path in files} == {0o644}


def test_the_bundle_shares_no_file_with_uvs_cache(folder):
    """Else making it readable would change the modes there too."""
    assert {path.lstat().st_nlink for path in folder.glob("idna/*.py")} == {1}
