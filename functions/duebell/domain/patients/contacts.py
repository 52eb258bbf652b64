"""Which of a patient's addresses a visit's messages may go to.

A record can give several addresses for one channel: the guardian's, and each column of the
patient's own. A visit keeps to the ones that its own record chose. A patient's new address replaces
only one that came from the same column, so no other record can turn a visit to a guardian.
"""

import json
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from duebell.domain.patients.recipient import GUARDIAN, Address, RankedAddress, Recipient

ADULT = str(date.min)  # This is `adult_from` for somebody who has come of age.

_ADULT_YEARS = 18
_EXACT_YEARS = 2  # No visit is booked further ahead than this.


class Choice(NamedTuple):
    """An address that a visit's own record gave. The patient's record has its value."""

    channel: str
    rank: int  # GUARDIAN, or the position of its column
    key: str  # empty if every column was blank


def as_text(choices: Iterable[Choice]) -> str:
    return json.dumps(sorted(choices), separators=(",", ":"))


def as_contacts(chosen: Iterable[RankedAddress]) -> str:
    return as_text(Choice(each.channel, each.rank, each.address.key) for each in chosen)


@lru_cache(maxsize=64)  # Nearly all visits have none.
def choices_in(text: str) -> tuple[Choice, ...]:
    return tuple(Choice(*each) for each in json.loads(text or "[]"))


def coming_of_age(birth_date: date) -> date:
    """Somebody born on 29 February is of age on 1 March."""
    first = birth_date.replace(year=birth_date.year + _ADULT_YEARS, day=1)
    return date.fromordinal(first.toordinal() + birth_date.day - 1)


def adult_from(birth_date: date, today: date) -> str:
    """All that is stored of a birth date. It is exact only while a visit could depend on it."""
    day = coming_of_age(birth_date)
    if day <= today:
        return ADULT
    return str(day if day.year <= today.year + _EXACT_YEARS else date(day.year, 1, 1))


def addresses_for(
    person: Recipient, contacts: str, day: date, *, with_guardian: bool = True
) -> dict[str, Address]:
    """By channel. `contacts` is the visit's, and is empty if its record gave no details at all."""
    if not person.choices:
        return person.addresses
    known = {each.address.key: each.address for each in person.choices}
    choices = choices_in(contacts)
    own = {each.channel: each for each in choices if each.rank != GUARDIAN}
    addresses = {}
    for channel, current in person.addresses.items():
        if not contacts or _may_follow(person, own.get(channel), current):
            addresses[channel] = current
        elif channel in own and own[channel].key in known:
            addresses[channel] = known[own[channel].key]
    if not with_guardian or person.is_adult_on(day):
        return addresses
    given = {c.channel: known[c.key] for c in choices if c.rank == GUARDIAN and c.key in known}
    return addresses | (given if contacts else person.guardian)


def _may_follow(person: Recipient, choice: Choice | None, current: Address) -> bool:
    """Whether the patient's current address may stand for the one that a visit chose."""
    ranks = {each.rank for each in person.choices if each.address == current}
    if not choice:
        return GUARDIAN not in ranks
    return choice.key == current.key or ranks <= {choice.rank}
