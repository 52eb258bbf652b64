"""Merges two records of one patient."""

from dataclasses import replace
from functools import partial

from duebell.domain import schedule
from duebell.domain.recipient import Consent, Recipient
from duebell.domain.source import SOURCE_KINDS
from duebell.intake.batch import Batch
from duebell.intake.reconcile import change_source
from duebell.intake.records import RecipientRecord
from duebell.ports import update
from duebell.privacy.consent import find_recipient
from duebell.queries import owned_by

_OPT_OUTS = ("stop", "opted-out", "unsubscribed", "complaint")  # unlike a bounce, a person's wish


def merge_recipients(batch: Batch, record: RecipientRecord) -> bool:
    """The survivor takes over the other's visits, and all that stopped messages to them."""
    deps, key = batch.deps, batch.deps.keyed_hash("recipient", record.id)
    retired = deps.store.get(Recipient, key) or Recipient(id=key, reference=record.id)
    survivor = find_recipient(deps, record.merged_into) if record.merged_into else None
    if retired.erased or (survivor and survivor.id == key):
        return False
    if survivor:
        consents = deps.store.get_many(Consent, (a.key for a in retired.addresses.values()))
        wishes = {consent.id for consent in consents.values() if consent.blocked_by in _OPT_OUTS}
        stopped = {
            channel
            for channel, address in retired.addresses.items()
            if address.key in wishes and address != survivor.addresses.get(channel)
        }
        survivor = update(deps.store, survivor, lambda person: _heir(person, retired, stopped))
    into = survivor.id if survivor else ""
    after = update(
        deps.store, retired, lambda r: r if r.merged_into == into else replace(r, merged_into=into)
    )
    if survivor and not survivor.erased:
        move = partial(schedule.merge, retired_key=key, survivor=survivor)
        for source in (
            s for kind in SOURCE_KINDS.values() for s in owned_by(deps.store, kind, key)
        ):
            batch.due_soon |= change_source(deps, source, move, survivor.timezone).due_soon
    return after is not retired


def _heir(person: Recipient, retired: Recipient, stopped: set[str]) -> Recipient:
    if retired.id in person.merged_from or person.erased:
        return person
    return replace(
        person,
        merged_from=(*person.merged_from, retired.id, *retired.merged_from),
        opted_out=tuple(sorted({*person.opted_out, *retired.opted_out, *stopped})),
        no_consent=tuple(sorted({*person.no_consent, *retired.no_consent})),
        deceased=person.deceased or retired.deceased,
    )
