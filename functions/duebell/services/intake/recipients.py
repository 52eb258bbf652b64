"""A recipient is an upsert: an absent field is kept, and a blank one cleared."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from duebell.domain.recipient import Address, Consent, Recipient
from duebell.domain.record import DAY_S
from duebell.ports import Conflict, change
from duebell.services import planner
from duebell.services.consent import address_key
from duebell.services.intake.batch import Batch, Result

_ADDRESS_FIELDS = {"sms": "phone", "email": "email", "push": "push_token"}


def take_recipient(batch: Batch, reference: str, fields: Mapping[str, str]) -> Result:
    world, before = batch.world, batch.people[reference]
    given = {
        channel: Address(value, address_key(world, channel, value))
        for channel, name in _ADDRESS_FIELDS.items()
        if (value := fields.get(name)) is not None
    }

    def upsert(person: Recipient) -> Recipient:
        changed = replace(
            person,
            addresses={c: a for c, a in (person.addresses | given).items() if a.value},
            language=fields.get("language", person.language),
            timezone=fields.get("timezone", person.timezone),
        )
        if person.erased or (person.stamp and changed == person) or batch.as_of < person.as_of:
            return person
        phone = changed.addresses.get("sms")
        phones = tuple(dict.fromkeys([*person.phones, *([phone.key] if phone else [])]))[-5:]
        return replace(
            changed,
            as_of=batch.as_of,
            phones=phones,
            look_at=batch.now + world.config.retention.recipients_days * DAY_S,
        )

    email = given.get("email")
    if email and email.value and email != before.addresses.get("email") and not before.erased:
        with suppress(Conflict):  # an unsubscribe link works only for an address that has one
            world.store.put(Consent(id=email.key))
    after = batch.people[reference] = change(world.store, before, upsert)
    if after.erased or batch.as_of < after.as_of:
        return "stale"
    if after.timezone != before.timezone or after.addresses.keys() - before.addresses.keys():
        batch.due_soon |= planner.revisit(world, after)
    return "unchanged" if after is before else "updated" if before.stamp else "created"
