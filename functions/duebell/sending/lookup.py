"""Settles an `unknown` as a person would: by asking the provider."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from duebell.domain.providers.lookups import REQUEST_ENDS_S, call_to_look_up
from duebell.domain.providers.provider import Lookup, NotTaken, Receipt
from duebell.domain.reminders import transitions
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Deleted, NotReady, update
from duebell.queries import owned_by, read_recipient
from duebell.sending.attempt import Attempts, SendTask


def look_up(attempts: Attempts, task: SendTask, give_up_at: float) -> None:
    """Asks the provider about a call. Without a clear answer, the scheduler has it asked again."""
    deps, call = attempts.deps, call_to_look_up(task.reminder)
    if not call or deps.runtime.now() < call.at + REQUEST_ENDS_S:
        return
    found = _ask(attempts, task.reminder, call, give_up_at)
    if not found or (isinstance(found, NotTaken) and not _finds_known_call(attempts, give_up_at)):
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


def _finds_known_call(attempts: Attempts, give_up_at: float) -> bool:
    """A mistyped URL or a redacted list finds nothing at all, and then "not found" is no proof."""
    if not (known := attempts.pacing.known_call):
        return False
    theirs = owned_by(attempts.deps.store, Reminder, known.recipient_key)
    calls = [(r, call) for r in theirs for call in r.notices if call.claim == known.claim]
    # The reminders in one message share a claim, and the provider knows only the one that led them.
    led = max(calls, key=lambda each: len(each[1].companions), default=None)
    if found := led and _ask(attempts, *led, give_up_at):
        attempts.pacing.report_lookup(is_blind=isinstance(found, NotTaken))
    return isinstance(found, Receipt)


def _ask(
    attempts: Attempts, reminder: Reminder, call: Notice, give_up_at: float
) -> Receipt | NotTaken | None:
    deps, is_its_call = attempts.deps, call.is_backup == attempts.pacing.is_backup
    if not (is_its_call and attempts.settings.can_look_up(call)):
        return None
    addresses = read_recipient(deps.store, reminder.recipient_key).all_addresses
    to = next((each.value for each in addresses if each.key == call.address_key), "")
    try:
        attempts.provider.prepare()
    except NotReady:
        return None
    if not attempts.pacing.may_look_up(give_up_at):
        return None
    found = attempts.provider.look_up(Lookup(reminder.id, call.claim, call.at, to, call.checksum))
    deps.runtime.log("looked-up", id=reminder.id, code=found.code if found else "no-answer")
    return found
