"""Commands about reminders."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

from duebell_tools.cli.terminal import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    aside,
    coloured,
    complain,
    connect,
    out,
    print_json,
    print_rows,
    print_table,
)
from duebell_tools.client import Failure
from duebell_tools.importer import RejectedRow, import_rows
from duebell_tools.json_lines import Row, read_json_lines

app = typer.Typer()

_TIME = "ISO 8601; without an offset, in the config's timezone."


class Verdict(StrEnum):
    SENT = "sent"
    RESEND = "resend"


@app.command("import")
def import_file(
    file: Annotated[str, typer.Argument(help="JSON Lines; - is standard input.")],
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Take in a file of reminders. Safe to repeat."""
    client = connect(config)

    def report(row: RejectedRow) -> None:
        complain(": ".join(filter(None, [file, f"row {row.number}", row.field, row.cause])))

    def rows(source: BinaryIO) -> Iterator[Row]:
        for row in read_json_lines(source):
            if row.number % 500 == 0:
                status.update(f"Importing row {row.number:,}")
            yield row

    try:
        opened = nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb")  # noqa: SIM115
    except OSError as error:
        raise Failure(f"{file}: {error.strerror}") from None
    with opened as source, aside.status("Importing") as status:
        counts = import_rows(client, rows(source), report)
    if json:
        print_json(counts)
    else:
        out.print(", ".join(f"{n:,} {name}" for name, n in counts.items() if n) or "No records")
    if counts["rejected"]:
        raise typer.Exit(1)


@app.command()
def schedule(
    id: Annotated[str, typer.Option(help="Yours to choose; also the idempotency key.")],
    recipient: Annotated[str, typer.Option(help="A reference, not an address.")],
    channel: Annotated[str, typer.Option(help="email, sms or push.")],
    template: Annotated[str, typer.Option()],
    at: Annotated[str | None, typer.Option(help=f"Default: now. {_TIME}")] = None,
    expires: Annotated[str | None, typer.Option(help="Default: six hours later.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Schedule one reminder."""
    what = {"id": id, "recipient": recipient, "channel": channel, "template": template}
    reminder = what | {"send_at": at, "expires_at": expires}
    _show(connect(config).call("schedule", reminder=reminder), json)


@app.command()
def show(id: str, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Show one reminder and its history."""
    _show(connect(config).call("show", id=id), json)


@app.command()
def cancel(id: str, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Cancel a reminder. Fails if it has gone, is going or may have gone."""
    _show(connect(config).call("cancel", id=id), json)


@app.command()
def resolve(
    id: str,
    verdict: Annotated[Verdict, typer.Option("--as", help="resend risks a second delivery.")],
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Settle a reminder that may or may not have been sent."""
    _show(connect(config).call("resolve", id=id, **{"as": verdict}), json)


@app.command()
def ledger(
    recipient: Annotated[str | None, typer.Option()] = None,
    state: Annotated[str | None, typer.Option(help="Such as sent, dead or unknown.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List reminders and their outcomes."""
    found = connect(config).pages("ledger", "reminders", recipient=recipient, state=state)
    if not json:
        with aside.status("Reading the ledger"):
            found = iter(sorted(found, key=lambda r: (r["send_at"], r["id"])))
    print_rows(found, ["id", "recipient", "channel", "send_at", "state", "reason"], json)


def _show(reminder: Any, json: bool) -> None:
    if json:
        return print_json(reminder)
    out.print(f"{reminder['id']} is", coloured(reminder["state"]))
    out.print("{template} to {recipient} by {channel}".format_map(reminder))
    out.print(
        "due {send_at}, expires {expires_at}, attempts spent {attempts}\n".format_map(reminder)
    )
    events = [[e["at"], coloured(e["state"]), e["reason"]] for e in reminder["history"]]
    return print_table(["at", "state", "reason"], events)
