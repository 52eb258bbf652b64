"""Says which visits a phone number must not lead to, in a reply's line or in a search."""

from collections.abc import Iterable, Sequence

from duebell.config.confidential import is_confidential
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.source import Appointment
from duebell.ports import Dependencies
from duebell.queries import survivors_of


def hidden_from(
    deps: Dependencies, phone_key: str, holders: Sequence[Recipient], visits: Iterable[Appointment]
) -> set[str]:
    """A confidential visit shows only to a phone that was texted about it, and is not shared."""

    def may_show(visit: Appointment) -> bool:
        people = survivors_of(deps.store, holders)
        is_shared = any(visit.recipient_key not in p.chart_keys for p in people)
        reminders = deps.store.get_many(Reminder, visit.reminder_ids).values()
        notices = (notice for each in reminders for notice in each.notices)
        was_texted = any(n.address_key == phone_key and n.may_have_arrived for n in notices)
        return was_texted and not is_shared

    confidential = (each for each in visits if is_confidential(deps.config, each))
    return {visit.id for visit in confidential if not may_show(visit)}
