"""Stops the reminders of visits that a whole export no longer has, unless it may not be whole."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from duebell.domain.batching import batched
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.record import utc
from duebell.domain.schedule.exports import Coverage, short_hash
from duebell.formats.export import appointment_of
from duebell.intake.files.importer import Importer
from duebell.intake.files.snapshot_operations import (
    Calendar,
    MarkMissing,
    Missing,
    RecordSnapshot,
    SnapshotScope,
)
from duebell.operation import Dispatch, pages

_MAX_MISSING_SHARE = 0.1
_USUAL_SHARE, _FEW = 0.05, 10  # more than both raises an alarm, unless this feed is always so
_TAIL_ROWS = 5  # so many last rows are never all deleted by chance
_FORCE = "if it is whole, import it again with --snapshot --force"


class SnapshotRefused(Exception):
    """The rows were taken, and nothing was cancelled. The text says why."""


class SnapshotResult(NamedTuple):
    cancelled: int
    newer: int = 0  # missing from the file, but left alone: newer news has them
    alarm: str | None = None

    @property
    def warning(self) -> str | None:
        if not self.newer:
            return None
        return (
            f"the file seems older than an earlier one, so the {self.newer} appointments that it"
            " lacks stay booked; if it is the newest, import it with --snapshot --as-of"
        )


def apply_snapshot(importer: Importer, *, force: bool = False) -> SnapshotResult:
    call, seen = importer.call, importer.progress.seen
    _refuse_if_broken(importer)
    if not seen.span:
        return SnapshotResult(0)
    coverage = _coverage_of(importer)
    scope = call(SnapshotScope(coverage=coverage))
    present, expected = set(seen.ids), dict(_expected(call, scope.coverages))
    absent = [id for id in expected if id not in present]

    def mark(dry_run: bool) -> list[Missing]:
        parts = batched(absent, MAX_RECORDS)
        return [call(MarkMissing(ids=ids, scope=scope.coverages, dry_run=dry_run)) for ids in parts]

    trial = mark(dry_run=True)
    missing = [id for part in trial for id in part.ids]
    total = len(expected) - len(absent) + len(missing)
    share, usual_share = len(missing) / max(1, total), _USUAL_SHARE
    if scope.previous:
        usual_share = max(usual_share, 1.5 * scope.previous.missing_share)
    has_shrunk = not all(coverage.covers(*expected[id]) for id in missing)  # by a day or a site
    is_unusual = len(missing) >= _FEW and (share > usual_share or has_shrunk) and not force
    lacks = f"the file lacks {len(missing)} of the {total} appointments that it should cover"
    if share > _MAX_MISSING_SHARE and not force:
        raise SnapshotRefused(f"{lacks}, so none was cancelled; {_FORCE}")
    if not force and _has_lost_its_end(coverage, scope.previous, missing, is_unusual, present):
        raise SnapshotRefused(f"{lacks} and looks cut short, so none was cancelled; {_FORCE}")
    done = trial
    if not importer.dry_run:
        done = mark(dry_run=False)
        call(RecordSnapshot(coverage=replace(coverage, missing_share=share), force=force))
    alarm = (
        f"{lacks}, which is unusually many. They get no reminders until an export has them again"
    )
    cancelled, newer = sum(len(part.ids) for part in done), sum(part.newer for part in done)
    return SnapshotResult(cancelled, newer, alarm if is_unusual else None)


def _refuse_if_broken(importer: Importer) -> None:
    rows, progress = importer.export.rows, importer.progress
    if importer.export.is_feed:
        raise SnapshotRefused(
            "HL7 messages are changes, not a snapshot, so nothing else was cancelled"
        )
    if not rows:
        raise SnapshotRefused("the file has no rows, so nothing was cancelled")
    if any(row.cut_short for row in rows) or (
        progress.ends_in_a_bad_row and not rows[-1].ends_line
    ):
        raise SnapshotRefused(
            "the file is cut short, or one page of several, so nothing was cancelled"
        )
    if nameless := progress.seen.nameless:
        raise SnapshotRefused(
            f"{nameless} rows have no readable id, so no appointment was cancelled"
        )


def _coverage_of(importer: Importer) -> Coverage:
    rows, seen = importer.export.rows, importer.progress.seen
    last_ids = islice(filter(None, map(appointment_of, reversed(rows))), 2 * _TAIL_ROWS)
    return Coverage(
        version=importer.export.version,
        locations=tuple(seen.locations),
        first_at=int(seen.span[0]),
        last_at=seen.span[1],
        tail=tuple(map(short_hash, last_ids)),
        ends_line=rows[-1].ends_line,
    )


def _expected(call: Dispatch, scope: list[Coverage]) -> Iterator[tuple[str, tuple[str, float]]]:
    first, last = utc(min(c.first_at for c in scope)), utc(max(c.last_at for c in scope))
    for page in pages(call, lambda after: Calendar(first=first, last=last, after=after)):
        for id, location, start_at in page.appointments:
            if any(coverage.covers(location, start_at) for coverage in scope):
                yield id, (location, start_at)


def _has_lost_its_end(
    new: Coverage,
    previous: Coverage | None,
    missing: list[str],
    is_unusual: bool,
    present: set[str],
) -> bool:
    """A cut can fall between two rows, where no reader can see it."""
    tail = previous.tail if previous else ()
    there, gone = set(map(short_hash, present)), set(map(short_hash, missing))
    lost = sum(each in gone for each in takewhile(lambda each: each not in there, tail))
    ends_oddly = not new.ends_line and (previous.ends_line if previous else is_unusual)
    return lost >= _TAIL_ROWS or (ends_oddly and bool(lost or is_unusual))
