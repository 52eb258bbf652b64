"""Consent belongs to the address: one STOP covers everybody who shares the phone."""

import re
from collections.abc import Collection
from dataclasses import replace

from duebell.domain.recipient import Consent, Recipient
from duebell.ports import Store, World, change


def address_key(world: World, channel: str, address: str) -> str:
    return world.digest(channel, address.lower() if channel == "email" else address)


def find_recipient(world: World, reference: str) -> Recipient:
    key = world.digest("recipient", reference)
    return world.store.get(Recipient, key) or Recipient(id=key, reference=reference)


def block(store: Store, key: str, reason: str) -> None:
    change(
        store,
        store.get(Consent, key) or Consent(id=key),
        lambda consent: consent if consent.blocked_by else replace(consent, blocked_by=reason),
    )


def unblock(store: Store, key: str, only: Collection[str] | None = None) -> bool:
    """Returns whether it was blocked, for one of the reasons in `only`."""
    consent = store.get(Consent, key)
    if not consent or not consent.blocked_by or (only and consent.blocked_by not in only):
        return False
    change(store, consent, lambda current: replace(current, blocked_by=""))
    return True


def unsubscribe(world: World, token: str) -> bool:
    """The token of an unsubscribe link is the address's key, which nobody can guess."""
    if not re.fullmatch(r"[\w-]{24}", token, re.ASCII):
        return False
    # Anybody can call this, and must not be able to fill the table.
    if not world.store.get(Consent, token):
        return False
    block(world.store, token, "unsubscribed")
    return True


def set_opted_out(world: World, person: Recipient, channels: Collection[str], out: bool) -> None:
    """For the person, whatever address they have later, and for the addresses they have now."""

    def update(recipient: Recipient) -> Recipient:
        others = set(recipient.opted_out) - set(channels)
        opted_out = tuple(sorted(others | set(channels) if out else others))
        return recipient if recipient.erased else replace(recipient, opted_out=opted_out)

    for channel, address in change(world.store, person, update).addresses.items():
        if channel in channels and out:
            block(world.store, address.key, "opted-out")
        elif channel in channels:
            unblock(world.store, address.key)
