"""Finds the patients and visits that a receptionist's words may mean."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from duebell.desk.visibility import sees_patient
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients import addresses
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.fields import REFERENCE_PATTERN
from duebell.formats.records.models import stored_names
from duebell.ports import Dependencies
from duebell.privacy.consent import address_key, find_recipient
from duebell.privacy.erasure import is_known
from duebell.privacy.former_holders import people_at
from duebell.privacy.name_search import find_by_name
from duebell.queries import read_recipient, survivors_of

_MAX_NAMESAKES = 100  # at all sites together
_ZEROS = "Check for leading zeros and capitals."


@dataclass(frozen=True)
class Matches:
    people: list[Recipient] = field(default_factory=list)
    visits: list[Appointment] = field(default_factory=list)  # These were asked for by their id.
    # Those who have or had the phone, at any site, if that is how anybody was found.
    phone_key: str = ""
    holders: list[Recipient] = field(default_factory=list)
    is_choice: bool = False  # The people are namesakes, and only one of them is meant.
    note: str = ""  # why there is nothing, if there is nothing


def by_key(deps: Dependencies, key: str) -> Matches:
    people = _shown(deps, [read_recipient(deps.store, key)])
    return Matches(people, note="This patient is no longer on file.")


def by_chart(deps: Dependencies, reference: str) -> Matches:
    people = [find_recipient(deps, each) for each in _in_any_case(reference)]
    known = [each for each in people if is_known(deps.store, each)]
    exact = known[:1] if known and known[0] is people[0] else known
    return Matches(_shown(deps, exact), note=f"There is no such chart{_here(deps)}. {_ZEROS}")


def by_appointment(deps: Dependencies, id: str) -> Matches:
    found = deps.store.get_many(Appointment, _in_any_case(id))
    visits = [found[id]] if id in found else list(found.values())
    return Matches(visits=visits, note=f"There is no such appointment{_here(deps)}. {_ZEROS}")


def by_phone(deps: Dependencies, phone: str) -> Matches:
    key = address_key(deps, REPLY_CHANNEL, phone)
    holders = people_at(deps, key)
    note = f"No patient{_here(deps)} is or was texted at this number."
    return Matches(
        _shown(deps, holders), phone_key=key if holders else "", holders=holders, note=note
    )


def by_name(deps: Dependencies, name: str) -> Matches:
    if not stored_names(deps.config):
        return Matches(
            note="duebell is set up to keep no names. Type a phone, a chart or an appointment."
        )
    if (found := find_by_name(deps, name, _MAX_NAMESAKES)) is None:
        return Matches(note="Many patients have this name. Type more of it, a phone or a chart.")
    note = f"No patient{_here(deps)} has this name, chart or appointment."
    people = _shown(deps, found)
    return Matches(people, is_choice=len(people) > 1, note=note)


def by_anything(deps: Dependencies, text: str) -> Matches:
    """Digits may be a phone, a chart and an appointment at once, so each is tried."""
    note = f"There is no such chart or appointment{_here(deps)}, and it is no whole phone number."
    note += f" {_ZEROS}"
    phone = chart = visit = Matches(note=note)
    with suppress(ValueError):
        phone = by_phone(deps, addresses.phone(text, deps.config.country))
    if re.fullmatch(REFERENCE_PATTERN, text):
        chart, visit = by_chart(deps, text), by_appointment(deps, text)
    is_name = not (re.search(r"\d", text) or phone.holders)
    if is_name and not (chart.people or visit.visits):
        return by_name(deps, text)
    people = survivors_of(deps.store, (*chart.people, *phone.people))
    return Matches(people, visit.visits, phone.phone_key, phone.holders, note=phone.note)


def _in_any_case(reference: str) -> list[str]:
    """A reference is found by its hash, so each usual way to write it is tried, as typed first."""
    cases = (str.upper, str.lower, str.title, str.capitalize)
    return list(dict.fromkeys([reference, *(case(reference) for case in cases)]))


def _shown(deps: Dependencies, people: list[Recipient]) -> list[Recipient]:
    people = [each for each in survivors_of(deps.store, people) if not each.erased]
    is_seen = deps.runtime.gather(lambda each: sees_patient(deps, each), people)
    return [each for each, is_so in zip(people, is_seen, strict=True) if is_so]


def _here(deps: Dependencies) -> str:
    return " that you may see" if deps.viewer and deps.config.locations else ""
