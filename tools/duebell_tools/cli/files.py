"""Commands that take a clinic's schedule."""

import time
from collections import Counter
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from duebell.config import Config
from duebell.config_file import load_config
from duebell.domain.record import DAY_S
from duebell.files import read_rows
from duebell.importer import Importer, SnapshotRefused
from duebell.services.fields import Moment
from duebell.validation import problems_in
from duebell_tools.cli.reading import opened, report
from duebell_tools.cli.terminal import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    aside,
    connect,
    out,
    print_json,
    print_rows,
)
from duebell_tools.client import Failure
from duebell_tools.preview import Preview
from duebell_tools.simulator.store import MemoryStore

app = typer.Typer()

_SERIES_PREVIEW_S = 31 * DAY_S
_LONGEST_PREVIEW_S = 3 * 366 * DAY_S

FileArgument = Annotated[
    str, typer.Argument(help="CSV, TSV, XLSX, JSON, JSON Lines or FHIR; - is standard input.")
]
CatchUpOption = Annotated[
    bool, typer.Option(help="Send the latest step that a booking is too late for, at once.")
]


@app.command("import")
def import_file(
    file: FileArgument,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    snapshot: Annotated[
        bool, typer.Option("--snapshot", help="Also cancel the appointments that it no longer has.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Even over a tenth of them.")] = False,
    as_of: Annotated[str | None, typer.Option(help="When it was exported. Default: now.")] = None,
    catch_up: CatchUpOption = True,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Take in a file of appointments, reminders, series or recipients. Safe to repeat."""
    client = connect(config)
    importer = Importer(
        call=client.call,
        on_rejected=lambda row: report(file, row),
        as_of=_moment("--as-of", as_of, client.config) or time.time(),
        catch_up=catch_up,
        dry_run=dry_run,
    )
    counts, refusal = _take(importer, file, client.config), None
    if snapshot:
        try:
            counts["cancelled"] = importer.cancel_vanished(force=force)
        except SnapshotRefused as error:
            counts["cancelled"], refusal = 0, f"{file}: {error}"
    summary = ", ".join(f"{n:,} {name}" for name, n in counts.items() if n) or "No records"
    print_json(counts) if json else out.print(summary + (" (dry run)" if dry_run else ""))
    if refusal:
        raise Failure(refusal)
    raise typer.Exit(bool(counts["rejected"]))


@app.command()
def preview(
    file: FileArgument,
    now: Annotated[str | None, typer.Option(help="As if imported at this time.")] = None,
    until: Annotated[str | None, typer.Option(help="Default: all; a series, 31 days.")] = None,
    catch_up: CatchUpOption = True,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Show what `import` would schedule, to whom and in what words. Needs no AWS."""
    settings = load_config(config)
    now_at, until_at = (
        _moment("--now", now, settings) or time.time(),
        _moment("--until", until, settings),
    )
    if until_at and until_at > now_at + _LONGEST_PREVIEW_S:
        raise typer.BadParameter("must be within three years", param_hint="--until")
    world = Preview(settings, now_at, MemoryStore())
    importer = Importer(
        call=world.call,
        on_rejected=lambda row: report(file, row),
        as_of=now_at,
        catch_up=catch_up,
    )
    counts = _take(importer, file, settings)
    lines = world.reminders(until_at, series_until=now_at + _SERIES_PREVIEW_S)
    print_rows(lines, ["send_at", "recipient", "channel", "to", "text", "segments"], json)
    raise typer.Exit(bool(counts["rejected"]))


@app.command()
def replan(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Bring booked appointments into line with the deployed plans. Nothing is sent again."""
    client, counts, after = connect(config), Counter[str](), None
    with aside.status("Replanning") as status:
        while not counts or after:
            page = client.call("replan", after=after)
            after = page.pop("after")
            counts.update(page)
            status.update(f"Replanning: {counts.total():,} appointments")
    print_json(counts) if json else out.print(
        ", ".join(f"{n:,} {name}" for name, n in counts.items())
    )


def _take(importer: Importer, file: str, config: Config) -> dict[str, int]:
    with opened(file) as source, aside.status("Reading") as status:
        for progress in importer.take(read_rows(source, config)):
            status.update(f"{progress.rows_done:,} rows")
    return importer.progress.counts


def _moment(option: str, text: str | None, config: Config) -> float | None:
    try:
        return None if text is None else TypeAdapter(Moment).validate_python(text, context=config)
    except ValidationError as error:
        raise typer.BadParameter(problems_in(error)[0].cause, param_hint=option) from None
