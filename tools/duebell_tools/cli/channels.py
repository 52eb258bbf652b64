"""Commands about channels."""

import time
from datetime import timedelta
from typing import Annotated, Any

import typer

from duebell_tools.cli.terminal import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    aside,
    connect,
    out,
    print_json,
    print_table,
)
from duebell_tools.client import Failure

app = typer.Typer()


@app.command()
def status(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Show each channel's health."""
    result = connect(config).call("status")
    if json:
        return print_json(result)
    rows = [
        [
            name,
            channel["provider"],
            _condition(channel),
            f"{channel['rate']:g} of {channel['ceiling']:g}/s",
            _with_age(channel["backlog"], channel["oldest_age_s"]),
            _with_age(channel["dlq_depth"], channel["dlq_oldest_age_s"]),
            channel["unknown"],
        ]
        for name, channel in result["channels"].items()
    ]
    return print_table(["channel", "provider", "state", "rate", "backlog", "DLQ", "unknown"], rows)


@app.command()
def pause(channel: str, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Stop a channel's sends. Reminders wait, up to their deadlines."""
    result = connect(config).call("pause", channel=channel)
    print_json(result) if json else out.print(f"{result['channel']} is paused")


@app.command()
def resume(channel: str, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Restart a paused channel."""
    result = connect(config).call("resume", channel=channel)
    print_json(result) if json else out.print(f"{result['channel']} is sending")


@app.command()
def redrive(
    channel: str,
    slice: Annotated[int | None, typer.Option(help="Messages at a time. Default: 25.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Follow it to its end.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Stop the one that is running.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Give what is in a channel's DLQ, and still wanted, fresh attempts."""
    client = connect(config)
    if stop:
        run = client.call("redrive-stop", channel=channel)
    else:
        run = client.call("redrive-preview" if dry_run else "redrive", channel=channel, slice=slice)
    with aside.status(_describe(run)) as progress:
        while wait and run["state"] == "running":
            time.sleep(1)
            run = client.call("redrive-progress", channel=channel)
            progress.update(_describe(run))
    print_json(run) if json else out.print(_describe(run))
    if run["state"] == "stopped":
        raise Failure("the redrive stopped, because a reminder in its last slice died again")


def _describe(run: Any) -> str:
    if run["state"] == "dry-run":
        return "Would redrive {redriven} and discard {discarded}, in {slices} slices".format_map(
            run
        )
    text = "Redrive {state}: {redriven} redriven, {discarded} discarded, {slices} slices"
    text += "; {unreadable} unreadable messages were set aside" if run["unreadable"] else ""
    text += "; waiting for {waiting_for}" if run["waiting_for"] else ""
    return text.format_map(run)


def _condition(channel: Any) -> str:
    if channel["paused"]:
        return "paused"
    if channel["problem"]:
        return f"stopped by {channel['problem']}"
    if channel["daily_limit_reached"]:
        return "daily limit reached"
    if channel["gate_closed_until"]:
        return f"waiting until {channel['gate_closed_until']}"
    return "sending"


def _with_age(count: int, age_s: int) -> str:
    return f"{count:,} (oldest {timedelta(seconds=age_s)})" if count and age_s else f"{count:,}"
