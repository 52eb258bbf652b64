"""Commands about recipients."""

from typing import Annotated, Any

import typer

from duebell.files import csv_text
from duebell.files.opt_outs import OPT_OUT_COLUMNS, opt_out_rows
from duebell.importer import RejectedRow
from duebell.services.indexes import batched
from duebell.services.operations.schedule import MOST_RECORDS
from duebell_tools.cli.reading import opened, report
from duebell_tools.cli.terminal import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    connect,
    out,
    print_json,
    print_rows,
)

app = typer.Typer()

ChannelOption = Annotated[str | None, typer.Option(help="Default: every channel.")]


@app.command()
def opt_out(
    recipient: str,
    channel: ChannelOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Stop reminders to a person, and to anybody who shares their addresses."""
    _show_consent(connect(config).call("opt-out", recipient=recipient, channel=channel), json)


@app.command()
def opt_in(
    recipient: str,
    channel: ChannelOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Restore consent. A provider that holds a STOP of its own still needs their START."""
    _show_consent(connect(config).call("opt-in", recipient=recipient, channel=channel), json)


@app.command()
def erase(recipient: str, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Delete what is held on a person, for good. No import brings them back."""
    result = connect(config).call("erase", recipient=recipient)
    if json:
        return print_json(result)
    deleted = "".join(f"; {kind}: {count}" for kind, count in result["deleted"].items())
    out.print(f"{result['recipient']} is erased{deleted}")
    return out.print(*(f"- {line}" for line in result["still_held"]), sep="\n")


@app.command()
def replies(
    since: Annotated[str | None, typer.Option(help="An ISO 8601 time.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List what patients texted back, oldest first."""
    found = connect(config).pages("replies", "replies", since=since)
    print_rows(found, ["at", "recipient", "phone", "text", "effect"], json)


@app.command()
def export_opt_outs(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Print every opt-out and blocked address, as CSV."""
    client = connect(config)
    rows: dict[object, Any] = {}
    for part in ("named", "hashed"):
        for row in client.pages("export-opt-outs", "rows", part=part):
            rows.setdefault(row.get("key") or tuple(row.values()), row)
    if json:
        return print_rows(rows.values(), OPT_OUT_COLUMNS, json)
    cells = ([row.get(name, "") for name in OPT_OUT_COLUMNS] for row in rows.values())
    return print(csv_text([OPT_OUT_COLUMNS, *cells]), end="")


@app.command()
def import_opt_outs(
    file: Annotated[str, typer.Argument(help="CSV with a phone, email or recipient column.")],
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Take in a list of opt-outs. It only ever adds."""
    client, taken, rejected = connect(config), 0, 0
    with opened(file) as source:
        for rows in batched(opt_out_rows(source), MOST_RECORDS):
            result = client.call("import-opt-outs", rows=[row.record for row in rows])
            taken, rejected = taken + result["updated"], rejected + result["rejected"]
            for rejection in result["rejections"]:
                row = rows[rejection["index"]]
                report(
                    file,
                    RejectedRow(row.number, rejection["field"], row.fault or rejection["cause"]),
                )
    print_json({"taken": taken, "rejected": rejected}) if json else out.print(f"{taken:,} taken")
    raise typer.Exit(bool(rejected))


def _show_consent(result: Any, json: bool) -> None:
    if json:
        return print_json(result)
    blocked = ", ".join(f"{channel} ({why})" for channel, why in result["blocked"].items())
    return out.print(f"{result['recipient']}: " + (f"no {blocked}" if blocked else "all allowed"))
