"""The monthly report."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

from duebell.formats.csv_writer import csv_text
from duebell.operation import pages
from duebell.operations.report import Report, report_lines
from duebell.reporting.lines import as_rows
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import print_table


@command
def report(
    cli: Cli,
    month: Annotated[str, typer.Option(help="YYYY-MM.")],
    by: Annotated[Literal["location"] | None, typer.Option(help="A line for each.")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
) -> None:
    """How reminders did in a month: who was reached, who confirmed, and who came."""
    found = pages(cli.call, lambda after: Report(month=month, after=after))
    lines = report_lines(month, found, by_site=bool(by))
    if cli.json and not csv:
        return cli.show_rows(lines, asdict)
    rows = as_rows(lines)
    if csv:
        return print(csv_text(rows), end="")
    # A column for each site, since a terminal is too narrow for one for each figure.
    sites = [line.location or ("no site" if by else "all sites") for line in lines]
    figures = list(zip(*rows, strict=True))[2:]
    return print_table([month, *sites], [list(map(_shown, figure)) for figure in figures])


def _shown(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("no_show", "no-show").replace("go_live", "go-live").replace("_", " ")
    return (
        "not known" if cell is None else f"{cell:.1%}" if isinstance(cell, float) else f"{cell:,}"
    )
