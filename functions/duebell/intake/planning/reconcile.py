"""Makes the reminders in the table agree with what their appointment or series has planned."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from duebell import table
from duebell.config.model import Config
from duebell.domain.copying import replace
from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.record import Record
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.source import Appointment, PlannedReminder, Series, Source
from duebell.intake.import_lock import lock_to_await
from duebell.intake.planning import planner
from duebell.intake.planning.listings import list_before_change, times_told, write_listings
from duebell.intake.planning.needs import is_needed
from duebell.intake.planning.planner import SERIES_AHEAD_S, new_reminder
from duebell.intake.planning.replanner import Replanner
from duebell.intake.writing import is_restated, restate_together, write_together
from duebell.ports import Conflict, Dependencies, update
from duebell.reporting.visits import count_visit
from duebell.table import keep_until
from duebell.waking import wake_scheduler


class Changed(NamedTuple):
    source: Source
    due_soon: set[str]  # the channels on which one of its reminders falls due soon


class Change(NamedTuple):
    source: Source
    transition: Callable[[Source], Source]
    replanner_for: Callable[[Source], Replanner]

    def applied_to(self, old: Source) -> Source:
        new = self.transition(old)
        return old if new is old else self.replanner_for(new).after_change(old, new)


def change_source(
    deps: Dependencies,
    source: Source,
    transition: Callable[[Source], Source],
    patients_zone: str = "",
) -> Changed:
    replanner = Replanner(deps.config, deps.runtime.now(), patients_zone)
    return _change_alone(deps, Change(source, transition, lambda _: replanner))


def change_sources(deps: Dependencies, changes: Sequence[Change]) -> list[Changed]:
    """As `change_source` for each. Those that need no further read share their writes."""
    now, results = deps.runtime.now(), dict[int, Changed]()
    restated: dict[int, Source] = {}
    writes: dict[int, list[Record]] = {}
    for n, change in enumerate(changes):
        old = change.source
        if (new := change.applied_to(old)) is old:
            results[n] = Changed(old, set())
        elif is_restated(new, old):
            restated[n] = new
        elif new.revision == old.revision:
            writes[n] = [new]
        elif _is_first_booking(new, now):
            steps = (_reminder_for(deps, new, each, now) for each in new.planned)
            reminders = [transitions.apply_timeouts(each, now, idempotent=False) for each in steps]
            writes[n] = [_finished(deps.config, new, now), *reminders]
    results |= {n: Changed(each, set()) for n, each in restate_together(deps, restated).items()}
    for n, written in write_together(deps, writes).items():
        due = (channels_due_soon(each, now) for each in writes[n] if isinstance(each, Reminder))
        results[n] = Changed(written, set().union(*due))
    rest = [n for n in range(len(changes)) if n not in results]
    alone = deps.runtime.gather(lambda n: _change_alone(deps, changes[n]), rest)
    results |= zip(rest, alone, strict=True)
    return [results[n] for n in range(len(changes))]


def _change_alone(deps: Dependencies, change: Change) -> Changed:
    """One conditional write changes it and says what it wants. Its reminders then follow."""

    def changed(old: Source) -> Source:
        new = change.applied_to(old)
        list_before_change(deps, old, new)
        return new

    after = update(deps.store, change.source, changed)
    is_replanned = after.revision != change.source.revision
    return Changed(after, reconcile(deps, after) if is_replanned else set())


def _is_first_booking(source: Source, now: float) -> bool:
    """Then `reconcile` would find nothing to withdraw, list or count."""
    is_new_visit = isinstance(source, Appointment) and not (source.etag or source.doubt)
    return is_new_visit and source.state == "booked" and source.start_at > now


def reconcile(deps: Dependencies, source: Source) -> set[str]:
    """Write and withdraw its reminders. Returns the channels on which one falls due soon."""
    store, now = deps.store, deps.runtime.now()
    earlier = source.earlier if isinstance(source, Appointment) else ()
    ids = (*earlier, *source.to_withdraw, *(each.id for each in source.planned))
    stored = store.get_many(Reminder, dict.fromkeys(ids))
    revision, due_soon = source.revision, set[str]()
    why = "moved" if source.state == "booked" else f"{source.KIND}-{source.state}"

    def withdraw(reminder: Reminder) -> Reminder:
        return transitions.withdraw(reminder, now, revision=revision, reason=why)

    for id in source.to_withdraw:
        if id in stored:
            stored[id] = update(store, stored[id], withdraw)
    for planned in source.planned:
        if planned.id in stored or is_needed(deps, source, planned, stored):
            stored[planned.id] = _write(deps, source, planned, stored.get(planned.id), now)
            due_soon |= channels_due_soon(stored[planned.id], now)
    if isinstance(source, Appointment):
        write_listings(deps, _pruned(source, stored), stored.values())
        count_visit(deps, source, stored.values(), now)

    def finish(current: Source) -> Source:
        if current.revision != revision:
            return current
        if not isinstance(current, Appointment):
            return _finished(deps.config, current, now)
        told_until = max(times_told(current, stored.values()), default=0)
        return _finished(deps.config, _pruned(current, stored), now, told_until)

    update(store, source, finish)
    return due_soon


def is_reconciled(visit: Appointment) -> bool:
    """Whether upkeep has nothing to do for a coming visit before it begins."""
    return visit.next_check_at == visit.start_at


def replan_visit(
    deps: Dependencies, visit: Appointment, replanner: Replanner, *, readdressed: bool = False
) -> set[str] | None:
    """Plan a coming visit again. Returns what `reconcile` does, or None if nothing changed."""
    after = update(deps.store, visit, lambda old: replanner.again(old, readdressed=readdressed))
    return None if after is visit else reconcile(deps, after)


def channels_due_soon(reminder: Reminder, now: float) -> set[str]:
    soon = reminder.state is State.SCHEDULED and reminder.due_at < now + LOOK_AHEAD_S
    return {reminder.channel} if soon else set()


def maintain_source(deps: Dependencies, source: Source) -> None:
    """Upkeep: finish what an import left, plan a series further, forget a past visit's data."""
    now = deps.runtime.now()
    if isinstance(source, Series) and source.state == "booked":
        source = update(
            deps.store,
            source,
            lambda s: planner.extended(s, now, now + SERIES_AHEAD_S) if s.state == "booked" else s,
        )
    wake_scheduler(deps, reconcile(deps, source))


def _pruned(visit: Appointment, stored: dict[str, Reminder]) -> Appointment:
    """Without the corrections that nobody needed, and the earlier reminders that never went."""
    return replace(
        visit,
        planned=tuple(x for x in visit.planned if not x.is_correction or x.id in stored),
        earlier=tuple(
            id for id in sorted(stored) if stored[id].notices and not visit.planned_as(id)
        ),
        to_recount=(),
    )


def _write(
    deps: Dependencies,
    source: Source,
    planned: PlannedReminder,
    stored: Reminder | None,
    now: float,
) -> Reminder:
    new = _reminder_for(deps, source, planned, now)
    if stored is None:
        try:
            return deps.store.put(transitions.apply_timeouts(new, now, idempotent=False))
        except Conflict as conflict:
            stored = conflict.current
    return update(deps.store, stored, lambda reminder: transitions.replan(reminder, now, new))


def _reminder_for(
    deps: Dependencies, source: Source, planned: PlannedReminder, now: float
) -> Reminder:
    config = deps.config
    quoted_at = source.start_at if isinstance(source, Appointment) else planned.send_at
    return replace(
        new_reminder(config, planned, source.recipient, source.recipient_key, now),
        source=table.primary_key(type(source), source.id),
        revision=source.revision,
        import_lock=lock_to_await(deps, source, planned, now),
        quoted_at=quoted_at,
        keep_until=keep_until(Reminder, config, max(quoted_at, planned.expires_at)),
    )


def _finished(config: Config, source: Source, now: float, told_until: float = 0) -> Source:
    """A visit is kept past `told_until`, since its patient may come at a time that it once had."""
    source = replace(source, to_withdraw=())
    last_at = max((each.expires_at for each in source.planned), default=0)
    if isinstance(source, Series) and source.state == "booked" and last_at > now:
        more = source.planned_until > now + SERIES_AHEAD_S / 2
        at = source.planned_until - SERIES_AHEAD_S / 2 if more else last_at
        return replace(source, next_check_at=at)
    is_visit = isinstance(source, Appointment)
    may_be_rebooked = is_visit and source.data != "{}"  # by a message that has no data
    if (source.status == "booked" or source.planned or may_be_rebooked) and source.start_at > now:
        return replace(source, next_check_at=source.start_at)
    purge_at = keep_until(type(source), config, max(now, source.matters_until, told_until, last_at))
    may_go_on = not source.start_at if is_visit else source.status == "booked" and source.override
    source = source if may_go_on else source.without_data()
    return replace(source, next_check_at=None, purge_at=purge_at)
