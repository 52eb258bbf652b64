"""Starts and ends the hold that a reply puts on its phone when it is not understood.

The hold is kept on the phone's Consent, which a sender reads anyway. Upkeep looks at that Consent
soon after each change, and so finishes what a crash or a race left undone.
"""

from contextlib import suppress
from dataclasses import replace

from duebell.domain.patients.consent import Consent
from duebell.domain.reminders.transitions import end_hold
from duebell.domain.replies.reply import PatientReply
from duebell.inbound.candidates import with_candidates
from duebell.ports import Conflict, Deleted, Dependencies, update
from duebell.queries import holders_of, reminders_of
from duebell.waking import wake_scheduler


def add_hold(deps: Dependencies, reply: PatientReply) -> None:
    consent = deps.store.get(Consent, reply.phone_key) or Consent(id=reply.phone_key)
    update(deps.store, consent, lambda old: old.with_unread(reply.id, reply.at))


def lift_hold(deps: Dependencies, reply: PatientReply) -> Consent:
    """Lifts only this reply's hold. If it was the last, the reminders that waited go now."""
    consent, now = deps.store.get(Consent, reply.phone_key), deps.runtime.now()
    consent = consent or Consent(id=reply.phone_key)
    consent = update(deps.store, consent, lambda old: old.without_unread(reply.id, now))
    _release_reminders(deps, consent)
    return consent


def maintain_holds(deps: Dependencies, consent: Consent) -> None:
    """Sees to it that each hold has a reply on the worklist, and that nothing else waits."""
    replies = deps.store.get_many(PatientReply, consent.unread)
    for id, at in consent.unread.items():
        if id not in replies:  # The function crashed between its two writes.
            with suppress(Conflict):
                deps.store.put(with_candidates(deps, PatientReply.blank(id, at, consent.id)))
        elif not replies[id].is_holding:  # A slow copy of its callback wrote the hold again.
            lift_hold(deps, replies[id])
    _release_reminders(deps, consent)
    deps.store.put(replace(consent, next_check_at=None))


def _release_reminders(deps: Dependencies, consent: Consent) -> None:
    if consent.is_held:
        return
    store, now = deps.store, deps.runtime.now()
    theirs = (each for who in holders_of(store, consent.id) for each in reminders_of(store, who))
    held = [each for each in theirs if end_hold(each, now) is not each]
    for reminder in held:
        with suppress(Deleted):
            update(store, reminder, lambda old: end_hold(old, now))
    wake_scheduler(deps, (each.channel for each in held))
