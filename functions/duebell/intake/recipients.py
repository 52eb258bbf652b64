"""A recipient is an upsert: an absent detail is kept, a blank one cleared, and the newest wins."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from duebell.domain.patients.consent import Consent
from duebell.domain.patients.recipient import Address, Recipient
from duebell.domain.schedule.exports import Version
from duebell.domain.schedule.feeds import FeedHistory
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.models import (
    NAMES,
    Cancellation,
    Contact,
    RecipientRecord,
    stored_names,
)
from duebell.intake.batch import Batch, RecordOutcome
from duebell.intake.creating import create_together, update_all
from duebell.intake.planning.reconcile import replan_visit
from duebell.intake.planning.replanner import Replanner
from duebell.ports import Dependencies, update
from duebell.privacy.consent import address_key
from duebell.privacy.former_holders import note_former_holder
from duebell.queries import owned_by
from duebell.table import keep_until

Details = dict[str, tuple[Any, Version]]  # by detail: its value, and how new that is

_ADDRESS_OF = {"phone": "sms", "email": "email", "push_token": "push"}
_CONSENT_OF = {"sms_consent": "sms", "email_consent": "email"}
_BOOKKEEPING = ("etag", "versions", "feed", "phones", "next_check_at", "readdressed")


def details_in(
    batch: Batch, records: Iterable[Contact], is_outdated: Callable[[Contact], bool]
) -> Details:
    """What one person's records say together."""
    details: Details = {}
    for record in sorted(records, key=lambda record: record.updated_at or batch.version.as_of):
        person, is_row = batch.person(record.person), not isinstance(record, RecipientRecord)
        version = batch.version_of(record.updated_at)
        if record.updated_at and (batch.from_feed or not is_row):
            version = Version(version.as_of, record.updated_at)
        # A retired or outdated record can only stop messages. So can the cancellation of somebody
        # unknown, whose details nothing needs.
        only_stops = is_outdated(record) or person.reference != record.person
        only_stops |= isinstance(record, Cancellation) and not person.etag
        for name, value in record.details.items():
            earlier = details.get(name, (None,))[0]
            # One visit's row does not undo the number, or the refusal, on another's.
            gives_way = is_row and earlier is not None and (value == "" or _stops(name, earlier))
            if _stops(name, value) or not (only_stops or gives_way or name == "deceased"):
                details[name] = value, version
    kept = stored_names(batch.deps.config)
    return {name: each for name, each in details.items() if name in kept or name not in NAMES}


def addresses_in(record: Contact) -> dict[str, str]:
    """By channel."""
    given = {channel: record.details.get(name) for name, channel in _ADDRESS_OF.items()}
    return {channel: str(value) for channel, value in given.items() if value}


def upsert_recipients(batch: Batch, details_of: Mapping[str, Details]) -> dict[str, RecordOutcome]:
    deps, before = batch.deps, {who: batch.people[who] for who in details_of}
    outdated: dict[str, set[str]] = {who: set() for who in details_of}
    _register_emails(batch, details_of)

    def upserted(who: str, person: Recipient) -> Recipient:
        return _upserted(batch, person, details_of[who], outdated[who])

    def write(who: str) -> Recipient:
        phone = before[who].addresses.get("sms")
        if phone and details_of[who].get("phone", phone)[0] != phone.value:
            note_former_holder(deps, phone.key, before[who].id)
        return update(deps.store, before[who], partial(upserted, who))

    new = {who: [upserted(who, person)] for who, person in before.items() if not person.etag}
    after = create_together(deps, new)
    rest = [who for who in before if who not in after]
    after |= zip(rest, deps.runtime.gather(write, rest), strict=True)
    batch.people |= after
    batch.readdressed |= {
        who
        for who, person in after.items()
        if not person.erased and (person.readdressed or _may_be_reached_anew(before[who], person))
    }
    return {who: _outcome(before[who], after[who], outdated[who]) for who in before}


def _upserted(batch: Batch, person: Recipient, details: Details, outdated: set[str]) -> Recipient:
    """It adds to `outdated` the details that it leaves, because the person has newer ones."""
    if person.erased:
        return person
    deps, changed = batch.deps, person
    for name, (value, version) in details.items():
        if (new := _with_detail(deps, changed, name, value)) == changed:
            known = person.versions.get(name)
            if known and not (batch.from_feed and known.is_before(version)):
                batch.note_unchanged(person.id, name)
            else:  # a blank, or a message's word, which nothing older may undo
                changed = replace(changed, versions=changed.versions | {name: version})
        elif _is_outdated(batch, person, name, version) or _would_undo_feed(batch, changed, new):
            # A file's age is only a guess, unless --as-of gave it. No refusal hangs on a guess.
            is_guess = version.changed_at not in (0, version.as_of)
            if _stops(name, value) and is_guess:
                changed = new
            else:
                outdated.add(name)
        else:
            changed = replace(new, versions=new.versions | {name: version})
    if batch.is_live:
        changed = _with_feed_history(batch, person, changed)
    if person.etag and changed == person:
        return person
    phone = changed.addresses.get("sms")
    phones = tuple(dict.fromkeys([*person.phones, *([phone.key] if phone else [])]))[-10:]
    until = keep_until(Recipient, deps.config, batch.now)
    is_new_address = bool(person.etag) and _may_be_reached_anew(person, changed)
    readdressed = person.readdressed or is_new_address
    return replace(changed, phones=phones, readdressed=readdressed, next_check_at=until)


def _register_emails(batch: Batch, details_of: Mapping[str, Details]) -> None:
    """An unsubscribe link needs the address's Consent, and its event needs its holders."""
    deps, has_events = batch.deps, bool(batch.deps.config.events.bus)
    holders: dict[str, list[str]] = {}
    for who, details in details_of.items():
        person, email = batch.people[who], details.get("email", ("",))[0]
        is_new = email != person.addresses.get("email", ("",))[0]
        if email and not person.erased and (is_new or has_events):
            holders.setdefault(address_key(deps, "email", email), []).extend(
                [person.id] * has_events
            )
    if holders:
        stored = deps.store.get_many(Consent, keys := sorted(holders))
        consents = {key: stored.get(key) or Consent(id=key) for key in keys}
        update_all(deps, consents, lambda key, consent: consent.with_holders(holders[key]))


def _outcome(before: Recipient, after: Recipient, outdated: set[str]) -> RecordOutcome:
    if after.erased:
        return "stale"
    if not before.etag:
        return "created"
    is_same = after is before or before == replace(
        after, **{name: getattr(before, name) for name in _BOOKKEEPING}
    )
    return "updated" if not is_same else "stale" if outdated else "unchanged"


def replan_for_new_address(batch: Batch, reference: str) -> None:
    """After the batch's own visits, so that no time is repeated that they are about to change."""
    deps, person = batch.deps, batch.people[reference]
    replanner = Replanner(deps.config, deps.runtime.now(), person.timezone, batch.catch_up)
    for visit in owned_by(deps.store, Appointment, person.id):
        if visit.id not in batch.planned_afresh:
            batch.due_soon |= replan_visit(deps, visit, replanner, readdressed=True) or set()

    def finish(current: Recipient) -> Recipient:
        is_done = current.readdressed and current.addresses == person.addresses
        return replace(current, readdressed=False) if is_done else current

    update(deps.store, person, finish)


def _stops(name: str, value: object) -> bool:
    return value is True if name == "deceased" else value is False  # a consent


def _is_outdated(batch: Batch, person: Recipient, name: str, version: Version) -> bool:
    older = version.is_before(person.versions.get(name, Version()))
    return older or batch.confirmed_later(person.id, name)


def _with_feed_history(batch: Batch, old: Recipient, new: Recipient) -> Recipient:
    feed = old.feed or FeedHistory()
    if (before := _ways_to_reach(old)) != (after := _ways_to_reach(new)):
        feed = feed.with_change(before, after, batch.now)
    feed = feed.with_messages(batch.patient_messages.get(old.reference, ()))
    return new if feed == FeedHistory() else replace(new, feed=feed)


def _would_undo_feed(batch: Batch, person: Recipient, new: Recipient) -> bool:
    if not ((feed := person.feed) and batch.may_predate_feed):
        return False
    brought = set(_ways_to_reach(new)) - set(_ways_to_reach(person))
    return any(feed.has_just_replaced(each, batch.now) for each in brought)


def _ways_to_reach(person: Recipient) -> list[str]:
    """A refusal is none of these, so that no feed's word can keep one out."""
    channels, addresses = ("sms", "email"), person.addresses
    ways = [addresses[each].key if each in addresses else f"no-{each}" for each in channels]
    return ways + [f"{each}-consent" for each in channels if each not in person.no_consent]


def _with_detail(deps: Dependencies, person: Recipient, name: str, value: Any) -> Recipient:
    if channel := _ADDRESS_OF.get(name):
        others = {each: address for each, address in person.addresses.items() if each != channel}
        given = {channel: Address(value, address_key(deps, channel, value))} if value else {}
        return replace(person, addresses=others | given)
    if channel := _CONSENT_OF.get(name):
        refused = set(person.no_consent) - {channel} if value else {*person.no_consent, channel}
        return replace(person, no_consent=tuple(sorted(refused)))
    if name in NAMES:
        return replace(person, names={k: v for k, v in (person.names | {name: value}).items() if v})
    return replace(person, **{name: value})


def _may_be_reached_anew(before: Recipient, after: Recipient) -> bool:
    gained = after.addresses.keys() - before.addresses.keys()
    kept = after.addresses.keys() & before.addresses.keys() - {"push"}
    changed = any(after.addresses[channel] != before.addresses[channel] for channel in kept)
    return bool(gained or changed or after.timezone != before.timezone)
