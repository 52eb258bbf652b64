"""Consent belongs to the address: one STOP covers everybody who shares the phone."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from duebell.domain.patients.addresses import CHANNELS
from duebell.domain.patients.consent import OPT_OUTS, Block, Consent
from duebell.domain.patients.details import DECEASED, NO_CONSENT, with_refusals
from duebell.domain.patients.recipient import Recipient
from duebell.domain.statements import Span, Statement, without
from duebell.ports import Dependencies, Store, update
from duebell.queries import holders_of, survivor_of
from duebell.reporting.totals import count_opt_out

KEY_PATTERN = r"^[A-Za-z0-9_-]{24}$"  # of a keyed hash


def address_key(deps: Dependencies, channel: str, address: str) -> str:
    return deps.keyed_hash(channel, address.lower() if channel == "email" else address)


def find_recipient(deps: Dependencies, reference: str) -> Recipient:
    key = deps.keyed_hash("recipient", reference)
    person = deps.store.get(Recipient, key) or Recipient(id=key, reference=reference)
    return survivor_of(deps.store, person)


def block(deps: Dependencies, key: str, reason: str) -> None:
    """For what a provider reports, or a link asks."""
    now = deps.runtime.now()
    add_block(deps.store, key, Block(reason, now))
    if reason in OPT_OUTS:
        count_opt_out(deps, key, now)


def add_block(store: Store, key: str, new: Block) -> None:
    update(store, store.get(Consent, key) or Consent(id=key), lambda old: old.with_block(new))


def lift_blocks(store: Store, key: str, is_lifted: Callable[[Block], object]) -> Consent:
    return update(store, store.get(Consent, key) or Consent(id=key), lambda c: c.without(is_lifted))


def unsubscribe(deps: Dependencies, token: str) -> bool:
    """The token of an unsubscribe link is the address's key, which nobody can guess."""
    if not re.fullmatch(KEY_PATTERN, token):
        return False
    # Anybody can call this, and must not be able to fill the table.
    if not deps.store.get(Consent, token):
        return False
    block(deps, token, "unsubscribed")
    return True


def opt_out(deps: Dependencies, person: Recipient, channels: Collection[str], at: float) -> None:
    """For the person, whatever address they have later, and for the addresses they have now."""
    person = update(deps.store, person, partial(_opted_out, channels=channels, at=at))
    for channel, address in person.addresses.items():
        if channel in channels:
            add_block(deps.store, address.key, Block("opted-out", at, person=person.id))


def opt_in(deps: Dependencies, person: Recipient, channels: Collection[str]) -> list[str]:
    """Staff overrule what imports said, until a newer one says it again.

    It speaks for this person only. Returns the references of those who share an address with them,
    and stay opted out.
    """
    now = deps.runtime.now()

    def change(old: Recipient) -> Recipient:
        undone = [NO_CONSENT[channel] for channel in old.no_consent if channel in channels]
        if old.deceased and set(channels) == set(CHANNELS):
            undone.append(DECEASED)
        # The refusals are dropped, since one that was dated in the future would outlast this.
        kept = replace(old, statements=without(old.statements, lambda _, field: field in undone))
        allowed = replace(
            with_refusals(kept, Statement(Span.at(now, now), dict.fromkeys(undone, ""))),
            opted_out=tuple(each for each in old.opted_out if each not in channels),
            opted_out_at={
                each: at for each, at in old.opted_out_at.items() if each not in channels
            },
        )
        return old if old.erased else allowed

    person = update(deps.store, person, change)
    keys = [(key, channel) for channel in channels for key in keys_on(person, channel)]
    return sorted(
        {other for key, channel in keys for other in _unblock(deps, person, key, channel)}
    )


def keys_on(person: Recipient, channel: str) -> list[str]:
    """The keys of their addresses on the channel: their own first, and then any guardian's."""
    keys = dict.fromkeys(each.key for each in person.all_addresses)
    return [key for key in keys if channel in person.channels_at(key)]


def _unblock(deps: Dependencies, person: Recipient, key: str, channel: str) -> list[str]:
    """Lifts an address's blocks, once each opt-out among them has passed to the others who have it.

    Nobody knows whose a STOP was. Only what staff recorded for this very person is theirs alone.
    """
    store, own = deps.store, (person.id, *person.merged_from)
    blocks = consent.blocks if (consent := store.get(Consent, key)) else ()
    survivors = {each.id: each for each in (survivor_of(store, p) for p in holders_of(store, key))}
    others = [each for each in survivors.values() if each.id != person.id]
    if wish := next((b for b in blocks if b.reason in OPT_OUTS and b.person not in own), None):
        stay_out = partial(_opted_out, channels=[channel], at=wish.at)
        others = [update(store, each, stay_out) for each in others]
    lift_blocks(store, key, lambda block: block in blocks)
    return [each.reference for each in others if channel in each.opted_out]


def _opted_out(person: Recipient, channels: Collection[str], at: float) -> Recipient:
    opted_out = tuple(sorted({*person.opted_out, *channels}))
    dates = dict.fromkeys(set(channels) - set(person.opted_out), at) | person.opted_out_at
    return person if person.erased else replace(person, opted_out=opted_out, opted_out_at=dates)
