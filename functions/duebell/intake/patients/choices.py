"""Reads which addresses a record gives. `domain/patients/contacts.py` has the rule."""

from collections.abc import Iterator
from datetime import date

from duebell.config.model import Config
from duebell.domain.patients.contacts import coming_of_age
from duebell.domain.patients.details import ADDRESSES, GUARDIANS
from duebell.domain.patients.recipient import GUARANTOR, GUARDIAN, Address, RankedAddress
from duebell.domain.record import day_of
from duebell.formats.records.models import AppointmentRecord, Contact, PatchRecord, SourceRecord
from duebell.formats.tables.names import is_a_guardians
from duebell.ports import Dependencies
from duebell.privacy.consent import address_key

_FIRST_COLUMN = 1
_CHANNELS = {name: channel for channel, name in (*ADDRESSES.items(), *GUARDIANS.items())}


def choices_in_record(deps: Dependencies, record: object) -> list[RankedAddress] | None:
    """None if it does not say. It is empty if the record had only one address to choose from."""
    if not isinstance(record, Contact):
        return None
    given, columns = record.model_fields_set, _mapped_columns(deps.config, record)
    if given.isdisjoint(GUARDIANS.values()) and not columns:
        # A whole record with the patient's address has left the guardian out. A patch has not.
        is_whole = isinstance(record, AppointmentRecord)
        return [] if is_whole and not given.isdisjoint(ADDRESSES.values()) else None
    chosen = []
    for channel, guardians_field in GUARDIANS.items():
        guardian = "" if _is_adult(deps, record) else getattr(record, guardians_field)
        own, rank = getattr(record, ADDRESSES[channel]), columns.get(ADDRESSES[channel])
        if guardian:
            chosen.append(_ranked(deps, channel, guardian, GUARDIAN))
        if rank is not None or (own and guardians_field in given):
            chosen.append(_ranked(deps, channel, own, _FIRST_COLUMN if rank is None else rank))
    return chosen


def mentions_in_record(deps: Dependencies, record: Contact) -> Iterator[RankedAddress]:
    """Every address in it, used or not. There are none unless a plan is confidential."""
    for name, position, value in record.mentioned:
        is_guardians = name in GUARDIANS.values() and not _is_adult(deps, record)
        rank = _guardians_rank(deps, record) if is_guardians else position
        yield _ranked(deps, _CHANNELS[name], value, rank)


def _guardians_rank(deps: Dependencies, record: Contact) -> int:
    """Somebody who is an adult now may have been a child at a past visit."""
    is_past = _day_of(deps, record) < day_of(deps.runtime.now(), deps.config.zone)
    return GUARDIAN if record.birth_date or is_past else GUARANTOR


def _mapped_columns(config: Config, record: Contact) -> dict[str, int]:
    """The rank of each address that came from a list of the clinic's, which may hold a guardian."""
    ranks = {}
    for name, position in () if isinstance(record, PatchRecord) else record.columns.items():
        if len(headers := config.import_.headers_of(name)) >= max(2, position):
            is_guardians = getattr(record, name) and is_a_guardians(headers[position - 1])
            ranks[name] = GUARDIAN if is_guardians else position
    return ranks


def _is_adult(deps: Dependencies, record: Contact) -> bool:
    born = record.birth_date
    return bool(born and coming_of_age(born) <= _day_of(deps, record))


def _day_of(deps: Dependencies, record: Contact) -> date:
    """The day of its visit, or else today."""
    start = record.start if isinstance(record, SourceRecord) else None
    return start.date() if start else day_of(deps.runtime.now(), deps.config.zone)


def _ranked(deps: Dependencies, channel: str, value: str, rank: int) -> RankedAddress:
    return RankedAddress(Address(value, value and address_key(deps, channel, value)), channel, rank)
