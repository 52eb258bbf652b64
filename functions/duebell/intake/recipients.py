"""A recipient is an upsert: an absent field is kept, and a blank one cleared."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from duebell.domain.recipient import Address, Consent, Recipient
from duebell.domain.source import Appointment
from duebell.intake.batch import Batch, RecordOutcome
from duebell.intake.reconcile import replan_visit
from duebell.ports import Conflict, update
from duebell.privacy.consent import address_key
from duebell.queries import owned_by
from duebell.table import keep_until

_ADDRESS_FIELDS = {"sms": "phone", "email": "email", "push": "push_token"}


def upsert_recipient(batch: Batch, reference: str, fields: Mapping[str, str]) -> RecordOutcome:
    deps, before = batch.deps, batch.people[reference]
    given = {
        channel: Address(value, address_key(deps, channel, value))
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
        if person.erased or (person.etag and changed == person) or batch.as_of < person.as_of:
            return person
        phone = changed.addresses.get("sms")
        phones = tuple(dict.fromkeys([*person.phones, *([phone.key] if phone else [])]))[-5:]
        return replace(
            changed,
            as_of=batch.as_of,
            phones=phones,
            next_check_at=keep_until(Recipient, deps.config, batch.now),
        )

    email = given.get("email")
    if email and email.value and email != before.addresses.get("email") and not before.erased:
        with suppress(Conflict):  # an unsubscribe link works only for an address that has one
            deps.store.put(Consent(id=email.key))
    after = batch.people[reference] = update(deps.store, before, upsert)
    if after.erased or batch.as_of < after.as_of:
        return "stale"
    if after.timezone != before.timezone or after.addresses.keys() - before.addresses.keys():
        for visit in owned_by(deps.store, Appointment, after.id):
            batch.due_soon |= replan_visit(deps, visit, after.timezone, retry=True) or set()
    return "unchanged" if after is before else "updated" if before.etag else "created"
