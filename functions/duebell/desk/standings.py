"""Reads all that `standing_of` needs, for many visits at once."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from duebell.addressing import addressed
from duebell.config.confidential import is_confidential
from duebell.config.model import Config
from duebell.content.messages import missing_details
from duebell.domain.channels import CHANNELS, REPLY_CHANNEL, Channel
from duebell.domain.copying import replace
from duebell.domain.patients.consent import WRONG_NUMBER, Consent
from duebell.domain.patients.contacts import as_contacts
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import Quote
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import Appointment, Source
from duebell.domain.schedule.standing import OBSTACLES, Reach, Standing, standing_of
from duebell.ports import Dependencies, Key, Store
from duebell.queries import survivor_of
from duebell.sending.eligibility import lack_of_address, not_live, zone_of


class VisitStanding(NamedTuple):
    visit: Appointment
    history: VisitHistory
    reach: Reach
    standing: Standing
    is_given_away: bool = False  # then `visit` is as its former patient knew it, and cancelled
    is_confidential: bool = False

    @property
    def seen(self) -> str:
        """It changes with each call, and with anything that the desk would dial or say."""
        response = self.visit.response
        asked_at = response.at if response and response.answer == "rebook" else 0
        calls = [call.at for call in self.history.calls]
        said = self.visit.checksum, self.standing.missed_step, asked_at, self.phone, calls
        return f"{zlib.crc32(repr(said).encode()):08x}"

    @property
    def phone(self) -> str:
        """What the desk dials, perhaps with an extension."""
        person = self.history.person
        if person.deceased:
            return ""
        # Nothing shows that a number with an extension is the patient's alone.
        return (
            person.phone.value if person.phone else "" if self.is_confidential else person.dial_only
        )

    @property
    def can_confirm(self) -> bool:
        return self.visit.state == "booked" and not self.standing.doubt


def read_standings(
    deps: Dependencies, visits: Sequence[Appointment], *, consistent: bool = True
) -> Iterator[VisitStanding]:
    """For each visit's patient, and for anybody who was told of it while it was theirs."""
    config, store, now = deps.config, deps.store, deps.runtime.now()
    reminders, stored = _reminders_and_people(store, visits, consistent)
    people = {key: survivor_of(store, each) for key, each in stored.items()}
    people |= {each.id: each for each in people.values()}
    consents = read_consents(deps, list(people.values()), consistent=consistent)

    def assess(visit: Appointment, own: list[Reminder], is_given_away: bool) -> VisitStanding:
        person = people.get(visit.recipient_key) or Recipient(id=visit.recipient_key)
        person = addressed(deps, person, visit)
        reach = reach_of(config, person, visit, consents)
        reach = replace(reach, missing=_missing(config, visit, person, reach, now))
        is_wrong = reach.obstacles.get(REPLY_CHANNEL) == WRONG_NUMBER
        history = VisitHistory(visit, person, own, config.step_templates, has_wrong_number=is_wrong)
        tells = is_given_away or bool(config.plan_named(visit.plan).on_cancelled)
        standing = standing_of(history, reach, now, tells_cancellations=tells)
        return VisitStanding(
            visit, history, reach, standing, is_given_away, is_confidential(config, visit)
        )

    for visit in visits:
        own = [reminders[id] for id in visit.reminder_ids if id in reminders]
        yield (current := assess(visit, own, False))
        latest = {}
        for _, key, reference, quote in _everybody_told(visit, own):
            person = people.get(key) or Recipient(id=key)
            person = replace(person, reference=person.reference or reference)  # it may have expired
            if not (person.erased or current.history.is_theirs(key)) and person.reference:
                latest[person.id] = _as_it_was(visit, person, quote or visit.quote, own)
        yield from (assess(each, own, True) for each in latest.values())


def _reminders_and_people(
    store: Store, visits: Sequence[Appointment], consistent: bool
) -> tuple[dict[str, Reminder], dict[str, Recipient]]:
    """In one round trip, unless a reminder went to somebody whom its visit no longer names."""
    keys = dict.fromkeys(visit.recipient_key for visit in visits)
    keys |= dict.fromkeys(call.recipient_key for visit in visits for call in visit.calls)
    wanted: list[Key] = [(Recipient, key) for key in keys if key]
    wanted += ((Reminder, id) for visit in visits for id in visit.reminder_ids)
    found = store.get_all(dict.fromkeys(wanted), consistent=consistent)
    reminders = {id: each for (kind, id), each in found.items() if kind is Reminder}
    people = {id: each for (kind, id), each in found.items() if kind is Recipient}
    others = sorted({each.recipient_key for each in reminders.values()} - keys.keys())
    return reminders, people | (store.get_many(Recipient, others) if others else {})


def _everybody_told(
    visit: Appointment, reminders: list[Reminder]
) -> list[tuple[float, str, str, Quote | None]]:
    """When, whom (by key and reference) and what. Oldest first."""
    told = [(n.at, r.recipient_key, r.recipient, n.quote) for r in reminders for n in r.notices]
    told += [(call.at, call.recipient_key, "", call.quote) for call in visit.calls if call.quote]
    return sorted(told, key=lambda each: each[0])


def _as_it_was(
    visit: Appointment, person: Recipient, quote: Quote, reminders: list[Reminder]
) -> Appointment:
    """The desk calls whoever was told, which may have been a guardian."""
    own = (each for each in reminders if each.recipient_key in person.chart_keys)
    told = {notice.address_key for each in own for notice in each.notices}
    used = (each for each in person.choices if each.address.key in told)
    return Appointment(
        id=visit.id,
        status="cancelled",
        recipient=person.reference,
        recipient_key=person.id,
        start_at=quote.start_at,
        timezone=quote.timezone or visit.timezone,
        location=quote.location,
        plan=quote.plan,
        contacts=as_contacts(used),
        confidential_plan=visit.confidential_plan,
        calls=visit.calls,
    )


def read_consents(
    deps: Dependencies, people: Sequence[Recipient], *, consistent: bool = True
) -> dict[str, Consent]:
    keys = dict.fromkeys((Consent, each.key) for person in people for each in person.all_addresses)
    return {each.id: each for each in deps.store.get_all(keys, consistent=consistent).values()}


def reach_of(
    config: Config, person: Recipient, source: Source | None, consents: Mapping[str, Consent]
) -> Reach:
    """`person` has only the addresses for this source, as `addressed` gives them."""
    found = {channel: _obstacle(config, channel, person, source, consents) for channel in CHANNELS}
    zone = zone_of(config, person, source)
    phone = person.phone
    is_held = bool(phone and phone.key in consents and consents[phone.key].is_held)
    obstacles: dict[str, str] = {channel: why for channel, why in found.items() if why}
    return Reach(obstacles, config.quiet, zone, is_held)


def _missing(
    config: Config, visit: Appointment, person: Recipient, reach: Reach, now: float
) -> dict[str, tuple[str, ...]]:
    """A past visit's data has been dropped, so only a coming one can lack any."""
    missing = {}
    steps = dict.fromkeys((each.template, each.channels) for each in visit.steps)
    for template, channels in steps if visit.start_at > now else ():
        usable = (each for each in channels if each not in reach.obstacles)
        lacks = (missing_details(config, template, each, visit, person) for each in usable)
        if (first := next(lacks, ())) and all(lacks):
            missing[template] = first
    return missing


def _obstacle(
    config: Config,
    channel: Channel,
    person: Recipient,
    source: Source | None,
    consents: Mapping[str, Consent],
) -> str | None:
    """What a sender would find, the most telling first."""
    if not (settings := config.channels.get(channel)):
        return "no-channel"
    address = person.address_on(channel)
    consent = consents.get(address.key) if address else None
    blocked_by = consent.for_person(person, channel).blocked_by if consent else ""
    is_rehearsal = settings.provider == "sandbox"
    why_not_live = not_live(config, person.reference, source, address)
    if why_not_live == "location-not-live":
        return why_not_live
    if blocked_by == WRONG_NUMBER:
        return WRONG_NUMBER
    if refusal := person.refuses(channel) or blocked_by:
        return refusal if refusal in OBSTACLES else "opted-out"
    if lack := lack_of_address(config, person, source, channel):
        return lack
    if is_rehearsal and not address:
        return "no-address"
    return why_not_live or ("rehearsal" if is_rehearsal else None)
