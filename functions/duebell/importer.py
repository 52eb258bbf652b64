"""Takes a file's rows in, a chunk at a time. The command line and the drop bucket both use it."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

from duebell.files import Row
from duebell.services.indexes import batched
from duebell.services.operations.schedule import MOST_RECORDS

COUNTS = ("created", "updated", "unchanged", "stale", "rejected")
_MOST_CHUNK_BYTES = 4_000_000  # Lambda takes 6 MB
_MOST_VANISHED = 0.1
_CONTACT = ("phone", "email", "push_token", "language")


class Call(Protocol):
    def __call__(self, operation: str, **fields: object) -> Any:
        """Run an operation and return its result. A refusal is raised."""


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

    def take(self, rows: Iterable[Row]) -> Iterator[Progress]:
        """Yields after each chunk. Rows that `progress` has behind it are skipped."""
        behind = self.progress.rows_done
        for chunk in _chunks(row for n, row in enumerate(_blanks_overruled(rows)) if n >= behind):
            self._take_chunk(chunk)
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
        if len(vanished) > _MOST_VANISHED * len(known) and not force:
            raise SnapshotRefused(
                f"the file lacks {len(vanished)} of the {len(known)} appointments in its span, so"
                " none was cancelled; if it is whole, import it again with --snapshot --force"
            )
        records = (
            {"kind": "appointment", "id": id, "status": "cancelled", "vanished": True}
            for id in vanished
        )
        return sum(self._import(chunk)["updated"] for chunk in batched(records, MOST_RECORDS))

    def _take_chunk(self, chunk: list[Row]) -> None:
        # A row with a faulty cell goes in marked as such: it may still cancel or hold a visit.
        sent = [row for row in chunk if not row.fault or isinstance(row.record, dict)]
        taken = self._import([_marked(row) for row in sent])
        rejected = [
            RejectedRow(row.number, row.columns.get(row.field, row.field), row.fault)
            for row in chunk
            if row.fault and not isinstance(row.record, dict)
        ]
        seen = self.progress
        seen.counts["rejected"] += len(rejected)
        seen.nameless_rows += len(rejected) + taken["seen"]["nameless"]
        for rejection in taken["rejections"]:
            row, name = sent[rejection["index"]], rejection["field"]
            name, cause = (row.field, row.fault) if row.fault else (name, rejection["cause"])
            rejected.append(RejectedRow(row.number, row.columns.get(name, name), cause))
        for row_and_cause in sorted(set(rejected)):
            self.on_rejected(row_and_cause)

        for name in COUNTS:
            seen.counts[name] += taken[name]
        seen.rows_done += len(chunk)
        seen.ids.update(taken["seen"]["ids"])
        seen.locations.update(taken["seen"]["locations"])
        if starts := [*filter(None, (seen.first_start, seen.last_start)), *taken["seen"]["span"]]:
            seen.first_start, seen.last_start = min(starts), max(starts)

    def _import(self, records: list[Any]) -> Any:
        as_of = datetime.fromtimestamp(self.as_of, UTC).isoformat()
        options = {"as_of": as_of, "catch_up": self.catch_up, "dry_run": self.dry_run}
        return self.call("import", records=records, **options)

    def _calendar(self) -> Iterator[tuple[str, str]]:
        span, after = {"first": self.progress.first_start, "last": self.progress.last_start}, None
        while self.progress.first_start:
            page = self.call("calendar", after=after, **span)
            yield from page["appointments"]
            if not (after := page["after"]):
                return


def _blanks_overruled(rows: Iterable[Row]) -> Iterator[Row]:
    """A patient's number on one row is not undone by a blank on their next appointment's."""
    given: set[tuple[str, str]] = set()
    for row in rows:
        record = row.record
        if isinstance(record, dict) and record.get("kind") == "appointment":
            who = str(record.get("recipient"))
            given |= {(who, name) for name in _CONTACT if record.get(name)}
            kept = {key: value for key, value in record.items() if value or (who, key) not in given}
            row = replace(row, record=kept)
        yield row


def _marked(row: Row) -> object:
    """No record has this key, so the deployment is sure to reject the row."""
    return (
        row.record | {"unreadable": row.field}
        if row.fault and isinstance(row.record, dict)
        else row.record
    )


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size = 0
    for row in rows:
        chunk.append(row)
        size += len(json.dumps(row.record))
        if len(chunk) == MOST_RECORDS or size > _MOST_CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
