"""Commands that take a clinic's schedule."""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, BinaryIO

import typer
from pydantic import TypeAdapter, ValidationError

from duebell.config.model import Config
from duebell.config.validation import field_errors
from duebell.domain.record import DAY_S
from duebell.intake.fields import Moment
from duebell.intake.formats.read import read_rows
from duebell.intake.formats.rows import FileError
from duebell.intake.importer import Importer, RejectedRow, SnapshotRefused
from duebell.operations.base import pages
from duebell.operations.schedule import Replan
from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import err, print_error
from duebell_tools.deployment import CommandError
from duebell_tools.preview import Preview
from duebell_tools.simulator.store import MemoryStore

_PREVIEWED = ("send_at", "recipient", "channel", "to", "text", "segments")
_SERIES_PREVIEW_S = 31 * DAY_S
_MAX_PREVIEW_S = 3 * 366 * DAY_S

FileArgument = Annotated[
    str, typer.Argument(help="CSV, TSV, XLSX, JSON, JSON Lines or FHIR; - is standard input.")
]
CatchUpOption = Annotated[
    bool, typer.Option(help="Send the latest step that a booking is too late for, at once.")
]


@command
def import_(
    cli: Cli,
    file: FileArgument,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    snapshot: Annotated[
        bool, typer.Option("--snapshot", help="Also cancel the appointments that it no longer has.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Even over a tenth of them.")] = False,
    as_of: Annotated[str | None, typer.Option(help="When it was exported. Default: now.")] = None,
    catch_up: CatchUpOption = True,
) -> None:
    """Take in a file of appointments, reminders, series or recipients. Safe to repeat."""
    importer = Importer(
        call=cli.call,
        on_rejected=lambda row: report(file, row),
        as_of=_moment("--as-of", as_of, cli.config) or time.time(),
        catch_up=catch_up,
        dry_run=dry_run,
    )
    counts, refusal = _take(importer, file, cli.config), None
    if snapshot:
        try:
            counts["cancelled"] = importer.cancel_vanished(force=force)
        except SnapshotRefused as error:
            counts["cancelled"], refusal = 0, f"{file}: {error}"
    summary = ", ".join(f"{n:,} {name}" for name, n in counts.items() if n) or "No records"
    cli.show(counts, summary + (" (dry run)" if dry_run else ""))
    if refusal:
        raise CommandError(refusal)
    raise typer.Exit(bool(counts["rejected"]))


@command
def preview(
    cli: Cli,
    file: FileArgument,
    now: Annotated[str | None, typer.Option(help="As if imported at this time.")] = None,
    until: Annotated[str | None, typer.Option(help="Default: all; a series, 31 days.")] = None,
    catch_up: CatchUpOption = True,
) -> None:
    """Show what `import` would schedule, to whom and in what words. Needs no AWS."""
    now_at = _moment("--now", now, cli.config) or time.time()
    until_at = _moment("--until", until, cli.config)
    if until_at and until_at > now_at + _MAX_PREVIEW_S:
        raise typer.BadParameter("must be within three years", param_hint="--until")
    previewed = Preview(cli.config, now_at, MemoryStore())
    importer = Importer(
        call=previewed.call,
        on_rejected=lambda row: report(file, row),
        as_of=now_at,
        catch_up=catch_up,
    )
    counts = _take(importer, file, cli.config)
    lines = previewed.reminders(until_at, series_until=now_at + _SERIES_PREVIEW_S)
    cli.show_rows(lines, lambda line: {name: line.get(name, "") for name in _PREVIEWED})
    raise typer.Exit(bool(counts["rejected"]))


@command
def replan(cli: Cli) -> None:
    """Bring booked appointments into line with the deployed plans. Nothing is sent again."""
    counts = Counter[str]()
    with err.status("Replanning") as status:
        for page in pages(cli.call, lambda after: Replan(after=after)):
            counts.update(replanned=page.replanned, unchanged=page.unchanged)
            status.update(f"Replanning: {counts.total():,} appointments")
    cli.show(counts, ", ".join(f"{n:,} {name}" for name, n in counts.items()))


def _take(importer: Importer, file: str, config: Config) -> dict[str, int]:
    with opened(file) as source, err.status("Reading") as status:
        for progress in importer.import_rows(read_rows(source, config, importer.as_of)):
            status.update(f"{progress.rows_done:,} rows")
    return importer.progress.counts


def _moment(option: str, text: str | None, config: Config) -> float | None:
    try:
        return None if text is None else TypeAdapter(Moment).validate_python(text, context=config)
    except ValidationError as error:
        raise typer.BadParameter(field_errors(error)[0].cause, param_hint=option) from None


@contextmanager
def opened(file: str) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            source = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}") from None
        if not source.seekable():  # a pipe: the readers look at a file more than once
            shutil.copyfileobj(source, source := stack.enter_context(TemporaryFile()))
            source.seek(0)
        try:
            yield source
        except FileError as fault:
            raise CommandError(f"{file}: {fault}") from None


def report(file: str, row: RejectedRow) -> None:
    print_error(": ".join(filter(None, [file, f"row {row.number}", row.column, row.cause])))
