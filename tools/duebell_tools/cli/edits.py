"""The command that shows what managers have changed."""

from duebell.operations.edits import ListEdits
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import err


@command
def edits(cli: Cli) -> None:
    """Print the texts and sites that managers have edited, as tables for duebell.toml."""
    found = cli.call(ListEdits())
    if cli.json:
        cli.show(found)
    elif found.toml:
        print(found.toml, end="")
    else:
        err.print("No text or site differs from the deployed duebell.toml.")
