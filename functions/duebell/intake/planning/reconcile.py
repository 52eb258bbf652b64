"""Makes the reminders in the table agree with what their appointment or series has planned."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

from duebell import table
from duebell.config.model import Config
from duebell.content.variables import facts_of
from duebell.domain.limits import LOOK_AHEAD_S
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import Appointment, PlannedReminder, Series, Source
from duebell.intake.planning import planner
from duebell.intake.planning.listings import write_listings
from duebell.intake.planning.planner import SERIES_AHEAD_S, new_reminder
from duebell.intake.planning.replanner import Replanner
from duebell.ports import Conflict, Dependencies, update
from duebell.queries import read_recipient, unlisted_reminders
from duebell.reporting.visits import count_visit
from duebell.table import keep_until
from duebell.waking import wake_scheduler


class Changed(NamedTuple):
    source: Source
    due_soon: set[str]  # the channels on which one of its reminders falls due soon


def change_source(
    deps: Dependencies,
    source: Source,
    transition: Callable[[Source], Source],
    patients_zone: str = "",
    *,
    catch_up: bool = True,
) -> Changed:
    """One conditional write changes it and says what it wants. Its reminders then follow."""
    replanner = Replanner(deps.config, deps.runtime.now(), patients_zone, catch_up)

    def change(old: Source) -> Source:
        return old if (new := transition(old)) is old else replanner.after_change(old, new)

    after = update(deps.store, source, change)
    return Changed(after, reconcile(deps, after) if after.revision != source.revision else set())


def new_visit(config: Config, visit: Appointment, now: float) -> tuple[Appointment, list[Reminder]]:
    """What `reconcile` comes to for a coming visit that has nothing to withdraw, list or count."""
    steps = (_reminder_for(config, visit, each, now) for each in visit.planned)
    reminders = [transitions.apply_timeouts(each, now, idempotent=False) for each in steps]
    return cast(Appointment, _finished(config, visit, now)), reminders


def reconcile(deps: Dependencies, source: Source) -> set[str]:
    """Write and withdraw its reminders. Returns the channels on which one falls due soon."""
    store, now = deps.store, deps.runtime.now()
    earlier = source.earlier if isinstance(source, Appointment) else ()
    ids = (*earlier, *source.to_withdraw, *(each.id for each in source.planned))
    stored = store.get_many(Reminder, dict.fromkeys(ids))
    if isinstance(source, Appointment):
        stored = {each.id: each for each in unlisted_reminders(store, source)} | stored
    revision, due_soon = source.revision, set[str]()
    why = "moved" if source.state == "booked" else f"{source.KIND}-{source.state}"

    def withdraw(reminder: Reminder) -> Reminder:
        return transitions.withdraw(reminder, now, revision=revision, reason=why)

    for id in source.to_withdraw:
        if id in stored:
            stored[id] = update(store, stored[id], withdraw)
    for planned in source.planned:
        if planned.id in stored or _is_needed(deps, source, planned, stored):
            stored[planned.id] = _write(deps, source, planned, stored.get(planned.id), now)
            due_soon |= channels_due_soon(stored[planned.id], now)
    if isinstance(source, Appointment):
        write_listings(deps, _pruned(source, stored), stored.values())
        count_visit(deps, source, stored.values(), now)

    def finish(current: Source) -> Source:
        if current.revision != revision:
            return current
        pruned = _pruned(current, stored) if isinstance(current, Appointment) else current
        return _finished(deps.config, pruned, now)

    update(store, source, finish)
    return due_soon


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


def _is_needed(
    deps: Dependencies, source: Source, planned: PlannedReminder, stored: dict[str, Reminder]
) -> bool:
    if planned.purpose == "step" or not isinstance(source, Appointment):
        return True
    config, person = deps.config, read_recipient(deps.store, source.recipient_key)
    history = VisitHistory(source, person, stored.values(), config.sandboxed)
    # A call that is under way may yet come to nothing. The sender will know.
    is_in_doubt = any(each.state is State.SENDING for each in stored.values())
    facts = facts_of(config, planned.template)
    return is_in_doubt or history.is_owed(planned, facts, deps.runtime.now())


def _pruned(visit: Appointment, stored: dict[str, Reminder]) -> Appointment:
    """Without the corrections that nobody needed, and the earlier reminders that never went."""
    return replace(
        visit,
        planned=tuple(
            each for each in visit.planned if each.purpose == "step" or each.id in stored
        ),
        earlier=tuple(
            id for id in sorted(stored) if stored[id].notices and not visit.planned_as(id)
        ),
        knows_earlier=True,
        to_recount=(),
    )


def _write(
    deps: Dependencies,
    source: Source,
    planned: PlannedReminder,
    stored: Reminder | None,
    now: float,
) -> Reminder:
    new = _reminder_for(deps.config, source, planned, now)
    if stored is None:
        try:
            return deps.store.put(transitions.apply_timeouts(new, now, idempotent=False))
        except Conflict as conflict:
            stored = conflict.current
    return update(deps.store, stored, lambda reminder: transitions.replan(reminder, now, new))


def _reminder_for(config: Config, source: Source, planned: PlannedReminder, now: float) -> Reminder:
    is_visit = isinstance(source, Appointment)  # then what they were told matters until it begins
    return replace(
        new_reminder(config, planned, source.recipient, source.recipient_key, now),
        source=table.primary_key(type(source), source.id),
        revision=source.revision,
        quoted_at=source.start_at if is_visit else planned.send_at,
        keep_until=keep_until(
            Reminder, config, source.start_at if is_visit else planned.expires_at
        ),
    )


def _finished(config: Config, source: Source, now: float) -> Source:
    source = replace(source, to_withdraw=())
    last_at = max((each.expires_at for each in source.planned), default=0)
    if isinstance(source, Series) and source.state == "booked" and last_at > now:
        more = source.planned_until > now + SERIES_AHEAD_S / 2
        at = source.planned_until - SERIES_AHEAD_S / 2 if more else last_at
        return replace(source, next_check_at=at)
    if (source.status == "booked" or source.planned) and source.start_at > now:
        return replace(source, next_check_at=source.start_at)
    held_until = source.hold.matters_until if source.hold else 0
    purge_at = keep_until(type(source), config, max(now, source.start_at, held_until))
    may_resume = isinstance(source, Series) and source.status == "booked" and source.override
    data = source.data if may_resume else "{}"
    return replace(source, next_check_at=None, data=data, purge_at=purge_at)
