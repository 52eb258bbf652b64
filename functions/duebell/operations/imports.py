"""The schedule's health, and files that a manager uploads.

An upload goes into the drop bucket, first to be tried and then to be imported. So it takes its turn
with the nightly export, and no page's time limit can cut it short.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from duebell import table
from duebell.config.model import seconds_in
from duebell.desk.visibility import has_every_site
from duebell.domain.schedule.feeds import API, EXPORT, FHIR, HL7, FeedState, export_of
from duebell.domain.schedule.imports import ImportOutcome, ImportReport
from duebell.intake.files.drop import APP_NO_CATCH_UP
from duebell.intake.health import feed_silence_s, store_report
from duebell.operation import BadRequest, Forbidden, NotFound, Operation, Refusal
from duebell.ports import APP_PREVIEWS, APP_UPLOADS, Dependencies, Inbox
from duebell.queries import read_newest

# Lambda takes 6 MB, and a file grows by a third on its way there.
MAX_UPLOAD_BYTES = 4_000_000
TOO_LARGE = (
    "the file is larger than 4 MB; save it as XLSX, which is smaller, or ask your engineer to put"
    " it in the drop bucket"
)

_PREVIEW_LASTS_S = 3600
_LATE_BY_DEFAULT = "7d"
_MAX_SHOWN = 15

FileId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


@dataclass(frozen=True)
class SourceLine:
    feed: str
    location: str  # of an export
    heard_at: float | None
    is_late: bool


@dataclass(frozen=True)
class HealthView:
    sources: list[SourceLine]
    has_every_site: bool  # A file can be about any site, so only then is the rest shown.
    files: list[ImportReport]
    feed_faults: list[ImportReport]


class ShowHealth(Operation[HealthView], name="schedule-health", role="desk", staff="manager"):
    def run(self, deps: Dependencies) -> HealthView:
        exports = map(export_of, deps.config.locations)
        states = deps.store.get_many(FeedState, [EXPORT, *exports, HL7, FHIR, API])
        heard = {id: each.heard_at for id, each in states.items() if not each.is_awaited}
        feeds, is_whole = list(_feed_lines(deps, heard)), has_every_site(deps)
        has_exports = deps.config.import_.expect_every or EXPORT in heard or not feeds
        sources = [*(_export_lines(deps, heard) if has_exports else ()), *feeds]
        files, faults = (_latest(deps, each) if is_whole else [] for each in ("files", "feeds"))
        return HealthView(sources, is_whole, files, faults)


class ShowImport(Operation[ImportReport], name="import-report", role="desk", staff="manager"):
    file: FileId

    def run(self, deps: Dependencies) -> ImportReport:
        _check_every_site(deps)
        if not (report := deps.store.get(ImportReport, self.file)):
            raise NotFound("there is no such file, or it is over 30 days old")
        return report


class UploadFile(Operation[str], name="upload", role="act", staff="manager"):
    """Has the file tried, which changes nothing. Returns the id of its report."""

    content: bytes

    def run(self, deps: Dependencies) -> str:
        inbox, id = _inbox(deps), deps.runtime.token()
        if not self.content:
            raise BadRequest("the file is empty, or none was chosen")
        if len(self.content) > MAX_UPLOAD_BYTES:
            raise BadRequest(TOO_LARGE)
        store_report(deps, replace(_report(deps, id), is_preview=True))
        inbox.put(f"{APP_PREVIEWS}{id}", self.content)
        return id

    def references_in(self, result: str) -> dict[str, str]:
        return {"file": result}


class ImportUpload(Operation[str], name="import-upload", role="act", staff="manager"):
    """Imports a file that has been previewed. Returns the id of its report. Safe to repeat."""

    file: FileId
    catch_up: bool = True

    def run(self, deps: Dependencies) -> str:
        inbox, preview = _inbox(deps), ShowImport(file=self.file).run(deps)
        id = f"{self.file}-import"
        if (earlier := deps.store.get(ImportReport, id)) and earlier.outcome:
            return id
        if not (preview.is_preview and preview.outcome):
            raise Refusal("this file has no preview yet")
        if deps.runtime.now() > preview.at + _PREVIEW_LASTS_S:
            raise Refusal(
                "nothing was imported, as the preview is an hour old; upload a fresh export"
            )
        store_report(deps, replace(_report(deps, id), preview_id=preview.id))
        folder = APP_UPLOADS if self.catch_up else APP_NO_CATCH_UP
        inbox.copy(f"{APP_PREVIEWS}{self.file}", f"{folder}{id}")
        return id


class RecordImport(Operation[str], name="record-import", role="act"):
    """The command line reads a file itself, and then tells the staff app what came of it."""

    outcome: ImportOutcome

    def run(self, deps: Dependencies) -> str:
        report = _report(deps, deps.runtime.token())
        store_report(deps, replace(report, way="command", outcome=self.outcome))
        return report.id


def _export_lines(deps: Dependencies, heard: Mapping[str, float]) -> Iterator[SourceLine]:
    """One for each of the viewer's sites, unless the exports name no site."""
    config, own = deps.config, deps.viewer.sites if deps.viewer else ()
    limit_s = seconds_in(config.import_.expect_every or _LATE_BY_DEFAULT)
    names_sites = any(export_of(key) in heard for key in config.locations)
    for site in (own or config.locations) if names_sites else [""]:
        at = heard.get(export_of(site) if site else EXPORT)
        yield SourceLine(EXPORT, site, at, bool(at and deps.runtime.now() - at > limit_s))


def _feed_lines(deps: Dependencies, heard: Mapping[str, float]) -> Iterator[SourceLine]:
    limit_s, hl7_at = deps.config.hl7.max_silence_s, heard.get(HL7)
    if limit_s or hl7_at:
        is_late = limit_s and hl7_at and feed_silence_s(deps, hl7_at) > limit_s
        yield SourceLine(HL7, "", hl7_at, bool(is_late))
    if deps.config.fhir.secret or FHIR in heard:
        yield SourceLine(FHIR, "", heard.get(FHIR), is_late=False)
    if API in heard:
        yield SourceLine(API, "", heard[API], is_late=False)


def _report(deps: Dependencies, id: str) -> ImportReport:
    by = deps.viewer.email if deps.viewer else ""
    return ImportReport(id=id, at=deps.runtime.now(), way="app", by=by)


def _latest(deps: Dependencies, of: str) -> list[ImportReport]:
    return read_newest(deps.store, ImportReport, table.IMPORTS.format(of), _MAX_SHOWN)


def _check_every_site(deps: Dependencies) -> None:
    if not has_every_site(deps):
        raise Forbidden("a file can be about any site, so this is for a manager of them all")


def _inbox(deps: Dependencies) -> Inbox:
    _check_every_site(deps)
    if not deps.inbox:
        raise Refusal("only the staff app takes uploads; use the drop bucket")
    return deps.inbox
