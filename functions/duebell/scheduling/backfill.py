"""Gives the items of an earlier release the index keys and totals that they lack, once.

It changes no fact and every write is conditional, so a page may be done twice, by two at once.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from duebell import table
from duebell.domain.bookkeeping import Backfill
from duebell.domain.counts import Count
from duebell.domain.patients.name_keys import name_key_of
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S, Record
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment
from duebell.intake.planning.listings import write_listings
from duebell.ports import Conflict, Deleted, Dependencies, update
from duebell.privacy.name_search import file_other_surnames
from duebell.reporting.totals import note_changed

_PAGE = 500
_DEPLOY_S = 900  # For this long, a function of the earlier release may still be writing.


class _Pass(NamedTuple):
    kind: type[Record]
    mend: Callable[[Dependencies, Any], None]
    wait_s: int  # from the start of the backfill


def run_backfill(deps: Dependencies, stop_at: float) -> None:
    store, now = deps.store, deps.runtime.now
    with suppress(Conflict):  # Another invocation is further on.
        state = store.get(Backfill, Backfill.id, consistent=False) or store.put(_first(deps))
        while not state.is_done and state.began_at + _PASSES[state.done].wait_s <= now() < stop_at:
            state = store.put(_after_a_page(deps, state))
            if state.is_done:
                deps.runtime.log("backfill-done")


def _first(deps: Dependencies) -> Backfill:
    """A new stack has nothing to mend."""
    kinds = dict.fromkeys(each.kind for each in _PASSES)
    is_new = all(deps.store.scan(kind, None, _PAGE) == ([], None) for kind in kinds)
    return Backfill(began_at=deps.runtime.now(), is_done=is_new)


def _after_a_page(deps: Dependencies, state: Backfill) -> Backfill:
    kind, mend, _ = _PASSES[state.done]
    records, after = deps.store.scan(kind, state.after, _PAGE)

    def mend_one(record: Record) -> None:
        with suppress(Conflict, Deleted):  # Whoever wrote it since gave it its keys.
            mend(deps, record)

    deps.runtime.gather(mend_one, records)
    done = state.done + (after is None)
    return replace(state, after=after, done=done, is_done=done == len(_PASSES))


def _file_name(deps: Dependencies, person: Recipient) -> None:
    def with_key(current: Recipient) -> Recipient:
        key = name_key_of(current.names, deps.keyed_hash)
        return current if key == current.name_key else replace(current, name_key=key)

    file_other_surnames(deps, [update(deps.store, person, with_key)])


def _list_visit(deps: Dependencies, visit: Appointment) -> None:
    may_be_listed = visit.earlier or visit.calls or visit.doubt
    if may_be_listed and visit.matters_until > deps.runtime.now() - DAY_S:  # Today's still count.
        write_listings(deps, visit, deps.store.get_many(Reminder, visit.reminder_ids).values())


def _have_added_up(deps: Dependencies, count: Count) -> None:
    note_changed(deps.store, count, deps.runtime.now())


def _index_ending(deps: Dependencies, reminder: Reminder) -> None:
    """Any write works out an item's index keys afresh."""
    if not reminder.work_list and reminder.state not in table.UNINDEXED_STATES:
        deps.store.put(reminder)


# The desk needs names at once. The ledger can wait, because it scans until all is done.
_PASSES = (
    _Pass(Recipient, _file_name, 0),
    _Pass(Appointment, _list_visit, 0),
    _Pass(Recipient, _file_name, _DEPLOY_S),
    _Pass(Reminder, _index_ending, _DEPLOY_S),
    _Pass(Count, _have_added_up, _DEPLOY_S),
)
