"""Reads all that `standing_of` needs, for many visits at once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.domain.addresses import CHANNELS, Channel
from duebell.domain.history import VisitHistory
from duebell.domain.recipient import Consent, Recipient
from duebell.domain.reminder import Reminder
from duebell.domain.source import Appointment, Source
from duebell.domain.standing import OBSTACLES, Reach, Standing, standing_of
from duebell.ports import Dependencies
from duebell.queries import survivor_of, unlisted_reminders
from duebell.sending.eligibility import lacks_address, not_live


class VisitStanding(NamedTuple):
    visit: Appointment
    history: VisitHistory
    reach: Reach
    standing: Standing
    is_given_away: bool = False  # then `visit` is as its former patient knew it, and cancelled


def read_standings(deps: Dependencies, visits: Sequence[Appointment]) -> Iterator[VisitStanding]:
    """For each visit's patient, and for anybody who was told of it while it was theirs."""
    config, store, now = deps.config, deps.store, deps.runtime.now()
    reminders = store.get_many(Reminder, dict.fromkeys(id for v in visits for id in v.reminder_ids))
    keys = [*(v.recipient_key for v in visits), *(r.recipient_key for r in reminders.values())]
    stored = store.get_many(Recipient, dict.fromkeys(filter(None, keys)))
    people = {key: survivor_of(store, each) for key, each in stored.items()}
    consents = read_consents(deps, list(people.values()))

    def assess(visit: Appointment, own: list[Reminder], is_given_away: bool) -> VisitStanding:
        person = people.get(visit.recipient_key) or Recipient(id=visit.recipient_key)
        history, reach = VisitHistory(visit, person, own), reach_of(config, person, visit, consents)
        tells = is_given_away or bool(config.plan_named(visit.plan).on_cancelled)
        standing = standing_of(history, reach, now, tells_cancellations=tells)
        return VisitStanding(visit, history, reach, standing, is_given_away)

    for visit in visits:
        own = unlisted_reminders(store, visit) + [
            reminders[id] for id in visit.reminder_ids if id in reminders
        ]
        yield (current := assess(visit, own, False))
        others = (each for each in own if each.notices and each.id not in current.history.reminders)
        in_order = sorted(others, key=lambda each: each.notices[-1].at)
        latest = {
            people.get(r.recipient_key, Recipient(id=r.recipient_key)).id: r for r in in_order
        }
        yield from (assess(_as_it_was(visit, each), own, True) for each in latest.values())


def _as_it_was(visit: Appointment, reminder: Reminder) -> Appointment:
    quote = reminder.notices[-1].quote or visit.quote
    return Appointment(
        id=visit.id,
        status="cancelled",
        recipient=reminder.recipient,
        recipient_key=reminder.recipient_key,
        start_at=quote.start_at,
        timezone=quote.timezone or visit.timezone,
        location=quote.location,
    )


def read_consents(deps: Dependencies, people: Sequence[Recipient]) -> dict[str, Consent]:
    keys = (address.key for person in people for address in person.addresses.values())
    return deps.store.get_many(Consent, dict.fromkeys(keys))


def reach_of(
    config: Config, person: Recipient, source: Source | None, consents: Mapping[str, Consent]
) -> Reach:
    found = {channel: _obstacle(config, channel, person, source, consents) for channel in CHANNELS}
    zone = ZoneInfo(person.timezone or (source and source.timezone) or config.timezone)
    return Reach({channel: why for channel, why in found.items() if why}, config.quiet, zone)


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
    address = person.addresses.get(channel)
    consent = consents.get(address.key) if address else None
    is_rehearsal, has_none = (
        settings.provider == "sandbox",
        lacks_address(settings, person, channel),
    )
    why_not_live = not_live(config, person.reference, source, address)
    if why_not_live == "location-not-live":
        return why_not_live
    if refusal := person.refuses(channel) or (consent.blocked_by if consent else ""):
        return refusal if refusal in OBSTACLES else "opted-out"
    if has_none or (is_rehearsal and not address):
        return "no-address"
    return why_not_live or ("rehearsal" if is_rehearsal else None)
