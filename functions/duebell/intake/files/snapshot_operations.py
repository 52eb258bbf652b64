"""The steps by which an importer finds out which visits a snapshot lacks, and stops them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from duebell import table
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.record import epoch
from duebell.domain.schedule.snapshots import Coverage
from duebell.domain.schedule.source import Appointment, Doubt, Source
from duebell.formats.dating import Dating, Spans
from duebell.formats.records.fields import IsoTime, Reference
from duebell.intake.batch import Batch
from duebell.intake.dry_run import dry_run_of
from duebell.intake.operations import coming_keys
from duebell.intake.planning.reconcile import Change, change_sources
from duebell.intake.schedule.merging import Merger, absence, possible_absence
from duebell.operation import After, Operation
from duebell.ports import Dependencies, update
from duebell.queries import read_snapshots

_CALENDAR_PAGE = 10_000


@dataclass(frozen=True)
class Scope:
    coverages: list[Coverage]  # what the file speaks for
    previous: Coverage | None  # the same feed's latest snapshot
    earlier_visits: int  # how many its earlier snapshots had; 0 if that is not known


@dataclass(frozen=True)
class CalendarPage:
    appointments: list[tuple[str, str, float]]  # id, location and start
    after: str | None


@dataclass(frozen=True)
class Missing:
    stopped: list[str]  # ids
    listed: list[str]  # they stay booked, since a source that may be newer has them
    newer: int  # left alone, since a source that is certainly newer has them


class SnapshotScope(Operation[Scope], name="snapshot-scope", role="desk"):
    coverage: Coverage

    def run(self, deps: Dependencies) -> Scope:
        snapshots = read_snapshots(deps.store)
        scope = snapshots.scope_of(self.coverage, deps.config.zone, deps.runtime.now())
        same_feed = [old for old in snapshots.coverages if old.is_same_feed(self.coverage)]
        earlier_visits = sum(each.visits for each in same_feed)
        return Scope(scope, same_feed[-1] if same_feed else None, earlier_visits)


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
    """States that these visits were absent from the file that `scope` comes from."""

    ids: Annotated[list[Reference], Field(max_length=MAX_RECORDS)]
    scope: Annotated[list[Coverage], Field(min_length=1)]
    only_list: bool = False  # the file may not be whole, so it stops no reminder
    dry_run: bool = False

    def run(self, deps: Dependencies) -> Missing:
        deps, span = dry_run_of(deps) if self.dry_run else deps, self.scope[0].span
        batch = Batch(deps=deps, now=deps.runtime.now(), dating=Dating(span))
        merger = Merger(batch)

        def mark(visit: Source) -> Source:
            if not (isinstance(visit, Appointment) and self._is_expected(visit)):
                return visit
            lacked = possible_absence(visit, self.scope) if self.only_list else absence(visit, span)
            return merger.merged(visit, [lacked], Spans(span, span))

        visits = list(
            filter(self._is_expected, deps.store.get_many(Appointment, self.ids).values())
        )
        batch.load_charts(keys=(visit.recipient_key for visit in visits))
        changes = [Change(visit, mark, batch.replanner_for) for visit in visits]
        marked = (each.source for each in change_sources(deps, changes))
        were_on = [each for each in marked if each.status == "booked" and not each.override]
        stopped = [each.id for each in were_on if each.has_left_export]
        listed = [each.id for each in were_on if each.doubt == Doubt("sources-disagree")]
        return Missing(stopped, listed, len(were_on) - len(stopped) - len(listed))

    def _is_expected(self, visit: Appointment) -> bool:
        """The index may have been behind a move."""
        is_covered = any(each.covers(visit.location, visit.start_at) for each in self.scope)
        return is_covered and not visit.has_left_export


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
        return any(each.span == self.coverage.span for each in after.coverages)
