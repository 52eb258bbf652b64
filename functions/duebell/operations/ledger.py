"""Reads the ledger a page at a time. Each page comes with the `after` that gives the next."""

import heapq
import re
from collections.abc import Iterator
from itertools import islice

from duebell import table
from duebell.domain.bookkeeping import Backfill
from duebell.domain.channels import CHANNELS
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.reminder import WORK_LISTS, Reminder, State
from duebell.operation import BadRequest
from duebell.ports import Store
from duebell.queries import owned_by, read_keys
from duebell.table import Index

Page = tuple[list[Reminder], str | None]

# No id or primary key begins like this, so a listing that began as a scan ends as one.
_IN_INDEX = "#"
_PLACE = re.compile(rf"{_IN_INDEX}(\d{{1,3}})/(.+)")  # a partition's position, and a sort key
_MISS_STATES = (State.EXPIRED, State.FAILED, State.UNDELIVERED, State.SUPPRESSED)


def page_of_recipient(store: Store, person: Recipient, after: str | None, size: int) -> Page:
    keys = person.chart_keys
    owned = (owned_by(store, Reminder, key, after or "") for key in keys)
    reminders = list(islice(heapq.merge(*owned, key=lambda r: r.id), size))
    return reminders, reminders[-1].id if len(reminders) == size else None


def page_of_everybody(store: Store, state: State | None, after: str | None, size: int) -> Page:
    """It has the reminders in this state, and may have others too."""
    if state is None or state in table.UNINDEXED_STATES:
        return store.scan(Reminder, after, size)
    if not (after.startswith(_IN_INDEX) if after else _is_all_indexed(store)):
        return store.scan(Reminder, after, size)
    entries = list(islice(_entries(store, state, after, size), size))
    found = store.get_many(Reminder, (table.id_in(key) for _, key in entries))
    if len(entries) < size:
        return list(found.values()), None
    position, key = entries[-1]
    return list(found.values()), f"{_IN_INDEX}{position}/{key}"


def _is_all_indexed(store: Store) -> bool:
    backfill = store.get(Backfill, Backfill.id)
    return bool(backfill and backfill.is_done)


def _entries(store: Store, state: State, after: str | None, size: int) -> Iterator[tuple[int, str]]:
    first, last_key = _place_in(after) if after else (0, "")
    for position, (index, partition) in islice(enumerate(_partitions(state)), first, None):
        start = f"{last_key} " if position == first else " "
        keys = read_keys(store, index, partition, start, "~", first_page=size)
        yield from ((position, key) for key in keys)


def _place_in(after: str) -> tuple[int, str]:
    if not (place := _PLACE.fullmatch(after)):
        raise BadRequest("after: must be what the last page gave")
    return int(place[1]), place[2]


def _partitions(state: State) -> list[tuple[Index, str]]:
    """Of every channel, since one that has left the config still has its reminders."""
    if work_list := WORK_LISTS.get(state):
        return [("work", each) for c in CHANNELS for each in table.work_partitions(c, work_list)]
    missed = [table.MISSED.format(channel) for channel in CHANNELS if state in _MISS_STATES]
    return [("calendar", each) for each in (*missed, *table.ended_partitions(state))]
