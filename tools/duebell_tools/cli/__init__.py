"""The `duebell` command."""

import sys

import typer

from duebell.config_file import ConfigError
from duebell_tools.cli import channels, desk, files, people, rehearse, reminders, simulate
from duebell_tools.cli.terminal import complain
from duebell_tools.client import Failure
from duebell_tools.local import LocalCloudError

app = typer.Typer(
    help="Patient reminders from your own AWS account: on time, once, never stale.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, records among them
)
for group in (files, reminders, people, desk, channels, rehearse, simulate):
    app.add_typer(group.app)


def main() -> None:
    try:
        app()
    except (ConfigError, Failure, LocalCloudError) as error:
        complain(str(error))
        sys.exit(1)
