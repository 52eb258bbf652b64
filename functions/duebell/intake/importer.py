"""Takes a file's rows in, a chunk at a time. The command line and the drop bucket both use it."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from duebell.domain.limits import MAX_RECORDS
from duebell.intake.formats.rows import Row
from duebell.intake.records import CONTACT
from duebell.intake.upserts import Rejection
from duebell.operations.base import Call, pages
from duebell.operations.schedule import Calendar, Import
from duebell.queries import batched

COUNTS = ("created", "updated", "unchanged", "stale", "rejected")
_MAX_CHUNK_BYTES = 4_000_000  # Lambda takes 6 MB
_MAX_VANISHED = 0.1


class RejectedRow(NamedTuple):
    number: int
    column: str
    cause: str


class SnapshotRefused(Exception):
    """The rows were taken, and nothing was cancelled. The text says why."""


@dataclass
class Progress:
    """All that an import has to remember, so that it can be saved and carried on."""

    rows_done: int = 0
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    # What the file says about the schedule, for a snapshot.
    ids: set[str] = field(default_factory=set)
    locations: set[str] = field(default_factory=set)
    first_start: str | None = None
    last_start: str | None = None
    nameless_rows: int = 0


@dataclass(frozen=True, kw_only=True)
class Importer:
    call: Call
    on_rejected: Callable[[RejectedRow], None]
    as_of: float  # one time for the whole file, and for what its snapshot cancels
    catch_up: bool = True
    dry_run: bool = False
    progress: Progress = field(default_factory=Progress)

    def import_rows(self, rows: Iterable[Row]) -> Iterator[Progress]:
        """Yields after each chunk. Rows that `progress` has behind it are skipped."""
        behind = self.progress.rows_done
        for chunk in _chunks(row for n, row in enumerate(_blanks_overruled(rows)) if n >= behind):
            self._import_chunk(chunk)
            yield self.progress

    def cancel_vanished(self, *, force: bool = False) -> int:
        """Cancel the appointments, within the file's span and locations, that it does not have."""
        seen = self.progress
        if seen.nameless_rows:
            raise SnapshotRefused(
                f"{seen.nameless_rows} rows have no readable id, so no appointment was cancelled"
            )
        known = [id for id, location in self._calendar() if location in seen.locations]
        vanished = [id for id in known if id not in seen.ids]
        if len(vanished) > _MAX_VANISHED * len(known) and not force:
            raise SnapshotRefused(
                f"the file lacks {len(vanished)} of the {len(known)} appointments in its span, so"
                " none was cancelled; if it is whole, import it again with --snapshot --force"
            )
        records = (
            {"kind": "appointment", "id": id, "status": "cancelled", "vanished": True}
            for id in vanished
        )
        return sum(
            self.call(self._request(chunk, [])).updated for chunk in batched(records, MAX_RECORDS)
        )

    def _import_chunk(self, chunk: list[Row]) -> None:
        # A row with a faulty cell is sent too: it may still cancel or hold a visit.
        faults = [Rejection(n, row.field, row.fault) for n, row in enumerate(chunk) if row.fault]
        result, seen = self.call(self._request([r.record for r in chunk], faults)), self.progress
        for each in result.rejections:
            row = chunk[each.index]
            column = row.columns.get(each.field, each.field)
            self.on_rejected(RejectedRow(row.number, column, each.cause))
        for name in COUNTS:
            seen.counts[name] += getattr(result, name)
        seen.rows_done += len(chunk)
        seen.nameless_rows += result.seen.nameless
        seen.ids.update(result.seen.ids)
        seen.locations.update(result.seen.locations)
        if starts := [*filter(None, (seen.first_start, seen.last_start)), *result.seen.span]:
            seen.first_start, seen.last_start = min(starts), max(starts)

    def _request(self, records: list[Any], unreadable: list[Rejection]) -> Import:
        return Import(
            records=records,
            unreadable=unreadable,
            as_of=datetime.fromtimestamp(self.as_of, UTC).isoformat(),
            catch_up=self.catch_up,
            dry_run=self.dry_run,
        )

    def _calendar(self) -> Iterator[tuple[str, str]]:
        if (first := self.progress.first_start) and (last := self.progress.last_start):
            for page in pages(self.call, lambda key: Calendar(first=first, last=last, after=key)):
                yield from page.appointments


def _blanks_overruled(rows: Iterable[Row]) -> Iterator[Row]:
    """A patient's number on one row is not undone by a blank on their next appointment's."""
    given: set[tuple[str, str]] = set()
    for row in rows:
        record = row.record
        if isinstance(record, dict) and record.get("kind") == "appointment":
            who = str(record.get("recipient"))
            given |= {(who, name) for name in CONTACT if record.get(name)}
            kept = {key: value for key, value in record.items() if value or (who, key) not in given}
            row = replace(row, record=kept)
        yield row


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size = 0
    for row in rows:
        chunk.append(row)
        size += len(json.dumps(row.record))
        if len(chunk) == MAX_RECORDS or size > _MAX_CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
