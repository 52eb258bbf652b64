"""The `duebell` command."""

import sys
from importlib import metadata
from typing import Annotated

import typer

from duebell.config_file.loading import ConfigError
from duebell_tools.cli import (
    channels,
    doctor,
    edits,
    files,
    front_desk,
    init,
    local,
    people,
    reminders,
    replies,
    report,
    responses,
    restore,
    simulate,
    staff,
)
from duebell_tools.cli.command import app
from duebell_tools.cli.terminal import print_error
from duebell_tools.deployment import CommandError
from duebell_tools.local import LocalCloudError

# Importing a module adds its commands.
_COMMANDS = (
    init,
    restore,
    doctor,
    files,
    reminders,
    people,
    front_desk,
    replies,
    responses,
    report,
    staff,
    edits,
    channels,
    local,
    simulate,
)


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
    except (ConfigError, CommandError, LocalCloudError) as error:
        print_error(str(error))
        sys.exit(1)
