"""Settles an `unknown` as a person would: by asking the provider."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from duebell.domain.providers.lookups import REQUEST_ENDS_S, call_to_look_up
from duebell.domain.providers.provider import Lookup, NotTaken
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Deleted, NotReady, update
from duebell.queries import read_recipient
from duebell.sending.attempt import Attempts, SendTask


def look_up(attempts: Attempts, task: SendTask, give_up_at: float) -> None:
    """Asks the provider about a call. Without a clear answer, the scheduler has it asked again."""
    deps, reminder = attempts.deps, task.reminder
    call = call_to_look_up(reminder)
    is_its_call = call and call.is_backup == attempts.pacing.is_backup
    if not (call and is_its_call and attempts.settings.can_look_up(call)):
        return
    if deps.runtime.now() < call.at + REQUEST_ENDS_S or not attempts.pacing.may_look_up(give_up_at):
        return
    addresses = read_recipient(deps.store, reminder.recipient_key).all_addresses
    to = next((each.value for each in addresses if each.key == call.address_key), "")
    try:
        attempts.provider.prepare()
    except NotReady:
        return
    found = attempts.provider.look_up(Lookup(reminder.id, call.claim, call.at, to, call.checksum))
    deps.runtime.log("looked-up", id=reminder.id, code=found.code if found else "no-answer")
    if not found:
        return
    settle: Callable[[Reminder, float], Reminder] = (
        partial(transitions.not_taken, claim=call.claim, max_attempts=attempts.settings.attempts)
        if isinstance(found, NotTaken)
        else partial(transitions.found, receipt=found)
    )
    # The companions are settled first, because nobody asks again once their leader is settled.
    for other in deps.store.get_many(Reminder, call.companions).values():
        with suppress(Deleted):
            update(deps.store, other, lambda each: settle(each, deps.runtime.now()))
    task.apply(settle)
