"""Commands that set a deployment up."""

import json as json_module
import shlex
import sys
import time
from importlib import resources
from pathlib import Path
from typing import Annotated

import boto3
import typer
from botocore.exceptions import BotoCoreError, ClientError

from duebell.aws.clients import QUICK
from duebell.aws.store import DynamoStore
from duebell.config_file import load_config
from duebell_tools.cli.terminal import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    aside,
    out,
    print_json,
)
from duebell_tools.client import Failure
from duebell_tools.restore import restore_missing

app = typer.Typer()

_APP = '''"""The CDK app. `cdk deploy` reads duebell.toml, or the file given as `-c config=FILE`."""

from duebell_stacks.app import main

main()
'''


@app.command()
def init(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Write a duebell.toml that reaches nobody, and what `cdk deploy` needs."""
    folder, python = config.parent, Path(sys.executable)
    if python.is_relative_to(folder.resolve()):  # so that the folder can be moved or cloned
        python = python.relative_to(folder.resolve())
    cdk: dict[str, object] = {"app": f"{shlex.quote(str(python))} app.py"}
    cdk |= {} if config.name == DEFAULT_CONFIG.name else {"context": {"config": config.name}}
    files = {
        config: resources.files("duebell_tools").joinpath("starter.toml").read_text("utf-8"),
        folder / "app.py": _APP,
        folder / "cdk.json": json_module.dumps(cdk, indent=2) + "\n",
    }
    if taken := [str(path) for path in files if path.exists()]:
        raise Failure(f"nothing was written, because this is already here: {', '.join(taken)}")
    try:
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}") from None
    if json:
        print_json({"written": list(map(str, files))})
    else:
        out.print(f"Wrote {', '.join(map(str, files))}. Try `duebell drill --local`.")


@app.command()
def restore(
    backup: Annotated[str, typer.Argument(help="The table that a backup was restored to.")],
    table: Annotated[str, typer.Argument(help="The stack's own: its Table output.")],
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Copy in what the stack's table has lost. What may have gone meanwhile becomes unknown."""
    region = load_config(config).region
    try:
        client = boto3.client("dynamodb", region_name=region, config=QUICK)
        with aside.status("Restoring"):
            counts = restore_missing(
                DynamoStore(client, backup), DynamoStore(client, table), time.time
            )
    except (BotoCoreError, ClientError) as error:
        raise Failure(f"the restore stopped, and is safe to repeat: {error}") from None
    summary = ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())
    print_json(counts) if json else out.print(summary or "Nothing was missing")
