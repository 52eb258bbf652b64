"""The monthly report."""

from dataclasses import asdict, fields
from typing import Annotated, Literal

import typer

from duebell.operation import pages
from duebell.operations.report import Report, ReportLine, report_lines
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import csv_text, print_table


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
    names = [each.name for each in fields(ReportLine) if each.name != "segments"]
    providers = sorted({provider for line in lines for provider in line.segments})
    headers = [*names, *(f"segments_{provider}" for provider in providers)]
    rows = [
        [*(getattr(line, name) for name in names), *(line.segments.get(p, 0) for p in providers)]
        for line in lines
    ]
    if csv:
        return print(csv_text([headers, *rows]), end="")
    # A column for each site, since a terminal is too narrow for one for each figure.
    sites = [line.location or ("no site" if by else "all sites") for line in lines]
    figures = list(zip(headers, *rows, strict=True))[2:]
    return print_table([month, *sites], [list(map(_shown, figure)) for figure in figures])


def _shown(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("no_show", "no-show").replace("_", " ")
    return (
        "not known" if cell is None else f"{cell:.1%}" if isinstance(cell, float) else f"{cell:,}"
    )
