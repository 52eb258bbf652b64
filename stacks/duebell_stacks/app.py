"""What `cdk synth` and `cdk deploy` run."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from duebell.config_file.loading import ConfigError, load_config
from duebell_stacks.bundle import BundleError


def main() -> None:
    if not find_spec("aws_cdk"):
        sys.exit('deploying needs the cdk extra: in duebell\'s folder, run `pip install ".[cdk]"`')
    if not shutil.which("node"):
        sys.exit("deploying needs Node.js 20 or later, and PATH has no node")
    from aws_cdk import App  # only now: without Node, this import is a page of traceback

    from duebell_stacks.stack import DuebellStack

    app = App()
    try:
        DuebellStack(app, load_config(Path(app.node.try_get_context("config") or "duebell.toml")))
    except (ConfigError, BundleError) as error:
        sys.exit(str(error))
    app.synth()
