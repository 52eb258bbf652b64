"""Notes on an address's Consent who has it, since the index finds a patient by one address only."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from duebell.domain.channels import MAILBOX, TRAITS
from duebell.domain.patients.consent import Consent
from duebell.intake.batch import Batch
from duebell.intake.writing import update_all
from duebell.privacy.consent import address_key


class Mention(NamedTuple):
    """An address that a record gives for a patient. It may be blank."""

    channel: str
    value: str
    is_indexed: bool  # It is their main phone.


def register_holders(batch: Batch, mentions: Mapping[str, Iterable[Mention]]) -> None:
    """`mentions` is by patient's key. This comes before the patients are written.

    An unsubscribe link needs its email's Consent, and an event its holders. A confidential visit
    needs every holder of every address, and cannot wait for an index.
    """
    deps, config = batch.deps, batch.deps.config
    holders: dict[str, dict[str, None]] = {}
    for key, own in mentions.items():
        chart = batch.charts[key]
        # These are registered already. A main phone is not, since the index finds that.
        known = {each.address.value for each in chart.choices}
        known |= {each.value for c, each in chart.addresses.items() if TRAITS[c].address is MAILBOX}
        for channel, value, is_indexed in own if not chart.erased else ():
            kind = TRAITS[channel].address
            is_wanted = not (is_indexed or kind.is_token)
            # Events may have been turned on since this email was first seen.
            is_due = value not in known or (config.events.is_on and kind is MAILBOX)
            if value and (config.confidential_plans or (is_wanted and is_due)):
                holders.setdefault(address_key(deps, channel, value), {})[key] = None
    if holders:
        stored = deps.store.get_many(Consent, keys := sorted(holders))
        consents = {key: stored.get(key) or Consent(id=key) for key in keys}
        update_all(deps, consents, lambda key, consent: consent.with_holders(holders[key]))
