"""What the records of one request share."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

from duebell import table
from duebell.config.validation import FieldError
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import END_OF_TIME
from duebell.domain.schedule.exports import UnchangedRows, Version, short_hash
from duebell.domain.schedule.feeds import Messages
from duebell.domain.schedule.source import Source
from duebell.ports import Dependencies, update
from duebell.queries import keys_by_time, read_records, survivor_of
from duebell.table import keep_until
from duebell.waking import wake_scheduler

RecordOutcome = Literal["created", "updated", "unchanged", "stale", "expired"] | FieldError

ERASED = FieldError(
    "recipient",
    "was erased, so nothing is stored or sent; a returning patient needs a new reference",
)


class Overtaken(Exception):
    """A visit changed while a patch to it was being worked out."""


@dataclass(kw_only=True)
class Batch:
    deps: Dependencies
    now: float
    version: Version
    catch_up: bool = True
    drill: bool = False
    direct: bool = False  # one record, whose caller waits for the answer
    from_feed: bool = False
    visit_messages: dict[str, Messages] = field(default_factory=dict)  # by appointment's id
    patient_messages: dict[str, list[str]] = field(default_factory=dict)  # ids, by reference
    patched: dict[str, Source] = field(default_factory=dict)  # each as its patches found it
    awaiting_patient: set[str] = field(default_factory=set)  # appointments' ids
    people: dict[str, Recipient] = field(default_factory=dict)  # by reference
    survivors: dict[str, str] = field(default_factory=dict)  # whom each reference stands for
    readdressed: set[str] = field(default_factory=set)  # references
    planned_afresh: set[str] = field(default_factory=set)  # appointments' ids
    due_soon: set[str] = field(default_factory=set)  # channels
    expired: Counter[str] = field(default_factory=Counter)  # by channel
    unchanged: set[str] = field(default_factory=set)  # as `short_hash`

    def __post_init__(self) -> None:
        store, at = self.deps.store, self.version.at
        self._confirmed_later: set[str] = set()
        if at < self.now:
            keys = keys_by_time(store, "work", table.IMPORTS, at + 1, END_OF_TIME, None)
            for rows in read_records(store, UnchangedRows, keys):
                if self.version.is_before(rows.version):
                    self._confirmed_later.update(rows.hashes)

    @property
    def is_live(self) -> bool:
        """Its changes are sent as they happen, by a feed or through the API."""
        return self.from_feed or self.direct

    @property
    def may_predate_feed(self) -> bool:
        """Nothing says when its records were exported."""
        return not (self.is_live or self.version.changed_at)

    def version_of(self, updated_at: float | None) -> Version:
        """Of the export that a record came in, which is at least as new as the record."""
        return Version(self.version.as_of, max(self.version.changed_at, updated_at or 0))

    def load_recipients(self, references: set[str]) -> None:
        keys = {self.deps.keyed_hash("recipient", name): name for name in sorted(references)}
        stored = self.deps.store.get_many(Recipient, keys)
        for key, reference in keys.items():
            person = stored.get(key) or Recipient(id=key, reference=reference)
            survivor = survivor_of(self.deps.store, person)
            self.survivors[reference] = survivor.reference or reference
            self.people[self.survivors[reference]] = survivor

    def person(self, reference: str) -> Recipient:
        """After any merge. For a record that names nobody, somebody who is sent nothing."""
        return (
            self.people[self.survivors[reference]] if reference else Recipient(id="", erased=True)
        )

    def confirmed_later(self, *subject: str) -> bool:
        """Whether a newer export found this unchanged, and so left no mark on its record."""
        return short_hash(*subject) in self._confirmed_later

    def note_unchanged(self, *subject: str) -> None:
        if not self.from_feed:  # its messages each have their own time, and mark their records
            self.unchanged.add(short_hash(*subject))

    def finish(self) -> None:
        wake_scheduler(self.deps, self.due_soon)
        if not (hashes := tuple(sorted(self.unchanged))):
            return
        version, id = self.version, short_hash(*hashes)
        purge_at = keep_until(UnchangedRows, self.deps.config, self.now)
        update(
            self.deps.store,
            self.deps.store.get(UnchangedRows, id) or UnchangedRows(id=id, hashes=hashes),
            lambda rows: (
                replace(rows, version=version, purge_at=purge_at)
                if rows.version.is_before(version)
                else rows
            ),
        )
