"""Consent belongs to the address: one STOP covers everybody who shares the phone."""

import re
from collections.abc import Collection
from dataclasses import replace

from duebell.domain.addresses import CHANNELS
from duebell.domain.exports import Version
from duebell.domain.recipient import Consent, Recipient
from duebell.ports import Dependencies, Store, update
from duebell.queries import survivor_of

KEY_PATTERN = r"^[A-Za-z0-9_-]{24}$"  # of a keyed hash


def address_key(deps: Dependencies, channel: str, address: str) -> str:
    return deps.keyed_hash(channel, address.lower() if channel == "email" else address)


def find_recipient(deps: Dependencies, reference: str) -> Recipient:
    key = deps.keyed_hash("recipient", reference)
    person = deps.store.get(Recipient, key) or Recipient(id=key, reference=reference)
    return survivor_of(deps.store, person)


def block(store: Store, key: str, reason: str) -> None:
    update(
        store,
        store.get(Consent, key) or Consent(id=key),
        lambda consent: consent if consent.blocked_by else replace(consent, blocked_by=reason),
    )


def unblock(store: Store, key: str, only: Collection[str] | None = None) -> bool:
    """Returns whether it was blocked, for one of the reasons in `only`."""
    consent = store.get(Consent, key)
    if not consent or not consent.blocked_by or (only and consent.blocked_by not in only):
        return False
    update(store, consent, lambda current: replace(current, blocked_by=""))
    return True


def unsubscribe(deps: Dependencies, token: str) -> bool:
    """The token of an unsubscribe link is the address's key, which nobody can guess."""
    if not re.fullmatch(KEY_PATTERN, token):
        return False
    # Anybody can call this, and must not be able to fill the table.
    if not deps.store.get(Consent, token):
        return False
    block(deps.store, token, "unsubscribed")
    return True


def set_opted_out(
    deps: Dependencies, person: Recipient, channels: Collection[str], out: bool
) -> None:
    """For the person, whatever address they have later, and for the addresses they have now."""

    now = deps.runtime.now()

    def change(recipient: Recipient) -> Recipient:
        others = set(recipient.opted_out) - set(channels)
        opted_out = tuple(sorted(others | set(channels) if out else others))
        changed = replace(recipient, opted_out=opted_out)
        return (
            recipient if recipient.erased else changed if out else _allowed(changed, channels, now)
        )

    for channel, address in update(deps.store, person, change).addresses.items():
        if channel in channels and out:
            block(deps.store, address.key, "opted-out")
        elif channel in channels:
            unblock(deps.store, address.key)


def _allowed(person: Recipient, channels: Collection[str], now: float) -> Recipient:
    """Staff overrule what imports said, until a newer one says it again."""
    undone = [f"{channel}_consent" for channel in person.no_consent if channel in channels]
    if lives := person.deceased and set(channels) == set(CHANNELS):
        undone.append("deceased")
    return replace(
        person,
        no_consent=tuple(channel for channel in person.no_consent if channel not in channels),
        deceased=person.deceased and not lives,
        versions=person.versions | dict.fromkeys(undone, Version(now)),
    )
