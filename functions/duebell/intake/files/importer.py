"""Sends a file's rows in, a chunk at a time. The command line and the drop bucket both use it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from duebell.domain.schedule.imports import Fault, ImportOutcome
from duebell.formats.export import Export, appointment_of
from duebell.formats.records.notes import Rejection
from duebell.formats.rows import Row
from duebell.intake.operations import Chunk, Import
from duebell.intake.upserts import Seen
from duebell.operation import Dispatch

COUNTS = ("created", "updated", "unchanged", "stale", "expired", "rejected")
# An outcome has to fit in an item.
_MAX_FAULTS, _MAX_ROWS, _MAX_SITES, _MAX_CHARACTERS = 25, 50, 200, 500


@dataclass(frozen=True)
class RowProblem:
    row: int
    column: str
    cause: str
    appointment: str = ""
    rejected: bool = True  # else a warning: the rest of the row was taken


@dataclass(kw_only=True)
class Progress:
    """All that an import has to remember, so that it can be saved and carried on."""

    rows_done: int = 0
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys((*COUNTS, "warnings"), 0))
    seen: Seen = field(default_factory=Seen)  # for a snapshot
    ends_in_a_bad_row: bool = False


@dataclass(frozen=True, kw_only=True)
class Importer:
    call: Dispatch
    export: Export
    on_problem: Callable[[RowProblem], None]
    catch_up: bool = True
    dry_run: bool = False
    progress: Progress = field(default_factory=Progress)

    def import_rows(self) -> Iterator[Progress]:
        """Yields after each chunk. Rows that `progress` has behind it are skipped."""
        progress, behind = self.progress, self.progress.rows_done
        if self.export.skipped:
            progress.counts["skipped"] = self.export.skipped
        for rows, notes in self.export.chunks():
            if rows and (behind := behind - len(rows)) >= 0:
                continue
            # A row with a faulty cell is sent too: it may still cancel or hold a visit.
            records = [row.record for row in rows]
            request = Import(
                records=records,
                file=notes,
                catch_up=self.catch_up,
                dry_run=self.dry_run,
                chunk=self._which_chunk(rows),
            )
            result = self.call(request)
            self._report(rows, result.rejections, rejected=True)
            self._report(rows, result.warnings, rejected=False)
            for name in COUNTS:
                progress.counts[name] += getattr(result, name)
            progress.counts["warnings"] += len(result.warnings)
            progress.rows_done += len(rows)
            progress.seen.add(result.seen)
            yield progress

    def _which_chunk(self, rows: list[Row]) -> Chunk:
        if self.progress.rows_done + len(rows) < len(self.export.rows):
            return "more-follow"
        return "last" if self.progress.rows_done else "only"

    def _report(self, rows: list[Row], found: list[Rejection], *, rejected: bool) -> None:
        for each in found:
            row = rows[each.index]
            column = row.columns.get(each.field, each.field)
            self.on_problem(
                RowProblem(row.number, column, each.cause, appointment_of(row), rejected)
            )
            self.progress.ends_in_a_bad_row |= row is self.export.rows[-1]


def outcome_of(
    progress: Progress, problems: Iterable[RowProblem], refusal: str | None, note: str | None
) -> ImportOutcome:
    """For the staff app."""
    return ImportOutcome(
        counts={name: count for name, count in progress.counts.items() if count},
        faults=faults_in(problems),
        refusal=refusal or "",
        note=note or "",
        sites=tuple(progress.seen.locations[:_MAX_SITES]),
        span=tuple(progress.seen.span),
    )


def faults_in(problems: Iterable[RowProblem]) -> tuple[Fault, ...]:
    """Rejections come first."""
    rows: dict[tuple[bool, str, str], list[tuple[int, str]]] = defaultdict(list)
    for each in sorted(problems, key=lambda each: (not each.rejected, each.row)):
        column, cause = each.column[:_MAX_CHARACTERS], each.cause[:_MAX_CHARACTERS]
        rows[each.rejected, column, cause].append((each.row, each.appointment))
    faults = (Fault(*key, len(own), tuple(own[:_MAX_ROWS])) for key, own in rows.items())
    return tuple(islice(faults, _MAX_FAULTS))
