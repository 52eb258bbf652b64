"""Says when a phone may ring. A provider cannot be told to drop a call that has grown late."""

from duebell.content.quotes import facts_of
from duebell.domain.channels import TRAITS
from duebell.domain.providers.calls import CALL_MARGIN_S
from duebell.domain.reminders.notices import DAY
from duebell.domain.reminders.reminder import CALL_LIMIT, QUIET_HOURS, TOO_LATE_TO_CALL, State
from duebell.ports import Dependencies
from duebell.sending.blocked import Stop, Wait
from duebell.sending.caps import next_call_at
from duebell.sending.eligibility import Eligible, zone_of


def check_call_time(deps: Dependencies, call: Eligible) -> Stop | Wait | None:
    """A call that cannot go in time ends at once, so that its next channel or the desk can."""
    reminder, quiet, now = call.reminder, deps.config.quiet, deps.runtime.now()
    if not TRAITS[reminder.channel].is_spoken or reminder.drill:
        return None
    free_at = next_call_at(
        deps, call.address.key if call.address else reminder.recipient_key, reminder.id
    )
    # A script that says "tomorrow" would be wrong on another day.
    if free_at and not (
        reminder.is_about_a_visit and DAY in facts_of(deps.config, reminder.template)
    ):
        return Stop(State.SUPPRESSED, CALL_LIMIT)
    at = max(now, free_at)
    zone = zone_of(deps.config, call.recipient, call.source)
    if quiet and (quiet.cover(at, zone) or quiet.cover(at + CALL_MARGIN_S, zone)):
        at = quiet.next_end(at, zone)
    if at + CALL_MARGIN_S >= reminder.expires_at:
        return Stop(State.SUPPRESSED, CALL_LIMIT if free_at > now else TOO_LATE_TO_CALL)
    return Wait(at, CALL_LIMIT if free_at > now else QUIET_HOURS) if at > now else None
