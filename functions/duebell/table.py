"""Every kind of stored record: its keys, its indexes, its expiry, and what erase and restore do.

docs/table.md shows them with examples. A key cannot be renamed in place, so a few (`turn`, `line`,
`tally`, `chores`) differ from the names that the code uses.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cache
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self

from duebell.config.model import Config, Retention
from duebell.domain.bookkeeping import (
    Acknowledgement,
    AddressCount,
    Backfill,
    DailyCount,
    DropState,
    GaugeWindow,
    Lock,
    Redrive,
    ReplyCursor,
    SandboxInbox,
    SandboxOutage,
    UnreadableMessage,
    Wakeup,
)
from duebell.domain.counts import Count, DayTotals, FirstImport, MonthTotals, SegmentCount
from duebell.domain.edits import Edits, Path, Revision
from duebell.domain.limits import MAX_SHARDS
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.name_keys import OtherSurname
from duebell.domain.patients.recipient import Recipient, Tombstone
from duebell.domain.providers.calls import CallsInProgress
from duebell.domain.providers.pacer import Pacer
from duebell.domain.providers.slots import SlotCounter
from duebell.domain.record import DAY_S, END_OF_TIME, Maintained, Record
from duebell.domain.reminders import transitions
from duebell.domain.reminders.misses import miss_of
from duebell.domain.reminders.reminder import Reminder, State, WorkList
from duebell.domain.replies.reply import FormerHolders, PatientReply
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.closures import Closures
from duebell.domain.schedule.external_ids import ExternalId
from duebell.domain.schedule.feeds import FeedState
from duebell.domain.schedule.imports import ImportReport
from duebell.domain.schedule.snapshots import Snapshots
from duebell.domain.schedule.source import Appointment, Listing, Series, Source
from duebell.domain.staff import Audience, RecentCalls, StaffMember, StaffSession

Index = Literal["work", "owner", "calendar"]
IndexKeys = dict[Index, tuple[str, str]]  # partition and sort key

STAFF = "staff"  # This is a partition of the `owner` index.
# Partitions of the `work` index, beside the work lists.
REPLIES = "reply"
CHECKS = ("chores", "chores/1", "chores/2", "chores/3")  # an import writes to all of them
# Partitions of the `calendar` index.
CALENDAR, LISTINGS, OPEN_REPLIES = "appointments", "listings", "open-replies"
COUNTS, SEGMENT_COUNTS = "counts/{}", "segment-counts/{}"  # of a month
POSTPONED = "postponed/{}"  # a channel's reminders that wait beyond their own time
MISSED = "missed/{}"  # a channel's reminders that have ended without reaching their patient
IMPORTS = "imports/{}"  # of "files" or of "feeds", newest first
NAMES = "names/{}"  # the patients with one surname, by its keyed hash

# These are nearly the whole ledger, so an index would cost a write a message and save no read.
UNINDEXED_STATES = (State.SENT, State.DELIVERED)

_MAX_SITES_IN_KEY = 5
_URGENT = "!"


def primary_key(kind: type[Record], id: str) -> str:
    return f"{kind.KIND}/{id}"


def parse_primary_key(key: str) -> tuple[type[Any], str]:
    name, _, id = key.partition("/")
    return KINDS[name].record, id


def time_key(at: float) -> str:
    """How a sort key that is ordered by time begins."""
    return f"{int(at):010d}"


def newest_first(at: float) -> str:
    """How a sort key begins that puts the newest first."""
    return f"{END_OF_TIME - at:014.3f}"


def revisions_of(path: Path) -> str:
    """A partition of the `calendar` index."""
    return f"revisions/{'/'.join(path)}"


def time_in(key: str) -> float:
    return float(key.partition("/")[0])


def after_time(key: str) -> str:
    return key.partition("/")[2]


def id_in(key: str) -> str:
    """Every sort key ends with its record's id."""
    return key.rpartition("/")[2]


def location_in(calendar_key: str) -> str:
    return calendar_key.partition("/")[2].rpartition("/")[0]


def sites_in(key: str) -> list[str]:
    """Of a visit, a listing or a reply. Empty if they are not known, or too many."""
    return list(filter(None, location_in(key).removeprefix(_URGENT).split("~")))


def is_urgent(reply_key: str) -> bool:
    return after_time(reply_key).startswith(_URGENT)


def tags_and_site_in(count_key: str) -> tuple[str, str]:
    tags, _, site = location_in(count_key).partition("/")
    return tags, site


def work_partition(channel: str, work_list: WorkList, shard: int) -> str:
    return f"{channel}/{work_list}/{shard}"


@cache
def work_partitions(channel: str, work_list: WorkList) -> tuple[str, ...]:
    shards = range(MAX_SHARDS if work_list is WorkList.OPEN else 1)
    return tuple(work_partition(channel, work_list, shard) for shard in shards)


@cache
def ended_partitions(state: State) -> tuple[str, ...]:
    """In the `calendar` index, for those that are no miss. They can end as fast as others go."""
    return tuple(f"ended/{state}/{shard}" for shard in range(MAX_SHARDS))


def _one_of(partitions: Sequence[str], key: str) -> str:
    return partitions[zlib.crc32(key.encode()) % len(partitions)]


def minute_of(at: float) -> int:
    return int(at // 60)


def work_prefix(minute: int, expires_at: float) -> str:
    return f"{minute:09d}/{time_key(expires_at)}"


class WorkEntry(NamedTuple):
    """An unfinished reminder in the `work` index, which sorts by due minute and then by deadline.

    So one index finds what is due and serves it earliest deadline first, and a reminder keeps one
    key from import to outcome: changing a key costs two index writes.
    """

    expires_at: int  # rounded up, so that it is never found overdue too soon
    due_at: int
    id: str

    @classmethod
    def parse(cls, key: str) -> Self:
        _, expires_at, due_at, id = key.split("/")
        return cls(int(expires_at), int(due_at), id)

    @property
    def minute(self) -> int:
        return minute_of(self.due_at)


def _owned(record: Record, owner: str) -> IndexKeys:
    """The `owner` index finds all that belongs to a recipient or to a phone."""
    return {"owner": (owner, primary_key(type(record), record.id))} if owner else {}


def _checked(record: Maintained) -> IndexKeys:
    if record.next_check_at is None:
        return {}
    key = primary_key(type(record), record.id)
    return {"work": (_one_of(CHECKS, key), f"{time_key(record.next_check_at)}/{key}")}


def _recipient_keys(person: Recipient) -> IndexKeys:
    address = person.main_address
    keys = _checked(person) | _owned(person, address.key if address else "")
    return keys | _named(person.name_key, person.id)


def _other_surname_keys(entry: OtherSurname) -> IndexKeys:
    keys = _checked(entry) | _owned(entry, entry.recipient_key)
    return keys | _named(entry.name_key, entry.recipient_key)


def _named(name_key: str, recipient_key: str) -> IndexKeys:
    surname, _, codes = name_key.partition("/")
    return {"calendar": (NAMES.format(surname), f"{codes}/{recipient_key}")} if name_key else {}


def _reminder_keys(r: Reminder) -> IndexKeys:
    keys = _owned(r, r.recipient_key) | _checked(r)
    if r.state in (State.SCHEDULED, State.QUEUED) and r.due_at > r.send_at:
        since = time_key(r.refused_since or 0)
        keys["calendar"] = (POSTPONED.format(r.channel), f"{time_key(r.due_at)}/{since}/{r.id}")
    elif miss := miss_of(r):
        key = f"{time_key(r.history[-1].at)}/{miss.kind}/{miss.code}/{r.id}"
        keys["calendar"] = (MISSED.format(miss.channel), key)
    elif not r.work_list and r.state not in UNINDEXED_STATES:
        keys["calendar"] = (_one_of(ended_partitions(r.state), r.id), r.id)
    if r.work_list:
        shard = r.shard if r.work_list is WorkList.OPEN else 0
        prefix = work_prefix(minute_of(r.due_at), math.ceil(r.expires_at))
        partition = work_partition(r.channel, r.work_list, shard)
        keys["work"] = (partition, f"{prefix}/{math.floor(r.due_at)}/{r.id}")
    return keys


def _source_keys(source: Source) -> IndexKeys:
    keys = _checked(source) | _owned(source, source.recipient_key)
    if isinstance(source, Appointment) and source.start_at and _is_on_calendar(source):
        keys["calendar"] = (CALENDAR, f"{time_key(source.start_at)}/{source.location}/{source.id}")
    return keys


def _is_on_calendar(visit: Appointment) -> bool:
    return visit.status == "booked" or visit.doubt is not None


def _listing_keys(listing: Listing) -> IndexKeys:
    key = "/".join(filter(None, (time_key(listing.at), _sites_key(listing.sites), listing.visit)))
    return _owned(listing, listing.recipient_key) | {"calendar": (LISTINGS, key)}


def _sites_key(sites: Sequence[str]) -> str:
    return "" if sites[_MAX_SITES_IN_KEY:] else "~".join(sites)


def _external_id_keys(external: ExternalId) -> IndexKeys:
    return _owned(external, external.recipient_key)


def _reply_keys(reply: PatientReply) -> IndexKeys:
    """The desk sees a reply once it has taken effect, if it has a phone or holds texts."""
    keys = _owned(reply, reply.recipient_key)
    if reply.next_check_at is not None or not (reply.phone or reply.is_holding):
        return keys | _checked(reply)

    def key_for(audiences: Sequence[Audience]) -> str:
        sites = _URGENT * reply.is_urgent + _sites_key(
            sorted({each.site for each in audiences} - {""})
        )
        at = f"{reply.at:014.3f}"  # Milliseconds keep a burst of texts in order.
        return "/".join(filter(None, (at, sites, reply.id)))

    keys["work"] = REPLIES, key_for(reply.shown_to)
    return keys | {"calendar": (OPEN_REPLIES, key_for(reply.open_for))} if reply.is_open else keys


def _staff_text_keys(text: StaffText) -> IndexKeys:
    return _owned(text, text.phone_key)


def _staff_keys(member: StaffMember) -> IndexKeys:
    return _owned(member, STAFF)


def _count_keys(count: Count) -> IndexKeys:
    """The key says it all, so a report reads nothing but the index."""
    key = f"{time_key(count.day_at)}/{','.join(count.tags)}/{count.site}/{count.id}"
    return {"calendar": (COUNTS.format(count.month), key)} if count.tags else {}


def _segment_keys(count: SegmentCount) -> IndexKeys:
    return {"calendar": (SEGMENT_COUNTS.format(count.month), count.id)}


def _revision_keys(revision: Revision) -> IndexKeys:
    key = f"{newest_first(revision.at)}/{revision.id}"
    return {"calendar": (revisions_of(revision.path), key)}


def _import_keys(report: ImportReport) -> IndexKeys:
    partition = IMPORTS.format("files" if report.is_of_a_file else "feeds")
    key = f"{newest_first(report.at)}/{report.id}"
    return {} if report.is_preview else {"calendar": (partition, key)}


def _as_it_was(record: Record, now: float) -> Record:
    return record


def _without_past_occurrences(series: Series, now: float) -> Series:
    """Those since the backup may have been planned, and have gone."""
    return replace(series, planned_until=max(series.planned_until, now))


class OnErase(StrEnum):
    KEEP = "keep"  # it holds nothing personal, or must go on stopping sends
    EMPTY = "empty"  # what is left keeps the person from being imported again
    DELETE = "delete"
    TOMBSTONE = "tombstone"  # deleted, and a keyed hash of its id stays


class Kind(NamedTuple):
    """No field has a default, so a new kind has to answer every question."""

    record: type[Record]
    index_keys: Callable[[Any], IndexKeys] | None
    keep_days: int | Callable[[Retention], int] | None  # None: for good
    on_erase: OnErase
    on_restore: Callable[[Any, float], Record] | None  # None: it is not copied from a backup


_ledger_days, _recipients_days = attrgetter("ledger_days"), attrgetter("recipients_days")
_replies_days = attrgetter("replies_days")
_REPORT_DAYS = 1130  # three years and a month

# In the order of a restore: what stops a send comes before what asks for one, and reminders come
# before what would plan them anew.
_KINDS = (
    Kind(Consent, _checked, None, OnErase.KEEP, _as_it_was),
    Kind(Tombstone, None, None, OnErase.KEEP, _as_it_was),
    Kind(Recipient, _recipient_keys, _recipients_days, OnErase.EMPTY, _as_it_was),
    Kind(OtherSurname, _other_surname_keys, _recipients_days, OnErase.DELETE, _as_it_was),
    Kind(Reminder, _reminder_keys, _ledger_days, OnErase.TOMBSTONE, transitions.mark_restored),
    Kind(Appointment, _source_keys, _ledger_days, OnErase.TOMBSTONE, _as_it_was),
    Kind(Series, _source_keys, _ledger_days, OnErase.TOMBSTONE, _without_past_occurrences),
    Kind(PatientReply, _reply_keys, _replies_days, OnErase.TOMBSTONE, _as_it_was),
    Kind(StaffText, _staff_text_keys, _replies_days, OnErase.DELETE, _as_it_was),
    Kind(ExternalId, _external_id_keys, _recipients_days, OnErase.TOMBSTONE, _as_it_was),
    Kind(FormerHolders, None, _ledger_days, OnErase.KEEP, _as_it_was),
    Kind(Listing, _listing_keys, 7, OnErase.DELETE, _as_it_was),
    Kind(Count, _count_keys, _REPORT_DAYS, OnErase.KEEP, _as_it_was),
    Kind(SegmentCount, _segment_keys, _REPORT_DAYS, OnErase.KEEP, _as_it_was),
    Kind(FirstImport, None, None, OnErase.KEEP, _as_it_was),
    # A restore has the totals added up afresh.
    Kind(DayTotals, _checked, _REPORT_DAYS, OnErase.KEEP, None),
    Kind(MonthTotals, None, _REPORT_DAYS, OnErase.KEEP, None),
    Kind(Edits, None, None, OnErase.KEEP, _as_it_was),
    Kind(Revision, _revision_keys, None, OnErase.KEEP, _as_it_was),
    Kind(Closures, None, None, OnErase.KEEP, _as_it_was),
    Kind(Snapshots, None, None, OnErase.KEEP, _as_it_was),
    # A backup may have somebody who has been removed since, so staff are invited again.
    Kind(StaffMember, _staff_keys, None, OnErase.KEEP, None),
    Kind(StaffSession, None, 1, OnErase.KEEP, None),
    Kind(RecentCalls, None, 1, OnErase.KEEP, None),
    Kind(ReplyCursor, None, None, OnErase.KEEP, None),
    Kind(Acknowledgement, None, None, OnErase.KEEP, None),
    Kind(AddressCount, None, 8, OnErase.KEEP, None),
    Kind(DailyCount, None, 2, OnErase.KEEP, None),
    Kind(CallsInProgress, None, None, OnErase.KEEP, None),
    Kind(Pacer, None, None, OnErase.KEEP, None),
    Kind(SlotCounter, None, 35, OnErase.KEEP, None),  # losing one only restarts the rate's curve
    Kind(Lock, None, None, OnErase.KEEP, None),
    Kind(Wakeup, None, None, OnErase.KEEP, None),
    Kind(GaugeWindow, None, None, OnErase.KEEP, None),
    Kind(Redrive, None, None, OnErase.KEEP, None),
    Kind(UnreadableMessage, None, 14, OnErase.KEEP, None),
    Kind(DropState, None, None, OnErase.KEEP, None),
    Kind(Backfill, None, None, OnErase.KEEP, None),
    Kind(FeedState, None, None, OnErase.KEEP, None),
    Kind(ImportReport, _import_keys, 30, OnErase.KEEP, None),
    Kind(SandboxOutage, None, None, OnErase.KEEP, None),
    Kind(SandboxInbox, None, 7, OnErase.KEEP, None),
)
KINDS = {kind.record.KIND: kind for kind in _KINDS}


def index_keys(record: Record) -> IndexKeys:
    keys_of = KINDS[record.KIND].index_keys
    return keys_of(record) if keys_of else {}


def keep_until(kind: type[Record], config: Config, last_used_at: float) -> int:
    days = KINDS[kind.KIND].keep_days
    assert days, f"a {kind.KIND} never expires"
    return int(last_used_at) + DAY_S * (days if isinstance(days, int) else days(config.retention))
