"""Commands about reminders."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from duebell_tools.cli.terminal import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    aside,
    coloured,
    connect,
    out,
    print_json,
    print_rows,
    print_table,
)

app = typer.Typer()

_TIME = "ISO 8601; without an offset, in the config's timezone."
_COLUMNS = ["id", "recipient", "channel", "send_at", "state", "reason"]

KindOption = Annotated[
    str | None, typer.Option(help="reminder, appointment or series, if several have this id.")
]


class Verdict(StrEnum):
    SENT = "sent"
    RESEND = "resend"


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
def show(
    id: str,
    kind: KindOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Show a reminder and its history, or an appointment or series and its reminders."""
    _show(connect(config).call("show", id=id, kind=kind), json)


@app.command()
def cancel(
    id: str,
    kind: KindOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Cancel a reminder, an appointment or a series. Fails for a reminder that may have gone."""
    _show(connect(config).call("cancel", id=id, kind=kind), json)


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
    print_rows(found, _COLUMNS, json)


def _show(reminder: Any, json: bool) -> None:
    if json:
        return print_json(reminder)
    out.print(f"{reminder['id']} is", coloured(reminder["state"]))
    if "reminders" in reminder:
        out.print("{kind} of {recipient}, starting {start}\n".format_map(reminder))
        return print_rows(reminder["reminders"], _COLUMNS, json)
    out.print("{template} to {recipient} by {channel}".format_map(reminder))
    out.print(
        "due {send_at}, expires {expires_at}, attempts spent {attempts}\n".format_map(reminder)
    )
    events = [[e["at"], coloured(e["state"]), e["reason"]] for e in reminder["history"]]
    return print_table(["at", "state", "reason"], events)
