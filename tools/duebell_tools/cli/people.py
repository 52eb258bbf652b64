"""Commands about recipients."""

from typing import Annotated, Any

import typer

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


def _show_consent(result: Any, json: bool) -> None:
    if json:
        return print_json(result)
    blocked = ", ".join(f"{channel} ({why})" for channel, why in result["blocked"].items())
    return out.print(f"{result['recipient']}: " + (f"no {blocked}" if blocked else "all allowed"))
