"""Stores what a request says of appointments and series, and tells what came of each record."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import zip_longest

from duebell.config.validation import FieldError
from duebell.domain.copying import replace
from duebell.domain.patients.recipient import Tombstone
from duebell.domain.schedule import fields
from duebell.domain.schedule.changes import set_override
from duebell.domain.schedule.source import SOURCE_KINDS, Appointment, Series, Source
from duebell.domain.statements import Newest, Span, Statement, with_message_id
from duebell.formats.records.models import Cancellation, PartialRecord, PatchRecord, SourceRecord
from duebell.intake.batch import ERASED, Batch, Entry, RecordOutcome
from duebell.intake.planning.rebookings import announce_to
from duebell.intake.planning.reconcile import Change, change_sources
from duebell.intake.schedule.merging import Merger
from duebell.intake.schedule.stating import Stater
from duebell.intake.schedule.version import standing_in
from duebell.privacy.erasure import write_tombstone

SourceKey = tuple[str, str]  # a kind and an id

_NEW_FOR_S = 3600  # Within this time, the repeat of an import that died finishes its work.
_DISPUTED = (
    "differs from a source that seems newer, so {}; if this file is the newest, import it with"
    " --as-of"
)
_NOT_KNOWN = "is not known, so the visit is held until a record gives it"


class SourceUpserts:
    def __init__(self, batch: Batch, entries: Sequence[Entry[SourceRecord]]) -> None:
        self._batch, self._merger = batch, Merger(batch)
        self._entries: dict[SourceKey, list[Entry[SourceRecord]]] = defaultdict(list)
        for entry in entries:
            self._entries[entry.record.kind, entry.record.id].append(entry)
        self._erased: set[SourceKey] = set()
        self.before = self._read()
        self._outcomes: dict[int | None, RecordOutcome] = {}

    def store(self) -> dict[int | None, RecordOutcome]:
        """Returns the outcomes by index."""
        batch, deps = self._batch, self._batch.deps
        batch.load_charts(keys=(source.recipient_key for source in self.before.values()))
        changes = [
            Change(source, partial(self._with_entries, self._entries[key]), batch.replanner_for)
            for key, source in self.before.items()
        ]
        changed = change_sources(deps, changes)
        for change, (after, due_soon) in zip(changes, changed, strict=True):
            batch.due_soon |= due_soon
            is_as_before = change.source.state == "booked" and change.source.has_slot_of(after)
            if after.state == "booked" and not is_as_before:
                batch.planned_afresh.add(after.id)
            if not after.etag:
                self._remember_erased(after)
        _announce_rebookings(batch, (each.source for each in changed))
        return self._outcomes

    def _read(self) -> dict[SourceKey, Source]:
        """One that was erased goes on from its tombstone, since its slot may go to another."""
        deps, keys = self._batch.deps, list(self._entries)
        found = deps.store.get_all((SOURCE_KINDS[kind], id) for kind, id in keys)
        stored = {(source.KIND, source.id): source for source in found.values()}
        new = {deps.keyed_hash(*key): key for key in keys if key not in stored}
        for hashed, tombstone in deps.store.get_many(Tombstone, new).items() if new else ():
            kind, id = new[hashed]
            if not tombstone.never_stored:
                self._erased.add((kind, id))
            ended = Statement(Span.at(tombstone.updated_at, 0), {"status": "cancelled"})
            stored[kind, id] = SOURCE_KINDS[kind](
                id=id, statements=(ended,), revision=tombstone.revision
            )
        return {key: stored.get(key) or SOURCE_KINDS[key[0]](id=key[1]) for key in keys}

    def _with_entries(self, entries: Sequence[Entry[SourceRecord]], stored: Source) -> Source:
        source = stored
        for entry in entries:
            is_new = source is stored and not stored.etag
            source, self._outcomes[entry.index] = self._with_entry(entry, source, is_new)
        return source if source.statements and source != stored else stored

    def _with_entry(
        self, entry: Entry[SourceRecord], old: Source, is_new: bool
    ) -> tuple[Source, RecordOutcome]:
        batch, record, message_id = self._batch, entry.record, entry.notes.message_id
        stater = self._stater(entry)
        merged = partial(self._merger.merged, old, spans=entry.spans)
        is_rejected = isinstance(record, PartialRecord) and not isinstance(record, Cancellation)
        if self._is_of_erased(entry) and (is_new or not is_rejected):
            # Whoever had the slot before has lost it.
            return old if is_new else merged(stater.ending("cancelled")), self._refusal(entry)
        if is_new and not record.person and (record.kind, record.id) in self._erased:
            return old, "stale"  # it is about the erased patient, though it does not name them

        def reject(outcome: RecordOutcome) -> tuple[Source, RecordOutcome]:
            # A new visit is kept so that the desk can call, unless its sender is told at once.
            is_kept = not (is_new and (batch.direct or isinstance(old, Series)))
            statements = stater.rejection(getattr(record, "unreadable", ()))
            return merged(statements) if is_kept else old, outcome

        is_whole = not isinstance(record, PartialRecord | PatchRecord)
        if is_rejected:
            return reject("unchanged")
        alone = self._merger.alone(old, stater.whole) if is_whole else None
        if alone and (fault := self._merger.fault_in(alone)):
            return reject(fault)

        may_vouch = batch.direct or (
            entry.notes.is_booking and bool(record.person and record.start)
        )
        vouches = may_vouch and bool(record.start or record.status)
        is_resent = message_id in old.message_ids
        statements = [] if is_resent else stater.statements(old, vouches=vouches)
        new = replace(merged(statements), message_ids=with_message_id(old.message_ids, message_id))
        if isinstance(new, Appointment) and (ids := entry.notes.hl7_ids):
            known = zip_longest(ids, new.hl7_ids, fillvalue="")
            new = replace(new, hl7_ids=tuple(given or before for given, before in known))
        order = new.override if batch.direct and vouches else None
        if order and order.by_api and entry.spans.own.earliest > order.at:
            new = set_override(new, None)
        if isinstance(record, PatchRecord) and (fault := self._patch_fault(entry, new)):
            # A feed's later messages build on this one. A caller is told that it was not taken.
            return reject(fault) if batch.direct else (new, fault)
        if not (statements and _is_overruled(statements[0], old, new, is_whole)):
            gap = self._merger.gap_in(new)
            # A feed's message may have overtaken the booking that fills the gap.
            if gap and gap.is_total and fields.READ in Newest(new.statements).values:
                return reject(gap.fault) if batch.direct else (new, gap.fault)
            if gap:
                self._warn(entry, gap.fault)
            return new, _outcome(old, new, is_new)
        if new.doubt and batch.dating.is_export:
            if isinstance(new, Series):  # no call list shows a series, so this must raise an alarm
                return new, FieldError("", _DISPUTED.format("it was not taken"))
            self._warn(entry, FieldError("", _DISPUTED.format("the visit is on the call list")))
        return new, "stale"

    def _patch_fault(self, entry: Entry[SourceRecord], new: Source) -> FieldError | None:
        """A gap is no fault, since a patch may have overtaken the one that fills it."""
        if new.status != "booked" or not new.hold:
            return None
        standing = self._merger.standing(new)
        missing = [name for name in ("recipient", "start") if name not in standing.values]
        if missing and entry.notes.is_booking:
            return FieldError(missing[0], "is required")
        fault = None if missing else self._merger.fault_in(replace(new, doubt=None))
        if fault and fields.READ in standing.values:
            return fault
        if fault:  # its booking is still to come
            self._warn(entry, fault)
        for name in [*missing, *sorted(standing.unknown_fields())][:1]:
            self._warn(entry, FieldError(name, _NOT_KNOWN))
        return None

    def _stater(self, entry: Entry[SourceRecord]) -> Stater:
        batch, reference = self._batch, entry.record.person
        key = "" if batch.person(reference).erased else batch.key_of(reference)
        return Stater(batch.deps, entry, key)

    def _is_of_erased(self, entry: Entry[SourceRecord]) -> bool:
        return bool(entry.record.person) and self._batch.person(entry.record.person).erased

    def _refusal(self, entry: Entry[SourceRecord]) -> RecordOutcome:
        record, batch = entry.record, self._batch
        is_over = record.kind == "appointment" and record.start_at(batch.deps.config) < batch.now
        is_known = isinstance(record, Cancellation) or (record.kind, record.id) in self._erased
        return "stale" if is_over or is_known else ERASED

    def _remember_erased(self, source: Source) -> None:
        """An older row must not give an erased patient's slot to somebody else."""
        for entry in filter(self._is_of_erased, self._entries[source.KIND, source.id]):
            ended = replace(source, statements=tuple(self._stater(entry).ending("cancelled")))
            write_tombstone(self._batch.deps, ended, never_stored=True)

    def _warn(self, entry: Entry[SourceRecord], warning: FieldError) -> None:
        if entry.index is not None:
            self._batch.warnings[entry.index] = warning


def _announce_rebookings(batch: Batch, stored: Iterable[Source]) -> None:
    """For bookings that follow their cancellation. Its sender finds those that came first."""
    deps, since = batch.deps, batch.now - _NEW_FOR_S
    if not any(plan.on_cancelled for plan in deps.config.plans.values()):
        return
    booked = [
        visit
        for visit in stored
        if isinstance(visit, Appointment) and visit.state == "booked" and visit.first_seen_at
        if visit.first_seen_at > since or visit.id in batch.planned_afresh
        if visit.recipient_key not in batch.new_patients
    ]

    def announce(key: str) -> set[str]:
        own = [each for each in booked if each.recipient_key == key]
        return announce_to(deps, batch.person_with(key), own)

    keys = sorted({each.recipient_key for each in booked})
    batch.due_soon.update(*deps.runtime.gather(announce, keys))


def _is_overruled(said: Statement, old: Source, new: Source, is_whole: bool) -> bool:
    """Whether newer statements have kept the record from having its way."""
    standing = standing_in(new.statements)
    lost = {
        name for name, value in said.values.items() if standing.values.get(name, value) != value
    }
    is_forgotten = all(each.span != said.span for each in new.statements)
    if "status" in lost or (is_whole and (new.hold or new.has_left_export)):
        return True
    return bool((lost or is_forgotten) and _facts(old) == _facts(new))


def _outcome(old: Source, new: Source, is_new: bool) -> RecordOutcome:
    if is_new or (old.hold and not new.hold and not _was_read(old)):
        return "created"
    return "unchanged" if _facts(old) == _facts(new) else "updated"


def _was_read(source: Source) -> bool:
    return any("status" in each.values for each in source.statements)


def _facts(source: Source) -> tuple[object, ...]:
    """What a sender would call a change, which a new doubt about the same visit is not."""
    names = (*source.SLOT, *source.DETAILS, "data", "status", "state")
    return tuple(getattr(source, name) for name in names)
