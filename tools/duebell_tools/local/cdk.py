"""The steps of a real `cdk deploy` to the emulator."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from duebell_tools.local.environment import isolated
from duebell_tools.local.workspace import Job, Workspace

CDK_CLI = "aws-cdk@2.1149.0"
ASSET_BUCKET = "duebell-assets"
ASSEMBLY = "cdk.out"

_OUTPUTS = "outputs.json"
_NO_CALLS_HOME = {"CDK_DISABLE_CLI_TELEMETRY": "true", "CDK_DISABLE_VERSION_CHECK": "true"}


class Urls(NamedTuple):
    """The loopback addresses that the stack is synthesized with."""

    emulator: str
    forwarder: str
    twilio: str
    staff: str


def install(space: Workspace) -> Job:
    """From npm's cache after the first time. Only this step gets the user's proxy settings."""
    options = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    command = ["npm", "install", "--prefix", str(space.folder), *options, CDK_CLI]
    return space.start("npm install", command, os.environ)


def write_app(space: Workspace, config_path: Path, urls: Urls) -> Path:
    """A script, because the env file cannot quote a command that has spaces."""
    module = [sys.executable, "-m", "duebell_tools.local.synth"]
    command = [*module, str(config_path.resolve()), *urls]
    app = space.folder / "cdk-app"
    app.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    app.chmod(0o700)
    return app


def variables(app: Path) -> dict[str, str]:
    """The CDK command takes options from these, so a plain `cdk deploy` updates the local stack."""
    return {"CDK_APP": str(app), "CDK_METHOD": "direct", "CDK_NOTICES": "false", **_NO_CALLS_HOME}


def synthesize(space: Workspace, app: Path) -> Job:
    return space.start("cdk synth", ["sh", app], isolated({}))


def deploy(space: Workspace, node: str, env: Mapping[str, str]) -> Job:
    command = [node, "node_modules/aws-cdk/bin/cdk", "deploy", "--app", ASSEMBLY]
    command += ["--method", "direct", "--require-approval", "never", "--outputs-file", _OUTPUTS]
    command += ["--progress", "errors-only", "--no-rollback", "--no-notices", "--no-color"]
    home = {"HOME": str(space.folder)}  # ~/.cdk.json can name a profile, a proxy or a plugin
    return space.start("cdk deploy", command, isolated({**env, **_NO_CALLS_HOME, **home}))


def outputs(space: Workspace, stack_name: str) -> dict[str, str]:
    """Of a deploy that has finished."""
    return dict(json.loads((space.folder / _OUTPUTS).read_text())[stack_name])
