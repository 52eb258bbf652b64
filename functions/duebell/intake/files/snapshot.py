"""Stops the reminders of visits that a whole export no longer has, unless it may not be whole."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from duebell.domain.batching import batched
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.record import short_hash, utc
from duebell.domain.schedule.snapshots import Coverage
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
# Missing more than both of these raises an alarm, unless this feed usually does.
_USUAL_SHARE, _FEW = 0.05, 10
_TAIL_ROWS = 5  # So many last rows are never all deleted by chance.
_FORCE = "if it is whole, run `duebell import --snapshot --force` on it"
_NOT_WHOLE = "If your files hold only a part of the schedule, write snapshot = false under [import]"
_UNUSUAL = "which is unusually many. They get no reminders until an export has them again"
_OLDER = (
    "the file seems older than an earlier one, so the appointments that it lacks ({}) stay booked;"
    " if it is the newest, import it with --as-of"
)


class SnapshotRefused(Exception):
    """The rows were taken, and nothing was cancelled. The text says why."""


class SnapshotResult(NamedTuple):
    cancelled: int
    warning: str | None = None
    alarm: str | None = None


def apply_snapshot(
    importer: Importer, *, is_whole: Literal[True, "auto"] = True, force: bool = False
) -> SnapshotResult | None:
    """None if it is left to duebell to tell, and the file turns out to hold only changes."""
    call, seen = importer.call, importer.progress.seen
    if is_whole is True and (fault := _fault_in(importer)):
        raise SnapshotRefused(fault)
    if importer.export.is_feed or not seen.span:
        return SnapshotResult(0) if is_whole is True else None
    coverage = _coverage_of(importer, is_known_whole=is_whole is True or seen.repeated > 0)
    scope = call(SnapshotScope(coverage=coverage))
    present = {*seen.ids, *(id for row in importer.export.rows for id in row.maybe_ids)}
    expected = dict(_expected(call, scope.coverages))
    absent = [id for id in expected if id not in present]

    def mark(ids: list[str], *, dry_run: bool, only_list: bool = False) -> Iterator[Missing]:
        for part in batched(ids, MAX_RECORDS):
            yield call(
                MarkMissing(ids=part, scope=scope.coverages, only_list=only_list, dry_run=dry_run)
            )

    had = len(expected) - len(absent)
    if is_whole == "auto":  # New bookings are no sign that the file is whole.
        had = min(seen.repeated, scope.earlier_visits or seen.repeated)
    missing: list[str] = []
    for part in mark(absent, dry_run=True):
        missing += part.stopped + part.listed
        if is_whole == "auto" and len(missing) >= max(1, had):
            return None
    if is_whole == "auto" and (fault := _fault_in(importer)):
        if missing:
            raise SnapshotRefused(fault)
        return None
    total = had + len(missing)
    share = len(missing) / max(1, total)
    lacks = f"the file lacks {len(missing)} of the {total} appointments that it should cover"
    if share > _MAX_MISSING_SHARE and not force:
        cause = f"{lacks}, so none was cancelled; {_FORCE}"
        if len(missing) < had:  # Otherwise the file is too broken to go by at all.
            list(mark(missing, dry_run=importer.dry_run, only_list=True))
            cause = f"{lacks}. They stay booked, and are on the call list; {_FORCE}"
        if is_whole is True or len(missing) >= _FEW:
            raise SnapshotRefused(cause if is_whole is True else f"{cause}. {_NOT_WHOLE}")
        return SnapshotResult(0, cause)
    usual_share = max(_USUAL_SHARE, 1.5 * scope.previous.missing_share if scope.previous else 0)
    has_shrunk = not all(coverage.covers(*expected[id]) for id in missing)  # by a day or a site
    is_unusual = len(missing) >= _FEW and (share > usual_share or has_shrunk) and not force
    if not force and _has_lost_its_end(coverage, scope.previous, missing, is_unusual, present):
        raise SnapshotRefused(f"{lacks} and looks cut short, so none was cancelled; {_FORCE}")

    done = list(mark(absent, dry_run=importer.dry_run))
    if not importer.dry_run:
        call(RecordSnapshot(coverage=replace(coverage, missing_share=share), force=force))
    is_older = scope.previous and coverage.is_older_than(scope.previous)
    kept = sum(len(part.listed) + part.newer for part in done)
    return SnapshotResult(
        sum(len(part.stopped) for part in done),
        _OLDER.format(kept) if is_older and kept else None,
        f"{lacks}, {_UNUSUAL}" if is_unusual else None,
    )


def _fault_in(importer: Importer) -> str | None:
    rows, progress = importer.export.rows, importer.progress
    if importer.export.is_feed:
        return "HL7 messages are changes, not a snapshot, so nothing else was cancelled"
    if not rows:
        return "the file has no rows, so nothing was cancelled"
    ends_badly = progress.ends_in_a_bad_row and not importer.export.ends_line
    if ends_badly or any(row.cut_short for row in rows):
        return "the file is cut short, or one page of several, so nothing was cancelled"
    if (nameless := progress.seen.nameless - sum(bool(row.maybe_ids) for row in rows)) > 0:
        return f"{nameless} rows have no readable id, so no appointment was cancelled"
    return None


def _coverage_of(importer: Importer, *, is_known_whole: bool) -> Coverage:
    rows, seen = importer.export.rows, importer.progress.seen
    last_ids = islice(filter(None, map(appointment_of, reversed(rows))), 2 * _TAIL_ROWS)
    return Coverage(
        span=importer.export.dating.span,
        is_known_whole=is_known_whole,
        locations=tuple(seen.locations),
        first_at=int(seen.span[0]),
        last_at=seen.span[1],
        visits=len(seen.ids),
        tail=tuple(map(short_hash, last_ids)),
        ends_line=importer.export.ends_line,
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
