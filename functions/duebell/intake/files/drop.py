"""Imports what is put in the drop bucket: one file at a time, in order, over many invocations.

A file without a report is unfinished, so an event that is lost, late or repeated does no harm.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec

from duebell.domain.bookkeeping import DropState
from duebell.domain.metrics import Metric
from duebell.domain.patients.addresses import ROUNDED
from duebell.domain.record import utc
from duebell.domain.schedule.feeds import HL7
from duebell.domain.schedule.imports import ImportReport
from duebell.formats.export import Export, appointment_of
from duebell.formats.read import read_rows
from duebell.formats.rows import FileError, check_size
from duebell.intake.files.importer import Importer, Progress, RowProblem, outcome_of
from duebell.intake.files.snapshot import SnapshotRefused, apply_snapshot
from duebell.intake.health import note_heard, report_feed_silence, store_report
from duebell.operation import Dispatch
from duebell.ports import (
    APP_PREVIEWS,
    APP_UPLOADS,
    INBOX,
    PROGRESS,
    REPORTS,
    Bucket,
    Conflict,
    Dependencies,
    Upload,
)

NO_CATCH_UP = f"{INBOX}no-catch-up/"  # for a site's first file
APP_NO_CATCH_UP = f"{APP_UPLOADS}no-catch-up/"
MAX_TRIES = 3
MAX_LISTED = 10_000  # A report lists this many rejections, but counts them all.
WRAP_UP_S = 60  # This leaves time for one more chunk, and for saving.

_CLOCKS_DIFFER_S = 15
_MAX_HEADER_CHARACTERS = 100


@dataclass
class SavedImport:
    """What one invocation leaves for the next."""

    # Uploads are dated to the second, so this keeps two of them in order. Progress that was saved
    # without it is begun again.
    began_at: float
    progress: Progress = field(default_factory=Progress)
    rejected: list[RowProblem] = field(default_factory=list)
    warnings: list[RowProblem] = field(default_factory=list)
    alarm: str | None = None
    note: str | None = None
    is_feed: bool = False
    columns: tuple[tuple[str, str], ...] = ()

    def add(self, problem: RowProblem) -> None:
        if len(listed := self.rejected if problem.rejected else self.warnings) < MAX_LISTED:
            listed.append(problem)


@dataclass(frozen=True)
class Report:
    file: str
    as_of: str
    finished_at: str
    refusal: str | None  # of the file, from some row on, or of its snapshot
    alarm: str | None  # its snapshot cancelled unusually many
    note: str | None  # why it left a few missing visits booked
    counts: dict[str, int]
    rejected_rows: list[dict[str, object]]
    warnings: list[dict[str, object]]


@dataclass(frozen=True)
class Drop:
    deps: Dependencies
    bucket: Bucket
    dispatch_as: Callable[[str], Dispatch]  # takes the caller's name, for the audit log
    ends_at: float  # this invocation's time limit

    def run(self) -> None:
        if self.deps.config.import_.expect_every:
            age_s = max(0, self.deps.runtime.now() - self._state().last_good_at)
            self.deps.runtime.emit(None, {Metric.EXPORT_AGE: age_s})
        report_feed_silence(self.deps)
        with suppress(Conflict):  # Another invocation was quicker.
            while self._has_time() and self._take_next():
                pass

    def _take_next(self) -> bool:
        # Read before listing: if another invocation finishes the file in between, our claim fails.
        state = self._state()
        if state.held_until > self.deps.runtime.now() or not (waiting := self.bucket.waiting()):
            return False
        upload = waiting[0]
        tries = 1 + (state.tries if state.upload == upload.reference else 0)
        # A crash leaves this claim to run out, which spaces the tries.
        held_until = self.ends_at + _CLOCKS_DIFFER_S
        claim = replace(state, held_until=held_until, upload=upload.reference, tries=tries)
        state = self.deps.store.put(claim)
        if self._continue(upload, tries):
            state = replace(state, last_good_at=max(state.last_good_at, upload.at))
        self.deps.store.put(replace(state, held_until=0, tries=0))
        return True

    def _continue(self, upload: Upload, tries: int) -> bool:
        """Returns whether it ended as a good export.

        An HL7 file does not count, because it would hide that the nightly export has stopped.
        """
        saved = self.bucket.read(PROGRESS, upload)
        work = SavedImport(self.deps.runtime.now())
        with suppress(msgspec.DecodeError):  # There is none, or another release left it.
            work = msgspec.json.decode(saved or b"", type=SavedImport)
        try:
            if tries > MAX_TRIES:
                raise FileError(f"crashed the import {MAX_TRIES} times; try `duebell import`")
            if not self._import(upload, work):
                self.bucket.write(PROGRESS, upload, msgspec.json.encode(work))
                return False
        except (FileError, SnapshotRefused) as refusal:
            self._report(upload, work, str(refusal))
            return False
        self._report(upload, work, None)
        is_export = not (work.is_feed or _is_preview(upload))
        return is_export and work.progress.rows_done > work.progress.counts["rejected"]

    def _import(self, upload: Upload, work: SavedImport) -> bool:
        """False if time ran out first."""
        check_size(upload.size)  # It is refused before it can fill the disk.
        config, ordered = self.deps.config, self._stored_report(_id_in_app(upload))
        if ordered and ordered.outcome:  # Import was pressed twice.
            return True
        arrived_at, began_at = upload.at, work.began_at
        if ordered and (preview := self._stored_report(ordered.preview_id)) and preview.outcome:
            arrived_at, began_at = preview.at, preview.outcome.began_at
        with self.bucket.opened(upload) as file:
            export = Export(read_rows(file, config, arrived_at), config, arrived_at, as_of=None)
        export.dating = export.dating.taken_at(began_at)
        work.is_feed = export.is_feed
        work.columns = tuple(
            (header[:_MAX_HEADER_CHARACTERS], name) for header, name in export.columns()
        )
        if export.is_feed and not _is_preview(upload) and any(map(appointment_of, export.rows)):
            note_heard(self.deps, HL7, upload.at)
        call = self.dispatch_as(f"drop/{upload.reference}")
        importer = Importer(
            call=call,
            export=export,
            on_problem=work.add,
            progress=work.progress,
            catch_up=not upload.key.startswith((NO_CATCH_UP, APP_NO_CATCH_UP)),
            dry_run=_is_preview(upload),
        )
        for _ in importer.import_rows():
            if not self._has_time():
                return False
        is_whole = not export.is_feed and config.import_.snapshot
        if is_whole and (result := apply_snapshot(importer, is_whole=is_whole)):
            work.progress.counts["cancelled"] = result.cancelled
            work.alarm, work.note = result.alarm, result.warning
        return True

    def _report(self, upload: Upload, work: SavedImport, refusal: str | None) -> None:
        now, counts = self.deps.runtime.now(), work.progress.counts
        report = Report(
            file=upload.key,
            as_of=utc(upload.at),
            finished_at=utc(now),
            refusal=refusal,
            alarm=work.alarm,
            note=work.note,
            counts=counts,
            rejected_rows=_listed(work.rejected),
            warnings=_listed(work.warnings),
        )
        damaged = sum(each.cause == ROUNDED for each in work.warnings)
        alarms = {
            Metric.REJECTED_ROWS: counts["rejected"] + damaged,
            Metric.REFUSED_FILES: int(bool(refusal or work.alarm)),
        }
        if not _is_preview(upload):
            self.deps.runtime.emit(None, alarms)  # This is first, so no crash can lose an alarm.
        self._tell_staff(upload, work, refusal)
        self.bucket.write(REPORTS, upload, msgspec.json.format(msgspec.json.encode(report)))
        self.deps.runtime.log("file-done", report=upload.reference, refused=bool(refusal), **counts)

    def _tell_staff(self, upload: Upload, work: SavedImport, refusal: str | None) -> None:
        problems, note = [*work.rejected, *work.warnings], work.alarm or work.note
        outcome = outcome_of(work.progress, problems, refusal, note)
        outcome = replace(
            outcome, began_at=work.began_at, is_feed=work.is_feed, columns=work.columns
        )
        report = ImportReport(id=upload.reference, at=upload.at, way="bucket")
        if id := _id_in_app(upload):
            report = ImportReport(id=id, at=upload.at, way="app", is_preview=_is_preview(upload))
        elif work.is_feed and not (refusal or work.rejected):
            return  # A feed may drop a file every minute.
        elif work.is_feed:
            report = replace(report, way=HL7)
        store_report(self.deps, replace(report, outcome=outcome))

    def _stored_report(self, id: str) -> ImportReport | None:
        return self.deps.store.get(ImportReport, id) if id else None

    def _state(self) -> DropState:
        store, first = self.deps.store, DropState(last_good_at=self.deps.runtime.now())
        try:
            return store.get(DropState, first.id) or store.put(first)
        except Conflict:
            return self._state()

    def _has_time(self) -> bool:
        return self.deps.runtime.now() < self.ends_at - WRAP_UP_S


def _id_in_app(upload: Upload) -> str:
    """The id of its report, if a manager uploaded it."""
    return upload.key.rpartition("/")[2] if upload.key.startswith(APP_UPLOADS) else ""


def _is_preview(upload: Upload) -> bool:
    return upload.key.startswith(APP_PREVIEWS)


def _listed(problems: list[RowProblem]) -> list[dict[str, object]]:
    return [
        {
            "row": each.row,
            "appointment": each.appointment,
            "column": each.column,
            "cause": each.cause,
        }
        for each in sorted(problems, key=lambda each: each.row)
    ]
