"""Consent belongs to the address: one STOP covers everybody who shares the phone."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from duebell.domain.patients.addresses import CHANNELS
from duebell.domain.patients.consent import OPT_OUTS, Block, Consent
from duebell.domain.patients.details import DECEASED, NO_CONSENT, with_refusals
from duebell.domain.patients.recipient import Recipient
from duebell.domain.statements import Span, Statement, without
from duebell.ports import Dependencies, Store, update
from duebell.queries import survivor_of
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

    def change(old: Recipient) -> Recipient:
        opted_out = tuple(sorted({*old.opted_out, *channels}))
        dates = dict.fromkeys(set(channels) - set(old.opted_out), at) | old.opted_out_at
        return old if old.erased else replace(old, opted_out=opted_out, opted_out_at=dates)

    for channel, address in update(deps.store, person, change).addresses.items():
        if channel in channels:
            add_block(deps.store, address.key, Block("opted-out", at))


def opt_in(deps: Dependencies, person: Recipient, channels: Collection[str]) -> None:
    """Staff overrule what imports said, until a newer one says it again."""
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

    for channel, address in update(deps.store, person, change).addresses.items():
        if channel in channels:
            lift_blocks(deps.store, address.key, lambda _: True)
