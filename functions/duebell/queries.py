"""The reads that several features share. An index is read a page at a time."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from duebell import table
from duebell.config.edits import EditedConfig, edited
from duebell.config.model import ChannelConfig
from duebell.domain.batching import batched
from duebell.domain.edits import Edits
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.pacer import Pacer, pacer_id
from duebell.domain.providers.slots import SlotCounter
from duebell.domain.record import END_OF_TIME
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.schedule.closures import Closures
from duebell.domain.schedule.snapshots import Snapshots
from duebell.domain.schedule.source import Appointment, Source
from duebell.ports import Dependencies, R, Store
from duebell.table import Index

MAX_HOLDERS = 60
WHOLE_PAGE = 5000  # A query gives about this many keys at most, since it ends at 1 MB.

_FIRST_PAGE = 25  # many readers want only the head; pages double for those that read on
_MAX_PAGE = 1000


def read_keys(
    store: Store, index: Index, partition: str, start: str, stop: str, first_page: int = _FIRST_PAGE
) -> Iterator[str]:
    limit = first_page
    while True:
        yield from (keys := store.keys(index, partition, start, stop, limit))
        if len(keys) < limit:
            return
        start, limit = keys[-1] + " ", max(limit, min(2 * limit, _MAX_PAGE))


def read_records(
    store: Store, kind: type[R], keys: Iterable[str], at_once: int = 100
) -> Iterator[R]:
    """The records that index keys name, in order. Those that have gone since are left out."""
    for ids in batched(map(table.id_in, keys), at_once):
        found = store.get_many(kind, ids)
        yield from (found[id] for id in ids if id in found)


def owned_by(
    store: Store, kind: type[R], owner: str, after: str = "", leaving_out: Container[str] = ()
) -> Iterator[R]:
    start, stop = table.primary_key(kind, f"{after} "), table.primary_key(kind, "~")
    keys = read_keys(store, "owner", owner, start, stop)
    records = read_records(store, kind, (k for k in keys if table.id_in(k) not in leaving_out))
    # The index lags, and the record may be somebody else's by now.
    return (r for r in records if table.index_keys(r).get("owner", "-")[0] == owner)


def visits_of(deps: Dependencies, person: Recipient) -> Iterator[Appointment]:
    for key in person.chart_keys:
        yield from owned_by(deps.store, Appointment, key)


def read_newest(store: Store, kind: type[R], partition: str, count: int) -> list[R]:
    """From a partition of the `calendar` index whose keys begin with `table.newest_first`."""
    keys = keys_by_time(store, "calendar", partition, 0, END_OF_TIME, None)
    return list(read_records(store, kind, islice(keys, count)))


def keys_by_time(
    store: Store,
    index: Index,
    partition: str,
    first_at: float,
    last_at: float,
    after: str | None,
    first_page: int = _FIRST_PAGE,
) -> Iterator[str]:
    """A reader that wants them all saves round trips with a large `first_page`."""
    start, stop = f"{after} " if after else table.time_key(first_at), f"{table.time_key(last_at)}~"
    return read_keys(store, index, partition, start, stop, first_page) if start < stop else iter(())


def first_page(keys: Iterable[str], size: int) -> tuple[list[str], str | None]:
    """With it, the `after` that gives the next page."""
    page = list(islice(keys, size))
    return page, page[-1] if len(page) == size else None


def source_of(store: Store, reminder: Reminder) -> Source | None:
    return store.get(*table.parse_primary_key(reminder.source)) if reminder.source else None


def read_pacer(store: Store, id: str, *, consistent: bool = True) -> Pacer:
    return store.get(Pacer, id, consistent=consistent) or Pacer(id=id)


def read_pacers(store: Store, channel: str, settings: ChannelConfig | None) -> list[Pacer]:
    """The first provider's, and any backup's."""
    backups = [pacer_id(channel, is_backup=True)] if settings and settings.backup else []
    return [read_pacer(store, id) for id in (channel, *backups)]


def read_counter(store: Store, pacer: Pacer, shard: int) -> SlotCounter:
    return store.get(SlotCounter, pacer.counter_id(shard)) or pacer.first_counter(shard)


def current_rate(store: Store, pacer: Pacer, ceiling: float) -> float:
    return pacer.rate.at(read_counter(store, pacer, 0).busy_s, ceiling)


def read_recipient(store: Store, key: str) -> Recipient:
    return survivor_of(store, store.get(Recipient, key) or Recipient(id=key))


def survivor_of(store: Store, person: Recipient) -> Recipient:
    """The record that stands for the person now, after any merges."""
    seen = {person.id}
    while (key := person.merged_into) and key not in seen:
        seen.add(key)
        expired = Recipient(id=key, merged_from=(*person.merged_from, person.id))
        person = store.get(Recipient, key) or expired
    return person


def survivors_of(store: Store, people: Iterable[Recipient]) -> list[Recipient]:
    """Each one once."""
    return [*{each.id: each for each in (survivor_of(store, p) for p in people)}.values()]


def holders_of(store: Store, address_key: str) -> list[Recipient]:
    """Everybody whose messages may go to this address, be it their own or their guardian's."""
    people = known_at(store, address_key)
    return [each for each in people if address_key in each.address_keys][:MAX_HOLDERS]


def known_at(store: Store, address_key: str) -> list[Recipient]:
    """Its holders, with some who once had it or whose record only mentioned it."""
    consent = store.get(Consent, address_key)
    registered = store.get_many(Recipient, consent.holders) if consent and consent.holders else {}
    indexed = islice(owned_by(store, Recipient, address_key), MAX_HOLDERS)
    return [*{each.id: each for each in (*indexed, *registered.values())}.values()]


def reminders_of(store: Store, person: Recipient) -> Iterator[Reminder]:
    """With those that went to a record that has since been merged into theirs."""
    for key in person.chart_keys:
        yield from owned_by(store, Reminder, key)


def read_snapshots(store: Store) -> Snapshots:
    return store.get(Snapshots, Snapshots.id) or Snapshots()


def read_closures(store: Store) -> Closures:
    return store.get(Closures, Closures.id) or Closures()


def read_edits(store: Store) -> Edits:
    return store.get(Edits, Edits.id) or Edits()


def with_edits(deps: Dependencies) -> Dependencies:
    """Whatever writes a message or shows a site's name asks for this, once in each invocation."""
    config = deps.config
    if isinstance(config, EditedConfig) or not (config.templates or config.locations):
        return deps
    return replace(deps, config=edited(config, read_edits(deps.store).edits))


def paused_channels(store: Store, channels: Iterable[str]) -> set[str]:
    return {id for id, pacer in store.get_many(Pacer, channels).items() if pacer.paused}
