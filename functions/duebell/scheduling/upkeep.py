"""Maintains every record whose `next_check_at` has come."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from duebell import table
from duebell.domain.batching import batched
from duebell.domain.counts import DayTotals
from duebell.domain.limits import TICK_WRAP_UP_S
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.name_keys import OtherSurname
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import Maintained
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.reminders.transitions import drop_data
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.source import Appointment, Series
from duebell.editing.revisions import drop_replaced_edits
from duebell.inbound.holds import maintain_holds
from duebell.inbound.replies import finish_reply
from duebell.intake.planning.reconcile import maintain_source
from duebell.ports import Conflict, Deleted, Dependencies, update
from duebell.privacy.name_search import maintain_other_surname
from duebell.privacy.retention import maintain_recipient
from duebell.queries import keys_by_time
from duebell.reporting.totals import add_up_day
from duebell.scheduling.backfill import run_backfill

_MAINTAINERS: dict[type[Maintained], Callable[[Dependencies, Any], object]] = {
    Consent: maintain_holds,
    DayTotals: add_up_day,
    Recipient: maintain_recipient,
    OtherSurname: maintain_other_surname,
    Appointment: maintain_source,
    Series: maintain_source,
    PatientReply: finish_reply,
    Reminder: lambda deps, reminder: update(deps.store, reminder, drop_data),
}


def run_upkeep(deps: Dependencies, ends_at: float) -> None:
    deps, now = drop_replaced_edits(deps), deps.runtime.now()
    failures: list[Exception] = []

    def maintain(key: str) -> None:
        try:
            record = deps.store.get(*table.parse_primary_key(table.after_time(key)))
            if record and record.next_check_at is not None and record.next_check_at <= now:
                with suppress(Conflict, Deleted):
                    _MAINTAINERS[type(record)](deps, record)
        except Exception as error:  # one that keeps failing must not hold up those behind it
            failures.append(error)

    due = (keys_by_time(deps.store, "work", each, 0, now, None) for each in table.CHECKS)
    for keys in batched(heapq.merge(*due), 100):
        if deps.runtime.now() >= ends_at - TICK_WRAP_UP_S:
            break
        deps.runtime.gather(maintain, keys)
    run_backfill(deps, ends_at - TICK_WRAP_UP_S)
    if failures:
        raise failures[0]
