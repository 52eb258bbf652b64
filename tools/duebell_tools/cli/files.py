"""Commands that take a clinic's schedule."""

import json
import time
from collections import Counter
from dataclasses import replace
from typing import Annotated, Literal

import typer
from pydantic import TypeAdapter, ValidationError

from duebell.config.model import Config
from duebell.config.validation import field_errors
from duebell.domain.patients.addresses import ROUNDED
from duebell.domain.record import DAY_S
from duebell.domain.schedule.imports import ImportOutcome
from duebell.editing.warnings import text_warnings
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.formats.records.fields import Moment
from duebell.intake.files.importer import Importer, RowProblem, outcome_of
from duebell.intake.files.snapshot import SnapshotRefused, apply_snapshot
from duebell.intake.operations import Replan
from duebell.operation import pages
from duebell.operations.imports import RecordImport
from duebell_tools.cli.command import Cli, DryRun, command
from duebell_tools.cli.preview_text import print_preview, progress_bars
from duebell_tools.cli.reading import opened, print_problems
from duebell_tools.cli.terminal import err, print_error
from duebell_tools.deployment import CommandError
from duebell_tools.practice import practice_visits
from duebell_tools.preview import Preview, rare_garbage_collection
from duebell_tools.preview_store import PreviewStore

_SERIES_PREVIEW_S = 31 * DAY_S
_MAX_PREVIEW_S = 3 * 366 * DAY_S

FileArgument = Annotated[
    str, typer.Argument(help="CSV, TSV, XLSX, JSON, JSON Lines, FHIR or HL7; - is standard input.")
]
CatchUpOption = Annotated[
    bool, typer.Option(help="Send the latest step that a booking is too late for, at once.")
]


@command
def import_(
    cli: Cli,
    file: FileArgument,
    dry_run: DryRun = False,
    snapshot: Annotated[
        bool | None,
        typer.Option(
            help="Whether it is the whole schedule, so that appointments which it lacks are"
            " stopped. By default, duebell tells from earlier files."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="However many they are.")] = False,
    as_of: Annotated[str | None, typer.Option(help="When it was exported.")] = None,
    catch_up: CatchUpOption = True,
) -> None:
    """Take in a file of appointments, reminders, series or recipients. Safe to repeat."""
    problems: list[RowProblem] = []
    export = _read(file, cli.config, time.time(), _moment("--as-of", as_of, cli.config))
    importer = Importer(
        call=cli.call, export=export, on_problem=problems.append, catch_up=catch_up, dry_run=dry_run
    )
    try:
        with err.status("Importing") as status:
            for progress in importer.import_rows():
                status.update(f"{progress.rows_done:,} of {len(export.rows):,} rows")
    finally:
        print_problems(file, (each for each in problems if each.rejected), grouped=False)
        print_problems(file, (each for each in problems if not each.rejected), grouped=True)
    counts, refusal, result = importer.progress.counts, None, None
    if snapshot or (snapshot is None and cli.config.import_.snapshot):
        try:
            is_whole: Literal[True, "auto"] = True if snapshot else "auto"
            if result := apply_snapshot(
                importer, is_whole=is_whole, force=force and bool(snapshot)
            ):
                counts["cancelled"] = result.cancelled
                if result.warning:
                    print_error(f"{file}: warning: {result.warning}")
        except SnapshotRefused as error:
            counts["cancelled"], refusal = 0, str(error)
    cli.show(counts, _summary(counts) + (" (dry run)" if dry_run else ""))
    if importer.progress.seen.ids and not dry_run:
        note = (result.alarm or result.warning) if result else None
        outcome = outcome_of(importer.progress, problems, refusal, note)
        _tell_staff(cli, file, replace(outcome, is_feed=export.is_feed))
    if trouble := refusal or (result and result.alarm):
        raise CommandError(f"{file}: {trouble}")
    raise typer.Exit(_needs_mending(problems))


@command
@rare_garbage_collection()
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
    previewed, problems = Preview(cli.config, now_at, PreviewStore()), list[RowProblem]()
    export = _read(file, cli.config, now_at, None)
    importer = Importer(
        call=previewed.call, export=export, on_problem=problems.append, catch_up=catch_up
    )
    with progress_bars() as bars:
        planning = bars.add_task("Planning", total=len(export.rows))
        for progress in importer.import_rows():
            bars.update(planning, completed=progress.rows_done)
        ids = previewed.reminder_ids(until_at, series_until=now_at + _SERIES_PREVIEW_S)
        lines = list(previewed.lines(bars.track(ids, description="Writing messages")))
    if cli.json:
        cli.show_rows((line.as_json() for line in lines), dict)
    else:
        print_preview(cli.config, export, lines, importer.progress.counts, previewed.appointments())
    print_problems(file, problems, grouped=True)
    for key, fixes in text_warnings(cli.config, lines).items():
        print_error(f"warning: {key}: {'; '.join(fixes)}")
    raise typer.Exit(_needs_mending(problems))


@command
def practice(cli: Cli, file: FileArgument) -> None:
    """Print three made-up visits for tomorrow, modelled on an export, for the local cloud."""
    now = time.time()
    with opened(file) as source:
        visits = list(practice_visits(read_rows(source, cli.config, now), cli.config, now))
    if not visits:
        raise CommandError(f"{file}: no booked visit was read; `duebell preview` says why")
    for visit in visits:
        print(json.dumps(visit))


@command
def replan(cli: Cli) -> None:
    """Bring booked appointments into line with the deployed plans. Nothing is sent again."""
    counts = Counter[str]()
    with err.status("Replanning") as status:
        for page in pages(cli.call, lambda after: Replan(after=after)):
            counts.update(replanned=page.replanned, unchanged=page.unchanged)
            status.update(f"Replanning: {counts.total():,} appointments")
    cli.show(counts, ", ".join(f"{n:,} {name}" for name, n in counts.items()))


def _summary(counts: dict[str, int]) -> str:
    said = [
        f"{n:,} {name.removesuffix('s') if n == 1 else name}" for name, n in counts.items() if n
    ]
    return ", ".join(said) or "No records"


def _tell_staff(cli: Cli, file: str, outcome: ImportOutcome) -> None:
    try:
        cli.call(RecordImport(outcome=outcome))
    except CommandError as error:
        print_error(f"{file}: warning: it is imported, but the staff app will not list it: {error}")


def _read(file: str, config: Config, now: float, as_of: float | None) -> Export:
    with opened(file) as source, err.status("Reading"):
        return Export(read_rows(source, config, now), config, now, as_of)


def _needs_mending(problems: list[RowProblem]) -> bool:
    """A spreadsheet that has rounded one phone number has rounded them all."""
    return any(each.rejected or each.cause == ROUNDED for each in problems)


def _moment(option: str, text: str | None, config: Config) -> float | None:
    try:
        return None if text is None else TypeAdapter(Moment).validate_python(text, context=config)
    except ValidationError as error:
        raise typer.BadParameter(field_errors(error)[0].cause, param_hint=option) from None
