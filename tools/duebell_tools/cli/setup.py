"""Commands that set a deployment up, check it and restore it."""

import json
import shlex
import sys
import time
import tomllib
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import boto3
import typer
from botocore.config import Config as BotoConfig
from botocore.exceptions import BotoCoreError, ClientError
from rich.text import Text

from duebell.aws.clients import QUICK
from duebell.aws.store import DynamoStore
from duebell.config.model import ImportConfig
from duebell.config_file.loading import load_config
from duebell.formats.text import check_encoding
from duebell_tools.cli.command import DEFAULT_CONFIG, Cli, command
from duebell_tools.cli.reading import opened
from duebell_tools.cli.terminal import err, print_table
from duebell_tools.deployment import CommandError
from duebell_tools.doctor import Doctor
from duebell_tools.draft.settings import draft_settings
from duebell_tools.draft.starter import naming_the_site
from duebell_tools.restore import restore_missing

_APP = '''"""The CDK app. `cdk deploy` reads duebell.toml, or the file given as `-c config=FILE`."""

from duebell_stacks.app import main

main()
'''


@command
def init(
    cli: Cli,
    export: Annotated[
        str | None,
        typer.Option("--from", metavar="FILE", help="Draft the settings that read this export."),
    ] = None,
    encoding: Annotated[
        str, typer.Option(help="The export's encoding, such as windows-1252.")
    ] = "utf-8",
) -> None:
    """Write a duebell.toml that reaches nobody, and what `cdk deploy` needs."""
    try:
        check_encoding(encoding)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--encoding") from None
    config = cli.config_path
    folder, python = config.parent, Path(sys.executable)
    if python.is_relative_to(folder.resolve()):  # so that the folder can be moved or cloned
        python = python.relative_to(folder.resolve())
    cdk: dict[str, object] = {"app": f"{shlex.quote(str(python))} app.py"}
    cdk |= {} if config.name == DEFAULT_CONFIG.name else {"context": {"config": config.name}}
    with resources.as_file(resources.files("duebell_tools") / "starter.toml") as starter:
        settings = starter.read_text("utf-8")
        if export:
            base = replace(load_config(starter), import_=ImportConfig(encoding=encoding))
            with opened(export) as source:
                drafted = draft_settings(source, base, time.time())
            if len(tomllib.loads(drafted).get("locations", ())) > 1:
                settings = naming_the_site(settings)
            settings += drafted
    files = {
        config: settings,
        folder / "app.py": _APP,
        folder / "cdk.json": json.dumps(cdk, indent=2) + "\n",
    }
    if taken := [str(path) for path in files if path.exists()]:
        raise CommandError(f"nothing was written, because this is already here: {', '.join(taken)}")
    try:
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}") from None
    advice = "Try `duebell drill --local`."
    if export:
        advice = f"Set its timezone, check each guess, and run `duebell preview {export}`."
    advice = f"Put your clinic's name and phone in the templates. {advice}"
    written = list(map(str, files))
    cli.show({"written": written}, f"Wrote {', '.join(written)}. {advice}")


@command
def restore(
    cli: Cli,
    backup: Annotated[str, typer.Argument(help="The table that a backup was restored to.")],
    table: Annotated[str, typer.Argument(help="The stack's own: its Table output.")],
) -> None:
    """Copy in what the stack's table has lost. What may have gone meanwhile becomes unknown."""
    try:
        client = boto3.client("dynamodb", region_name=cli.config.region, config=QUICK)
        with err.status("Restoring"):
            counts = restore_missing(
                DynamoStore(client, backup), DynamoStore(client, table), time.time
            )
    except (BotoCoreError, ClientError) as error:
        raise CommandError(f"the restore stopped, and is safe to repeat: {error}") from None
    summary = ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())
    cli.show(counts, summary or "Nothing was missing")


_STYLES = {"ok": "green", "note": "cyan", "failed": "red", "could not check": "yellow"}
_BRISK = BotoConfig(connect_timeout=5, read_timeout=10, retries={"total_max_attempts": 2})


@command
def doctor(
    cli: Cli,
    before_deploy: Annotated[
        bool, typer.Option("--before-deploy", help="Check only what needs no stack.")
    ] = False,
) -> None:
    """Check a deployment: config, secrets, sandboxes, quotas, replies, alarms, heartbeat."""

    def aws(service: Any) -> Any:
        return boto3.client(service, region_name=cli.config.region, config=_BRISK)

    checks = list(Doctor(cli.config, aws, cli.call, before_deploy=before_deploy).examine())
    failed = dict.fromkeys(check.name for check in checks if check.verdict == "failed")
    blind = all(check.verdict == "could not check" for check in checks)
    unknown_quota = before_deploy and any(
        check.name == "concurrency" and check.verdict == "could not check" for check in checks
    )
    if cli.json:
        cli.show({"passed": not (failed or blind or unknown_quota), "checks": checks})
    else:
        rows = [[c.name, Text(c.verdict, style=_STYLES[c.verdict]), c.detail] for c in checks]
        print_table(["check", "result", "detail"], rows)
    if blind:
        raise CommandError("nothing could be checked; see to your AWS credentials")
    if failed:
        raise CommandError(f"failed: {', '.join(failed)}")
    if unknown_quota:
        raise CommandError("the quota is not known; it takes the right lambda:GetAccountSettings")
