"""Consent belongs to the address: one STOP covers everybody who shares the phone."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from duebell.domain.channels import CALL_CHANNEL, CHANNELS, REPLY_CHANNEL, TRAITS
from duebell.domain.patients.consent import NO_CALLS, OPT_OUTS, Block, Consent
from duebell.domain.patients.details import (
    CHANNEL_REFUSALS,
    DEATHS,
    NO_CONSENT,
    refusals_of,
    with_refusals,
)
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import KEY_PATTERN
from duebell.domain.replies.reply import PatientReply
from duebell.domain.statements import Span, Statement, without
from duebell.ports import Dependencies, Store, update
from duebell.queries import holders_of, survivor_of, survivors_of
from duebell.reporting.opt_outs import count_address_opt_out

NEEDS_START = "they texted STOP, so the provider sends nothing until they text START"


def address_key(deps: Dependencies, channel: str, address: str) -> str:
    kind = TRAITS[channel].address
    return deps.keyed_hash(kind.channel, address.lower() if kind.ignores_case else address)


def find_recipient(deps: Dependencies, reference: str) -> Recipient:
    key = deps.keyed_hash("recipient", reference)
    person = deps.store.get(Recipient, key) or Recipient(id=key, reference=reference)
    return survivor_of(deps.store, person)


def block(deps: Dependencies, key: str, reason: str) -> None:
    """For what a provider reports, or a link asks."""
    now = deps.runtime.now()
    add_block(deps.store, key, Block(reason, now))
    if reason in (*OPT_OUTS, NO_CALLS):
        count_address_opt_out(deps, key, now)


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
    for channel in channels:
        if address := person.address_on(channel):
            reason = NO_CALLS if TRAITS[channel].is_spoken else "opted-out"
            add_block(deps.store, address.key, Block(reason, at, person=person.id))


def opt_in(deps: Dependencies, person: Recipient, channels: Collection[str]) -> list[str]:
    """Staff overrule what imports said, until a newer one says it again.

    It speaks for this person only. Returns the references of those who share an address with them,
    and stay opted out.
    """
    now = deps.runtime.now()

    def change(old: Recipient) -> Recipient:
        undone = [
            name
            for channel, name in CHANNEL_REFUSALS
            if channel in channels and name in refusals_of(old)
        ]
        if old.deceased and set(channels) == set(CHANNELS):
            undone += DEATHS
        # A refusal of texts that stays covers calls too, until those are allowed in so many words.
        if CALL_CHANNEL in channels and REPLY_CHANNEL in set(old.no_consent) - set(channels):
            undone.append(NO_CONSENT[CALL_CHANNEL])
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
    others: set[str] = set()
    for channel in channels:
        unblock = _allow_calls if TRAITS[channel].is_spoken else _unblock
        for key in _keys_to_unblock(deps.store, person, channel):
            others.update(unblock(deps.store, person, key))
    return sorted(others)


def needs_start(deps: Dependencies, person: Recipient) -> bool:
    """Whether the provider has their STOP too, so that no opt-in here would let a text through.

    It has, unless a stored reply shows that they asked in words of their own.
    """
    keys = _keys_to_unblock(deps.store, person, REPLY_CHANNEL)
    consents = deps.store.get_many(Consent, keys).values()
    ids = [b.reply for each in consents for b in each.blocks if b.reason == "stop"]
    replies = deps.store.get_many(PatientReply, filter(None, ids))
    return any(id not in replies or replies[id].is_keyword for id in ids)


def keys_on(person: Recipient, channel: str) -> list[str]:
    """The keys of their addresses on the channel: their own first, and then any guardian's."""
    keys = dict.fromkeys(each.key for each in person.all_addresses)
    return [key for key in keys if TRAITS[channel].address.channel in person.channels_at(key)]


def _keys_to_unblock(store: Store, person: Recipient, channel: str) -> list[str]:
    """A guardian's STOP is not the patient's to lift, unless they have no address of their own.

    Even then, nobody knows which of two guardians has asked.
    """
    keys = keys_on(person, channel)
    if own := person.address_on(channel):
        guardians = {each.key for each in person.all_addresses if person.is_guardians(each)}
        return [key for key in keys if key == own.key or key not in guardians]
    is_spoken, consents = TRAITS[channel].is_spoken, store.get_many(Consent, keys)
    blocked = [key for key, c in consents.items() if (c.no_calls if is_spoken else c.blocks)]
    return [] if blocked[1:] else blocked


def _unblock(store: Store, person: Recipient, key: str) -> list[str]:
    """Returns the references of those for whom the address stays blocked."""
    if not (consent := store.get(Consent, key)):
        return []
    others = _others_at(store, person, key)
    # A block that comes meanwhile is newer than this order.
    after = update(
        store, consent, lambda c: c.with_opt_in(person, others) if c.blocks == consent.blocks else c
    )
    return [each.reference for each in others if after.for_person(each).blocks]


def _allow_calls(store: Store, person: Recipient, key: str) -> list[str]:
    """Nobody knows who pressed 9, so the others at the number are each opted out instead."""
    if not ((consent := store.get(Consent, key)) and (block := consent.no_calls)):
        return []
    is_own = block.person in person.chart_keys
    others = [] if is_own else _others_at(store, person, key)
    for each in others:
        update(store, each, partial(_opted_out, channels=[CALL_CHANNEL], at=block.at))
    update(store, consent, lambda c: replace(c, no_calls=None) if c.no_calls == block else c)
    return [each.reference for each in others]


def _others_at(store: Store, person: Recipient, key: str) -> list[Recipient]:
    return [each for each in survivors_of(store, holders_of(store, key)) if each.id != person.id]


def _opted_out(person: Recipient, channels: Collection[str], at: float) -> Recipient:
    opted_out = tuple(sorted({*person.opted_out, *channels}))
    dates = dict.fromkeys(set(channels) - set(person.opted_out), at) | person.opted_out_at
    return person if person.erased else replace(person, opted_out=opted_out, opted_out_at=dates)
