"""Forgets the contact details of people whom the clinic no longer reminds."""

from dataclasses import replace

from duebell.domain.channels import CHANNELS
from duebell.domain.patients.details import without_details
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S, Record
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import PatientReply
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.source import SOURCE_KINDS
from duebell.ports import Dependencies, Store
from duebell.privacy.erasure import finish_erasure
from duebell.queries import owned_by
from duebell.table import keep_until


def maintain_recipient(deps: Dependencies, person: Recipient) -> None:
    """A write that loses a race fails, and the next upkeep decides afresh."""
    if person.erased:
        return finish_erasure(deps, person)
    store, now = deps.store, deps.runtime.now()
    sources = [
        source for kind in SOURCE_KINDS.values() for source in owned_by(store, kind, person.id)
    ]
    uses = [r.expires_at for r in owned_by(store, Reminder, person.id)]
    uses += [source.next_check_at or source.start_at for source in sources]
    uses += [source.matters_until for source in sources if source.doubt]  # the desk must call
    forgotten = without_details(person)
    if (until := keep_until(Recipient, deps.config, max(uses, default=0))) > now:
        store.put(replace(person, next_check_at=until))
    elif any(map(person.refuses, CHANNELS)) or person.merged_into or person.merged_from:
        store.put(replace(forgotten, next_check_at=None))  # the rest must outlast any export
    elif (until := _named_until(store, person, now)) > now:
        store.put(replace(forgotten, next_check_at=until))
    else:
        store.delete(person)
    return None


def _named_until(store: Store, person: Recipient, now: float) -> int:
    """An erasure finds the texts to and from a shared phone only through that phone's hash."""
    replies = (each for phone in person.phones for each in owned_by(store, PatientReply, phone))
    texts = (each for phone in person.phones for each in owned_by(store, StaffText, phone))
    named: list[Record] = [each for each in texts if person.id in each.recipient_keys]
    named += (r for r in replies if any(c.recipient_key == person.id for c in r.candidates))
    # A reply that holds texts has no end yet.
    return max((each.purge_at or int(now) + DAY_S for each in named), default=0)
