"""Operations on the clinic's schedule as a whole."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Literal

from pydantic import Field

from duebell import table
from duebell.domain.limits import MAX_RECORDS
from duebell.domain.metrics import Metric
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import END_OF_TIME, epoch
from duebell.domain.schedule.source import Appointment
from duebell.formats.dating import Dating
from duebell.formats.records.fields import IsoTime
from duebell.formats.records.notes import FileNotes
from duebell.intake.batch import Batch
from duebell.intake.dry_run import dry_run_of
from duebell.intake.import_lock import hold_import_lock, needs_import_lock
from duebell.intake.planning.reconcile import replan_visit
from duebell.intake.planning.replanner import Replanner
from duebell.intake.upserts import ImportResult, import_records
from duebell.operation import After, Operation, Refusal
from duebell.ports import Deleted, Dependencies
from duebell.queries import first_page, keys_by_time, read_records
from duebell.waking import wake_scheduler

Chunk = Literal["only", "more-follow", "last"]

_REPLAN_PAGE = 500
_TRIES = 4


@dataclass(frozen=True)
class ReplanPage:
    replanned: int
    unchanged: int
    after: str | None


class Import(Operation[ImportResult], name="import", role="act"):
    records: Annotated[list[object], Field(max_length=MAX_RECORDS)]
    as_of: IsoTime | None = None
    catch_up: bool = True
    dry_run: bool = False
    file: FileNotes | None = None
    direct: bool = False  # a PUT or a PATCH: any bad field refuses it, and it undoes a DELETE
    chunk: Chunk = "only"  # This says which of a file's chunks the records are.

    def run(self, deps: Dependencies) -> ImportResult:
        for _ in range(_TRIES - 1):
            with suppress(Deleted):  # by an erasure, which the next try sees
                return self._import(deps)
        return self._import(deps)

    def _import(self, deps: Dependencies) -> ImportResult:
        now, as_of = deps.runtime.now(), epoch(self.as_of) if self.as_of else None
        batch = Batch(
            deps=dry_run_of(deps) if self.dry_run else deps,
            now=now,
            dating=self.file.dating if self.file else Dating.of_call(now, as_of),
            catch_up=self.catch_up,
            direct=self.direct,
        )
        if batch.dating.span.latest > now + 3600:
            raise Refusal("as_of: is in the future, so every later import would count as older")
        result = self._store(batch)
        for channel, count in batch.expired.items() if not self.dry_run else ():
            deps.runtime.emit(channel, {Metric.EXPIRED: count})
        return result

    def _store(self, batch: Batch) -> ImportResult:
        deps, more_follows = batch.deps, self.chunk == "more-follow"
        is_one_record = self.chunk == "only" and len(self.records) <= 1
        if is_one_record or not needs_import_lock(deps.config):
            return import_records(batch, self.records, self.file)
        with hold_import_lock(deps, batch.dating, more_follows=more_follows) as locked:
            batch.deps = locked
            result = import_records(batch, self.records, self.file)
        # Earlier chunks may have left reminders waiting on any channel.
        wake_scheduler(deps, deps.config.channels if self.chunk == "last" else batch.due_soon)
        return result


class Replan(Operation[ReplanPage], name="replan", role="act"):
    """Brings booked appointments into line with the plans as they are now deployed."""

    after: After = None

    def run(self, deps: Dependencies) -> ReplanPage:
        keys, after = coming_keys(deps, 0, END_OF_TIME, self.after, _REPLAN_PAGE)
        visits = list(read_records(deps.store, Appointment, keys))
        people = deps.store.get_many(Recipient, (visit.recipient_key for visit in visits))

        def plan_again(visit: Appointment) -> set[str] | None:
            person = people.get(visit.recipient_key)
            zone = person.timezone if person else ""
            return replan_visit(deps, visit, Replanner(deps.config, deps.runtime.now(), zone))

        changed = [due for due in deps.runtime.gather(plan_again, visits) if due is not None]
        wake_scheduler(deps, chain(*changed))
        return ReplanPage(len(changed), len(visits) - len(changed), after)


def coming_keys(
    deps: Dependencies, first_at: float, last_at: float, after: str | None, size: int
) -> tuple[list[str], str | None]:
    first_at = max(first_at, deps.runtime.now())
    keys = keys_by_time(deps.store, "calendar", table.CALENDAR, first_at, last_at, after)
    return first_page(keys, size)
