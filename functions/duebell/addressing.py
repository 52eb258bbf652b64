"""Says where the messages about a visit may go. Senders, the desk and the report all ask here."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

from duebell.config.confidential import is_confidential
from duebell.domain.copying import replace
from duebell.domain.patients.contacts import addresses_for
from duebell.domain.patients.recipient import Address, Recipient
from duebell.domain.record import day_of
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import Appointment, Source
from duebell.ports import Dependencies
from duebell.queries import known_at, owned_by, survivors_of


def addressed(deps: Dependencies, person: Recipient, source: Source | None) -> Recipient:
    """A copy of the patient that has only the addresses for this visit. It is never stored."""
    if not isinstance(source, Appointment):
        zone = ZoneInfo(person.timezone) if person.timezone else deps.config.zone
        addresses = addresses_for(person, "", day_of(deps.runtime.now(), zone))
    elif is_confidential(deps.config, source):
        day = day_of(source.start_at, source.zone)
        own = addresses_for(person, source.contacts, day, with_guardian=False)
        addresses = {c: each for c, each in own.items() if _is_private(deps, person, c, each)}
    else:
        addresses = addresses_for(person, source.contacts, day_of(source.start_at, source.zone))
    return person if addresses is person.addresses else replace(person, addresses=addresses)


def phones_in_use(deps: Dependencies, person: Recipient) -> list[Address]:
    """Their own, and those of their coming visits or else their last. Any other is an old one."""
    found = owned_by(deps.store, Appointment, person.id) if person.choices else ()
    visits = sorted((each for each in found if each.plan), key=lambda each: each.start_at)
    coming = [each for each in visits if each.start_at > deps.runtime.now()]
    phones = (addressed(deps, person, each).phone for each in (None, *(coming or visits[-1:])))
    return list(dict.fromkeys(filter(None, (person.phone, *phones))))


def history_of(
    deps: Dependencies, visit: Appointment, person: Recipient, reminders: Iterable[Reminder]
) -> VisitHistory:
    """As a sender sees it, to whom a sandbox's message counts. `person` is already addressed."""
    config = deps.config
    return VisitHistory(visit, person, reminders, config.step_templates, config.sandboxed)


def _is_private(deps: Dependencies, person: Recipient, channel: str, address: Address) -> bool:
    """Whether it is the patient's alone. A webhook finds its own, of which duebell cannot tell."""
    if person.is_guardians(address) or deps.config.writes_its_own(channel):
        return False
    people = known_at(deps.store, address.key)
    holders = (p for p in people if address.key in p.address_keys or address.key in p.mentioned)
    return all(each.id == person.id or each.erased for each in survivors_of(deps.store, holders))
