"""Fills a table's gaps from a backup, without sending again what went after the backup."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from duebell.domain import transitions
from duebell.domain.recipient import Consent, PatientReply, Recipient, Tombstone
from duebell.domain.record import Record
from duebell.domain.reminder import Reminder
from duebell.domain.source import Appointment, Series
from duebell.ports import Conflict, R, Store

# What stops a send comes before what asks for one, and reminders before what would plan them anew.
_KINDS: tuple[type[Record], ...] = (
    *(Consent, Tombstone, Recipient),
    *(Reminder, Appointment, Series, PatientReply),
)


def restore_missing(backup: Store, table: Store, now: Callable[[], float]) -> Counter[str]:
    """What the table still holds is newer, and stays. Returns how many of each kind it added."""
    added: Counter[str] = Counter()
    for kind in _KINDS:
        for record in _everything(backup, kind):
            owner = getattr(record, "owner", "")
            if owner and (person := table.get(Recipient, owner)) and person.erased:
                continue
            with suppress(Conflict):
                table.put(replace(_cautious(record, now()), stamp=None))
                added[kind.KIND] += 1
    return added


def _cautious(record: Record, now: float) -> Record:
    if isinstance(record, Reminder):
        return transitions.doubt(record, now)
    if isinstance(record, Series):  # later occurrences may have been planned, and have gone
        return replace(record, planned_until=max(record.planned_until, now))
    return record


def _everything(store: Store, kind: type[R]) -> Iterator[R]:
    records, after = store.scan(kind, None, 1000)
    yield from records
    while after:
        records, after = store.scan(kind, after, 1000)
        yield from records
