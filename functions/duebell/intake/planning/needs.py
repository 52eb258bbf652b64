"""Decides whether a planned reminder is worth writing, from what the patient has been told."""

from duebell.content.variables import facts_of
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import Appointment, PlannedReminder, Source
from duebell.ports import Dependencies
from duebell.queries import read_recipient


def is_needed(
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
