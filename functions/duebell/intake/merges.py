"""Merges two records of one patient."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from duebell.domain.patients.consent import OPT_OUTS, WRONG_NUMBER, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule import changes as schedule
from duebell.domain.schedule.source import SOURCE_KINDS, Appointment
from duebell.formats.records.models import RecipientRecord, SourceRecord
from duebell.intake.batch import Batch
from duebell.intake.planning.reconcile import change_source
from duebell.intake.recipients import addresses_in
from duebell.ports import Dependencies, update
from duebell.privacy.consent import find_recipient
from duebell.privacy.erasure import mark_erased
from duebell.queries import owned_by, survivor_of

Addresses = dict[str, str]  # by channel

_DETAILS = ("addresses", "names", "language", "timezone", "versions", "feed")


def merge_all(batch: Batch, people: Mapping[int, RecipientRecord]) -> list[int]:
    """Returns the indexes of the records that changed something."""
    survivors = {each.merged_into for each in people.values()}
    coming = {r.id: addresses_in(r) for r in people.values() if r.id in survivors and r.details}
    changed = []
    for index, record in people.items():
        if (into := record.merged_into) is None:
            continue
        at = record.updated_at or batch.version.at
        if batch.from_feed and into and not _make_way(batch.deps, record.id, into, at):
            continue
        if _merge(batch, record.id, into, coming.get(into, {}), at):
            changed.append(index)
    return changed


def pass_on_refusals(deps: Dependencies, former: Recipient, reference: str) -> None:
    """For a patient who has a new chart number, and may or may not own the old chart."""
    update(deps.store, find_recipient(deps, reference), partial(_with_refusals_of, former))


def _make_way(deps: Dependencies, old: str, new: str, at: float) -> bool:
    """A feed may change a chart number and change it back. False if it has said otherwise since."""
    old_key, new_key = (deps.keyed_hash("recipient", each) for each in (old, new))
    charts = deps.store.get_many(Recipient, [old_key, new_key])
    is_change_back = new_key in charts and charts[new_key].merged_into == old_key
    last_word = charts.get(new_key if is_change_back else old_key)
    if last_word and last_word.merged_at > at:
        return False
    if is_change_back:
        live = charts[old_key]
        details = {name: getattr(live, name) for name in _DETAILS}
        update(deps.store, charts[new_key], lambda r: replace(r, merged_into="", **details))
        update(deps.store, live, partial(_without, charts[new_key]))
    return True


def _merge(batch: Batch, reference: str, merged_into: str, coming: Addresses, at: float) -> bool:
    """The survivor takes over the other's visits, and all that stopped messages to them.

    An empty `merged_into` undoes a merge. `coming` has the addresses that the same request is about
    to give the survivor.
    """
    deps, key = batch.deps, batch.deps.keyed_hash("recipient", reference)
    retired = deps.store.get(Recipient, key) or Recipient(id=key, reference=reference)
    survivor = find_recipient(deps, merged_into) if merged_into else None
    if retired.erased or (survivor and survivor.id == key):
        return False
    if survivor and survivor.erased:
        mark_erased(deps, retired)
        return True
    if (former := survivor_of(deps.store, retired)).id not in (key, survivor and survivor.id):
        update(deps.store, former, partial(_without, retired))
    if survivor:
        consents = deps.store.get_many(Consent, (a.key for a in retired.addresses.values()))
        own_wishes = set(OPT_OUTS) - {WRONG_NUMBER}  # that one was a stranger's
        refused = {id for id, consent in consents.items() if consent.blocked_by in own_wishes}
        survivor = update(deps.store, survivor, partial(_merged, retired, refused, coming))
    into = survivor.id if survivor else ""
    after = update(
        deps.store,
        retired,
        lambda r: r if r.merged_into == into else replace(r, merged_into=into, merged_at=at),
    )
    if survivor and not survivor.erased:
        move = partial(schedule.merge, retired_key=key, survivor=survivor)
        for kind in SOURCE_KINDS.values():
            for source in owned_by(deps.store, kind, key):
                batch.due_soon |= change_source(deps, source, move, survivor.timezone).due_soon
    return after is not retired


def with_ids_before_merges(
    batch: Batch, records: Mapping[int, SourceRecord]
) -> Iterator[tuple[int, SourceRecord]]:
    """Where `[import] key` puts the patient into a visit's id, a merge must not make it new."""
    store = batch.deps.store
    for index, record in records.items() if "recipient" in batch.deps.config.import_.key else ():
        if record.kind == "appointment" and (keys := batch.person(record.person).merged_from):
            retired = (each.reference for each in store.get_many(Recipient, keys).values())
            own = re.compile(rf"(?<![^:]){re.escape(record.person)}(?![^:])")
            ids = [own.sub(reference, record.id) for reference in retired]
            if stored := store.get_many(Appointment, ids):
                yield index, record.model_copy(update={"id": min(stored)})


def _merged(
    retired: Recipient, refused: set[str], coming: Addresses, person: Recipient
) -> Recipient:
    """`refused` has the keys of the addresses whose owner said no."""
    if retired.id in person.merged_from or person.erased:
        return person
    addresses = retired.addresses | person.addresses
    used = {channel: address.value for channel, address in addresses.items()} | coming
    stopped = {
        channel
        for channel, address in retired.addresses.items()
        if address.key in refused and address.value != used[channel]
    }
    retired = replace(retired, opted_out=(*retired.opted_out, *stopped))
    return replace(
        _with_refusals_of(retired, person),
        merged_from=(*person.merged_from, retired.id, *retired.merged_from),
        addresses=addresses,
        phones=tuple(dict.fromkeys((*retired.phones, *person.phones))),
        names=person.names or retired.names,
        language=person.language or retired.language,
        timezone=person.timezone or retired.timezone,
        next_check_at=person.next_check_at or retired.next_check_at,
    )


def _with_refusals_of(other: Recipient, person: Recipient) -> Recipient:
    new = replace(
        person,
        opted_out=tuple(sorted({*person.opted_out, *other.opted_out})),
        opted_out_at=other.opted_out_at | person.opted_out_at,
        no_consent=tuple(sorted({*person.no_consent, *other.no_consent})),
        deceased=person.deceased or other.deceased,
    )
    return person if new == person or person.erased else new


def _without(retired: Recipient, person: Recipient) -> Recipient:
    """Undoes a merge. What stopped messages stays, for staff to lift."""
    gone = {retired.id, *retired.merged_from}
    return replace(
        person,
        merged_from=tuple(key for key in person.merged_from if key not in gone),
        addresses={
            channel: address
            for channel, address in person.addresses.items()
            if address != retired.addresses.get(channel)
        },
        names={} if person.names == retired.names else person.names,
    )
