"""Finds patients by name, and keeps the index entries for that. None of them holds a name."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from duebell import table
from duebell.domain.patients.name_keys import (
    SEVERAL,
    Filing,
    OtherSurname,
    filings_of,
    filings_typed,
    has_codes,
)
from duebell.domain.patients.recipient import Recipient
from duebell.ports import Conflict, Deleted, Dependencies
from duebell.queries import read_keys, survivors_of

_SPARE_READS = 20  # An index hit may prove to be somebody else, or a second chart of one patient.
_KEYS_A_QUERY = 2000
_AFTER_RETENTION_S = 3600  # By then, upkeep has decided whether the patient's name is kept.


def find_by_name(deps: Dependencies, text: str, limit: int) -> list[Recipient] | None:
    """None if more than `limit` people may match. A merged chart's name finds its survivor.

    One word must be a whole surname, and each other word must begin another word of the name.
    """
    typed, most = filings_typed(text), limit + _SPARE_READS
    ranges = [(each, start) for each in typed for start in _starts(deps, each)]
    hits = deps.runtime.gather(lambda each: _ids_in(deps, *each, most + 1), ranges)
    if len(ids := sorted(set(chain.from_iterable(hits)))) > most:
        return None
    named = (
        person
        for person in deps.store.get_many(Recipient, ids).values()
        if any(own.is_found_by(each) for own in filings_of(person.names) for each in typed)
    )
    people = [each for each in survivors_of(deps.store, named) if not each.erased]
    people.sort(key=lambda each: (each.name.casefold(), each.reference))
    return people if len(people) <= limit else None


def file_other_surnames(deps: Dependencies, people: Iterable[Recipient]) -> None:
    """It looks at what is stored, so it also mends what an import that died has left undone."""
    wanted = {each.id: each for person in people for each in _other_surnames(deps, person)}
    stored = deps.store.get_many(OtherSurname, wanted) if wanted else {}

    def write(new: OtherSurname) -> None:
        with suppress(Conflict, Deleted):  # Whoever came first has read the patient too.
            deps.store.put(replace(new, etag=stored[new.id].etag) if new.id in stored else new)

    current = {(each.id, each.name_key) for each in stored.values()}
    if missing := [each for each in wanted.values() if (each.id, each.name_key) not in current]:
        deps.runtime.gather(write, missing)


def maintain_other_surname(deps: Dependencies, entry: OtherSurname) -> None:
    """It lasts for as long as the patient's record has that name."""
    person = deps.store.get(Recipient, entry.recipient_key)
    wanted = {each.id: each for each in _other_surnames(deps, person)} if person else {}
    if entry.id in wanted:
        deps.store.put(replace(wanted[entry.id], etag=entry.etag))
    else:
        deps.store.delete(entry)


def _other_surnames(deps: Dependencies, person: Recipient) -> list[OtherSurname]:
    return [
        OtherSurname(
            id=f"{person.id}:{n}",
            recipient_key=person.id,
            name_key=filing.key(deps.keyed_hash),
            next_check_at=max(person.next_check_at or 0, deps.runtime.now()) + _AFTER_RETENTION_S,
        )
        for n, filing in enumerate(filings_of(person.names)[1:] if person.names else ())
    ]


def _starts(deps: Dependencies, typed: Filing) -> list[str]:
    """How the sort keys that may match begin. Names of two words are in order of the other word."""
    codes = typed.codes(deps.keyed_hash, are_beginnings=True)
    return [max(codes, key=len), SEVERAL] if codes else [""]


def _ids_in(deps: Dependencies, typed: Filing, start: str, most: int) -> list[str]:
    partition = table.NAMES.format(typed.partition(deps.keyed_hash))
    codes = typed.codes(deps.keyed_hash, are_beginnings=True)
    page = _KEYS_A_QUERY if start == SEVERAL else most
    keys = read_keys(deps.store, "calendar", partition, f"{start} ", f"{start}~", first_page=page)
    return list(islice((table.id_in(key) for key in keys if has_codes(key, codes)), most))
