"""The command that checks a deployment."""

from dataclasses import asdict
from typing import Any

import boto3
import typer
from botocore.config import Config as BotoConfig
from rich.text import Text

from duebell_tools.cli.terminal import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    connect,
    print_json,
    print_table,
)
from duebell_tools.client import Failure
from duebell_tools.doctor import Doctor

app = typer.Typer()

_STYLES = {"ok": "green", "note": "cyan", "failed": "red", "could not check": "yellow"}
_BRISK = BotoConfig(connect_timeout=5, read_timeout=10, retries={"total_max_attempts": 2})


@app.command()
def doctor(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Check a deployment: config, secrets, sandboxes, quotas, alarm subscription, heartbeat."""
    client = connect(config)

    def aws(service: Any) -> Any:
        return boto3.client(service, region_name=client.config.region, config=_BRISK)

    checks = list(Doctor(client.config, aws, client.call).examine())
    failed = dict.fromkeys(check.name for check in checks if check.verdict == "failed")
    blind = all(check.verdict == "could not check" for check in checks)
    if json:
        print_json({"passed": not (failed or blind), "checks": [asdict(c) for c in checks]})
    else:
        rows = [[c.name, Text(c.verdict, style=_STYLES[c.verdict]), c.detail] for c in checks]
        print_table(["check", "result", "detail"], rows)
    if blind:
        raise Failure("nothing could be checked; see to your AWS credentials")
    if failed:
        raise Failure(f"failed: {', '.join(failed)}")
