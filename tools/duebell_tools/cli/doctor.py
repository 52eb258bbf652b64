"""The command that checks a deployment."""

from typing import Annotated, Any

import boto3
import typer
from botocore.config import Config as BotoConfig
from rich.text import Text

from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import print_table
from duebell_tools.deployment import CommandError
from duebell_tools.doctor import Doctor

_STYLES = {"ok": "green", "note": "cyan", "failed": "red", "could not check": "yellow"}
_SHORT_TIMEOUTS = BotoConfig(connect_timeout=5, read_timeout=10, retries={"total_max_attempts": 2})


@command
def doctor(
    cli: Cli,
    before_deploy: Annotated[
        bool, typer.Option("--before-deploy", help="Check only what needs no stack.")
    ] = False,
) -> None:
    """Check a deployment: config, secrets, sandboxes, quotas, replies, alarms, heartbeat."""

    def aws(service: Any) -> Any:
        return boto3.client(service, region_name=cli.config.region, config=_SHORT_TIMEOUTS)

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
