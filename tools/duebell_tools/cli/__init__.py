"""The `duebell` command."""

import sys
from importlib import metadata
from typing import Annotated

import typer

from duebell.config_file import ConfigError
from duebell_tools.cli import (
    channels,
    desk,
    doctor,
    files,
    people,
    rehearse,
    reminders,
    setup,
    simulate,
)
from duebell_tools.cli.terminal import complain
from duebell_tools.client import Failure
from duebell_tools.local import LocalCloudError

app = typer.Typer(
    help="Patient reminders from your own AWS account: on time, once, never stale.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, records among them
)
for group in (setup, files, reminders, people, desk, channels, doctor, rehearse, simulate):
    app.add_typer(group.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"duebell {metadata.version('duebell')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except (ConfigError, Failure, LocalCloudError) as error:
        complain(str(error))
        sys.exit(1)
