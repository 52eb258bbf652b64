"""Imports what is put in the drop bucket: one file at a time, in order, over many invocations.

A file without a report is unfinished, so an event that is lost, late or repeated does no harm.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec

from duebell.aws.bucket import PROGRESS, REPORTS, Bucket, Upload
from duebell.domain.record import Record, utc
from duebell.files import FileFault, read_rows
from duebell.files.limits import MOST_FILE_BYTES
from duebell.importer import Importer, Progress, RejectedRow, SnapshotRefused
from duebell.ports import Conflict, World
from duebell.services.operations.caller import caller

MOST_TRIES = 3
MOST_LISTED = 10_000  # rejections in a report; all are counted
WRAP_UP_S = 60  # for one more chunk, and for saving

_CLOCKS_DIFFER_S = 15


@dataclass(frozen=True, kw_only=True)
class DropState(Record):
    KIND = "drop"

    id: str = "state"
    last_good_at: float  # until there has been a good export, the first tick
    held_until: float = 0  # outlasts the invocation that is importing
    upload: str = ""
    tries: int = 0  # invocations in a row that began that upload, and did not end in good order


@dataclass
class Work:
    """What one invocation leaves for the next."""

    progress: Progress = field(default_factory=Progress)
    rejected: list[RejectedRow] = field(default_factory=list)

    def note(self, row: RejectedRow) -> None:
        if len(self.rejected) < MOST_LISTED:
            self.rejected.append(row)


@dataclass(frozen=True)
class Report:
    file: str
    as_of: str
    finished_at: str
    refusal: str | None  # of the file, from some row on, or of its snapshot
    counts: dict[str, int]
    rejected_rows: list[dict[str, object]]


@dataclass(frozen=True)
class Drop:
    world: World
    bucket: Bucket
    ends_at: float  # this invocation's time limit
    on_report: Callable[[Report], None]

    def export_age_s(self) -> float:
        return max(0, self.world.runtime.now() - self._state().last_good_at)

    def take_waiting(self) -> None:
        with suppress(Conflict):  # another invocation was quicker
            while self._has_time() and self._take_next():
                pass

    def _take_next(self) -> bool:
        # Read before listing: if another invocation finishes the file in between, our claim fails.
        state = self._state()
        if state.held_until > self.world.runtime.now() or not (waiting := self.bucket.waiting()):
            return False
        upload = waiting[0]
        tries = 1 + (state.tries if state.upload == upload.reference else 0)
        # A crash leaves this claim to run out, which spaces the tries.
        held_until = self.ends_at + _CLOCKS_DIFFER_S
        claim = replace(state, held_until=held_until, upload=upload.reference, tries=tries)
        state = self.world.store.put(claim)
        if self._carry_on(upload, tries):
            state = replace(state, last_good_at=max(state.last_good_at, upload.at))
        self.world.store.put(replace(state, held_until=0, tries=0))
        return True

    def _carry_on(self, upload: Upload, tries: int) -> bool:
        """Whether it has ended, as a good export."""
        saved = self.bucket.read(PROGRESS, upload)
        work = msgspec.json.decode(saved, type=Work) if saved else Work()
        try:
            if tries > MOST_TRIES:
                raise FileFault(f"crashed the import {MOST_TRIES} times; try `duebell import`")
            if not self._import(upload, work):
                self.bucket.write(PROGRESS, upload, msgspec.json.encode(work))
                return False
        except (FileFault, SnapshotRefused) as refusal:
            self._report(upload, work, str(refusal))
            return False
        self._report(upload, work, None)
        return work.progress.rows_done > work.progress.counts["rejected"]

    def _import(self, upload: Upload, work: Work) -> bool:
        """False if time ran out first."""
        if upload.size > MOST_FILE_BYTES:  # before it can fill the disk
            raise FileFault(f"is larger than {MOST_FILE_BYTES // 1_000_000} MB; split it")
        importer = Importer(
            call=caller(self.world, by=f"drop/{upload.reference}"),
            on_rejected=work.note,
            as_of=upload.at,
            progress=work.progress,
        )
        with self.bucket.opened(upload) as file:
            for _ in importer.take(read_rows(file, self.world.config)):
                if not self._has_time():
                    return False
        if self.world.config.import_.snapshot:
            work.progress.counts["cancelled"] = importer.cancel_vanished()
        return True

    def _report(self, upload: Upload, work: Work, refusal: str | None) -> None:
        now, counts = self.world.runtime.now(), work.progress.counts
        rows = [{"row": r.number, "column": r.column, "cause": r.cause} for r in work.rejected]
        report = Report(upload.key, utc(upload.at), utc(now), refusal, counts, rows)
        self.on_report(report)  # first: better an alarm twice than never
        self.bucket.write(REPORTS, upload, msgspec.json.format(msgspec.json.encode(report)))
        self.world.runtime.log(
            "file-done", report=upload.reference, refused=bool(refusal), **counts
        )

    def _state(self) -> DropState:
        store, first = self.world.store, DropState(last_good_at=self.world.runtime.now())
        try:
            return store.get(DropState, first.id) or store.put(first)
        except Conflict:
            return self._state()

    def _has_time(self) -> bool:
        return self.world.runtime.now() < self.ends_at - WRAP_UP_S
