"""Says whether a planned reminder is worth writing. A sender asks again before it sends one."""

from duebell.addressing import addressed, history_of
from duebell.content.quotes import quote_of
from duebell.content.variables import Subject
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.source import Appointment, PlannedReminder, Source
from duebell.ports import Dependencies
from duebell.queries import read_recipient


def is_needed(
    deps: Dependencies, source: Source, planned: PlannedReminder, stored: dict[str, Reminder]
) -> bool:
    if not planned.is_correction or not isinstance(source, Appointment):
        return True
    # A call that is under way may yet come to nothing. The sender will know.
    if any(each.state is State.SENDING for each in stored.values()):
        return True
    person = addressed(deps, read_recipient(deps.store, source.recipient_key), source)
    history, now = history_of(deps, source, person, stored.values()), deps.runtime.now()
    subject = Subject(source, source.start_at, person)
    messages = (quote_of(deps.config, planned.template, c, subject, now) for c in planned.channels)
    return any(history.is_owed(planned, message, now) for message in messages)
