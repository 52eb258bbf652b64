"""The steps by which an importer finds out which visits a snapshot lacks, and stops them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from duebell import table
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.record import epoch
from duebell.domain.schedule import changes as schedule
from duebell.domain.schedule.exports import Coverage
from duebell.domain.schedule.source import Appointment, Source
from duebell.formats.records.fields import IsoTime, Reference
from duebell.intake.batch import Batch
from duebell.intake.dry_run import dry_run_of
from duebell.intake.operations import coming_keys
from duebell.intake.planning.reconcile import change_source
from duebell.operation import After, Operation
from duebell.ports import Dependencies, update
from duebell.queries import read_snapshots

_CALENDAR_PAGE = 10_000


@dataclass(frozen=True)
class Scope:
    coverages: list[Coverage]  # what the file speaks for
    previous: Coverage | None  # the same feed's latest snapshot


@dataclass(frozen=True)
class CalendarPage:
    appointments: list[tuple[str, str, float]]  # id, location and start
    after: str | None


@dataclass(frozen=True)
class Missing:
    ids: list[str]  # those that are stopped, or would be
    newer: int  # left alone, because newer news has them


class SnapshotScope(Operation[Scope], name="snapshot-scope", role="desk"):
    coverage: Coverage

    def run(self, deps: Dependencies) -> Scope:
        snapshots = read_snapshots(deps.store)
        scope = snapshots.scope_of(self.coverage, deps.config.zone, deps.runtime.now())
        same_feed = [old for old in snapshots.coverages if old.is_same_feed(self.coverage)]
        return Scope(scope, same_feed[-1] if same_feed else None)


class Calendar(Operation[CalendarPage], name="calendar", role="desk"):
    """The appointments that are still to come, within a span."""

    first: IsoTime
    last: IsoTime
    after: After = None

    def run(self, deps: Dependencies) -> CalendarPage:
        span = epoch(self.first), epoch(self.last)
        keys, after = coming_keys(deps, *span, self.after, _CALENDAR_PAGE)
        found = [(table.id_in(key), table.location_in(key), table.time_in(key)) for key in keys]
        return CalendarPage(found, after)


class MarkMissing(Operation[Missing], name="mark-missing", role="act"):
    ids: Annotated[list[Reference], Field(max_length=MAX_RECORDS)]
    scope: Annotated[list[Coverage], Field(min_length=1)]
    dry_run: bool = False

    def run(self, deps: Dependencies) -> Missing:
        deps, version = dry_run_of(deps) if self.dry_run else deps, self.scope[0].version
        batch = Batch(deps=deps, now=deps.runtime.now(), version=version)
        snapshots = read_snapshots(deps.store)

        def is_in_scope(visit: Source) -> bool:
            """The index may have been behind a move."""
            assert isinstance(visit, Appointment)
            covered = any(each.covers(visit.location, visit.start_at) for each in self.scope)
            is_from_feed = visit.feed and visit.feed.is_recent(batch.now)  # the file may be older
            return covered and visit.status == "booked" and not (visit.vanished_at or is_from_feed)

        def mark(visit: Source) -> Source:
            assert isinstance(visit, Appointment)
            has_newer = snapshots.newer_covers(version, visit.location, visit.start_at)
            if has_newer or batch.confirmed_later(visit.KIND, visit.id) or not is_in_scope(visit):
                return visit
            return schedule.mark_missing(visit, version)

        visits = list(filter(is_in_scope, deps.store.get_many(Appointment, self.ids).values()))
        after = deps.runtime.gather(lambda visit: change_source(deps, visit, mark).source, visits)
        ids = [visit.id for visit in after if visit.vanished_at and not visit.override]
        return Missing(ids, newer=sum(not visit.vanished_at for visit in after))


class RecordSnapshot(Operation[bool], name="record-snapshot", role="act"):
    """Returns false if the same feed has sent a newer one."""

    coverage: Coverage
    force: bool = False

    def run(self, deps: Dependencies) -> bool:
        zone, now = deps.config.zone, deps.runtime.now()
        after = update(
            deps.store,
            read_snapshots(deps.store),
            lambda known: known.with_snapshot(self.coverage, zone, now, force=self.force),
        )
        return any(each.version == self.coverage.version for each in after.coverages)
