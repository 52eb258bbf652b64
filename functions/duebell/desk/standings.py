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
from duebell.queries import reminders_of, survivor_of
from duebell.sending.eligibility import lacks_address, not_live


class VisitStanding(NamedTuple):
    visit: Appointment
    history: VisitHistory
    reach: Reach
    standing: Standing


def read_standings(deps: Dependencies, visits: Sequence[Appointment]) -> Iterator[VisitStanding]:
    store, now = deps.store, deps.runtime.now()
    keys = dict.fromkeys(visit.recipient_key for visit in visits if visit.recipient_key)
    people = {
        key: survivor_of(store, each) for key, each in store.get_many(Recipient, keys).items()
    }
    consents = read_consents(deps, list(people.values()))
    reminders = store.get_many(Reminder, dict.fromkeys(id for v in visits for id in v.reminder_ids))
    for visit in visits:
        person = people.get(visit.recipient_key) or Recipient(id=visit.recipient_key)
        own = [reminders[id] for id in visit.reminder_ids if id in reminders]
        if visit.recipient_key and not visit.knows_earlier:
            found = reminders_of(store, person, prefix=f"{visit.id[:100]}.")
            own = [*(each for each in found if each.source == f"{visit.KIND}/{visit.id}"), *own]
        history, reach = (
            VisitHistory(visit, person, own),
            reach_of(deps.config, person, visit, consents),
        )
        yield VisitStanding(visit, history, reach, standing_of(history, reach, now))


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
