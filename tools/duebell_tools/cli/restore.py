"""The command that copies a backup into the stack's table."""

import time
from typing import Annotated

import boto3
import typer
from botocore.exceptions import BotoCoreError, ClientError

from duebell.aws.clients import QUICK
from duebell.aws.store import DynamoStore
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import err
from duebell_tools.deployment import CommandError
from duebell_tools.restore import restore_missing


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
