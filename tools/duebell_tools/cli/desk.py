"""Commands for the front desk."""

from typing import Annotated

import typer

from duebell.files import csv_text
from duebell_tools.cli.terminal import DEFAULT_CONFIG, ConfigOption, JsonOption, connect, print_rows

app = typer.Typer()

_UNREACHED = ["location", "start", "appointment", "recipient", "phone", "why"]


@app.command()
def told(
    recipient: Annotated[str | None, typer.Option()] = None,
    appointment: Annotated[str | None, typer.Option()] = None,
    phone: Annotated[str | None, typer.Option()] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Was this patient told?"""
    found = connect(config).call("told", recipient=recipient, appointment=appointment, phone=phone)
    columns = ["recipient", "told", "about", "channel", "to", "at", "state", "reason"]
    print_rows(found["reminders"], columns, json)


@app.command()
def not_reached(
    day: Annotated[str | None, typer.Option(help="YYYY-MM-DD. Default: tomorrow.")] = None,
    location: Annotated[str | None, typer.Option()] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List a day's appointments of which no reminder has got through."""
    found = connect(config).pages("not-reached", "appointments", day=day, location=location)
    rows = sorted(found, key=lambda row: (row["location"], row["start"]))
    if csv:
        print(csv_text([_UNREACHED, *([row[name] for name in _UNREACHED] for row in rows)]), end="")
    else:
        print_rows(rows, _UNREACHED, json)
