"""Only the right people: where a visit's messages may go, and what is kept of a birth date."""

from collections.abc import Iterator

import msgspec

from duebell_tools.simulator.family_practice.desk import DeskRound
from duebell_tools.simulator.family_practice.messages import Line
from duebell_tools.simulator.family_practice.model import FamilyPractice
from duebell_tools.simulator.family_practice.people import MOTHER
from duebell_tools.simulator.family_practice.truth import Records, Visit

_FAR_YEARS = 3  # No visit can depend on the very day of an 18th birthday that is further off.


def check_addresses(practice: FamilyPractice, lines: list[Line]) -> Iterator[str]:
    for line in lines:
        if line.records:
            yield from _check_line(practice, line)
    for read in practice.desk.rounds:
        for visit in read.coming:
            yield from _check_listing(practice, read, visit, lines)
    yield from _check_birth_dates(practice)


def addresses_given_for(practice: FamilyPractice, records: Records, visit: Visit) -> set[str]:
    """A patient's new number serves all their visits, unless it is their guardian's."""
    id = visit.patient.id
    guardians = {x for ward, each in records.guardians if ward == id for x in each.contact if x}
    pairs = zip(visit.patient.contact, records.contacts[id], strict=True)
    addresses = {given if current in guardians else current for given, current in pairs}
    # A list of phones is read only as far as its first number, and has no birth date.
    if practice.settings.lists_phones:
        addresses |= set(visit.patient.contact)
    if visit.guardian and (visit.is_a_minors or practice.settings.lists_phones):
        addresses |= set(visit.guardian.contact)
    return addresses - {""}


def may_lack_a_private_address(practice: FamilyPractice, visit: Visit) -> bool:
    """Unless they have had a phone of their own at all times. Only the mother's is ever shared."""
    id, history = visit.patient.id, practice.system.history
    phones = {each.contacts[id].phone for each in history if id in each.contacts}
    return visit.is_confidential and not phones.isdisjoint({"", MOTHER.contact.phone})


def _check_line(practice: FamilyPractice, line: Line) -> Iterator[str]:
    versions = [(records, records.visits[line.visit]) for records in line.records]
    if not any(line.to in addresses_given_for(practice, *each) for each in versions):
        yield f"right people: {line} went to an address that was not given for it"
    channel = line.call.message.channel
    if not any(channel in practice.settings.channels_of(visit.kind) for _, visit in versions):
        yield f"channel: {line} went by {channel}, which its plan does not use"
    if not all(visit.is_confidential for _, visit in versions):
        return
    if not any(line.to in private_addresses(practice, *each) for each in versions):
        yield f"confidential: {line} went to an address that is not the patient's alone"
    if line.is_shared:
        yield f"confidential: {line} shared a message with another visit"


def _check_listing(
    practice: FamilyPractice, read: DeskRound, visit: Visit, lines: list[Line]
) -> Iterator[str]:
    listed = read.listed.get(visit.id)
    reason = listed.reason if listed else "nothing"
    if reason == "no-private-address" and not may_lack_a_private_address(practice, visit):
        yield f"confidential: {visit.id} has an address that will do, and is listed as {reason}"
    conversations = (*practice.desk.calls, *practice.confirmations)
    was_reached = any(x.visit.id == visit.id and x.at < read.began_at for x in conversations)
    was_reached |= any(x.visit == visit.id and x.call.arrived_at < read.ended_at for x in lines)
    has_nowhere = visit.is_confidential and not private_addresses(practice, read.records, visit)
    if has_nowhere and not was_reached and reason != "no-private-address":
        yield f"confidential: {visit.id} has no private address, and is listed as {reason}"


def private_addresses(practice: FamilyPractice, records: Records, visit: Visit) -> set[str]:
    """As far as the records show."""
    id = visit.patient.id
    others = [contact for patient, contact in records.contacts.items() if patient != id]
    others += [guardian.contact for _, guardian in records.guardians if guardian.id != id]
    return addresses_given_for(practice, records, visit).difference(*others)


def _check_birth_dates(practice: FamilyPractice) -> Iterator[str]:
    stored = msgspec.json.encode(practice.cloud.store.dump()).decode()
    year = max(visit.wall.year for visit in practice.system.visits.values())
    for patient in practice.patients.values():
        born = patient.born
        forms = [f"{born}", f"{born:%m/%d/%Y}", f'"{born:%Y%m%d}"']
        if not year <= patient.adult_from.year <= year + _FAR_YEARS:
            forms.append(f'{born:-%m-%d}"')
        if any(form in stored for form in forms):
            yield f"birth date: the table shows when {patient.id} was born"
