"""Commands for getting patients' responses into the record system."""

from dataclasses import asdict, astuple, fields
from typing import Annotated

import typer

from duebell.desk.wording import counted
from duebell.formats.csv_writer import csv_text
from duebell.operation import pages
from duebell.operations.event_queues import RedriveEvents
from duebell.operations.responses import ResponseLine, Responses
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.long_table import print_long_table

_COLUMNS = [each.name for each in fields(ResponseLine)]


@command
def responses(
    cli: Cli,
    since: Annotated[str, typer.Option(help="Such as 2027-03-01T00:00.")],
    days: Annotated[
        int | None, typer.Option(help="Only visits up to this many days ahead, which is quicker.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
) -> None:
    """List confirmations, requests to rebook and closures, by appointment."""
    found = pages(cli.call, lambda after: Responses(since=since, days=days, after=after))
    lines = [line for page in found for line in page.responses]
    if csv:
        print(csv_text([_COLUMNS, *map(astuple, lines)]), end="")
    elif lines and not cli.json:
        print_long_table(_COLUMNS, [astuple(line) for line in lines])
    else:
        cli.show_rows(lines, asdict)


@command
def redrive_events(cli: Cli) -> None:
    """Post again the events that your URL never accepted."""
    done = cli.call(RedriveEvents())
    redriven = done.redriven
    while done.left:
        done = cli.call(RedriveEvents(most=done.left))
        redriven += done.redriven
    cli.show({"redriven": redriven}, f"{counted(redriven, 'event')} will be posted again")
