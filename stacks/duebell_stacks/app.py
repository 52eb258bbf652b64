"""What `cdk synth` and `cdk deploy` run."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from aws_cdk import App

from duebell.config import Config
from duebell.config_file import ConfigError, load_config
from duebell_stacks import bundle
from duebell_stacks.stack import DuebellStack


def main() -> None:
    app = App()
    try:
        _synthesize(app, load_config(Path(app.node.try_get_context("config") or "duebell.toml")))
    except (ConfigError, bundle.BundleError) as error:
        sys.exit(str(error))


def _synthesize(app: App, config: Config) -> None:
    with TemporaryDirectory(prefix="duebell-bundle-") as name:
        folder = Path(name)
        bundle.add_code(folder, config)
        bundle.add_dependencies(folder)
        if interpreter := bundle.find_lambda_interpreter():
            bundle.add_bytecode(folder, interpreter)
        else:
            hint = f"cold starts are quicker if Python {bundle.LAMBDA_PYTHON} is here to compile"
            print(f"{hint} the bundle: uv python install {bundle.LAMBDA_PYTHON}", file=sys.stderr)
        DuebellStack(app, config, bundle=folder)
        app.synth()
