"""Reads at once what a sender's checks will ask for. A call costs far more CPU than an item."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

from duebell import table
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.reminder import Reminder
from duebell.ports import Dependencies, Key, R, Store

Records = Mapping[Key, Any]  # None for one that does not exist


def read_ahead(store: Store, reminders: Iterable[Reminder], address_key: str = "") -> Records:
    """Reads the reminders' recipients, sources and consents. `address_key` saves a second call."""
    keys: list[Key] = [(Consent, address_key)] if address_key else []
    channels = {}
    for each in reminders:
        keys += [(Recipient, each.recipient_key)]
        keys += [table.parse_primary_key(each.source)] if each.source else []
        channels[each.recipient_key] = each.channel
    found = dict.fromkeys(keys) | store.get_all(keys)
    people = () if address_key else filter(None, (found[Recipient, key] for key in channels))
    addresses = filter(None, (each.address_on(channels[each.id]) for each in people))
    if keys := [(Consent, each.key) for each in addresses]:
        found |= dict.fromkeys(keys) | store.get_all(keys)
    return found


def with_cached_reads(deps: Dependencies, records: Records) -> Dependencies:
    """Returns dependencies whose store serves these records, and asks the table for any other."""
    return replace(deps, store=cast(Store, _CachedStore(deps.store, records)))


class _CachedStore:
    def __init__(self, store: Store, records: Records) -> None:
        self._store, self._records = store, records

    def get(self, kind: type[R], id: str, *, consistent: bool = True) -> R | None:
        if (kind, id) in self._records:
            return cast(R | None, self._records[kind, id])
        return self._store.get(kind, id, consistent=consistent)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)
