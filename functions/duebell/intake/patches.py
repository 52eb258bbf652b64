"""A patch says only what has changed about a visit. The rest comes from the visit as it is.

A feed's patches can come late, so each field goes by the time at which it was last stated.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from duebell.config.model import plain
from duebell.config.validation import FieldError
from duebell.domain.record import epoch
from duebell.domain.schedule import changes as schedule
from duebell.domain.schedule.feeds import Messages
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.models import FIELDS, Contact
from duebell.intake.batch import Batch
from duebell.privacy.consent import find_recipient

RawRecord = dict[str, Any]

_FIELDS = (*(name for name in FIELDS["appointment"] if name not in Contact.model_fields), "data")
_NAMING = ("kind", "id", "updated_at")
_IN_DOUBT = "is left out, and the visit {}, so its earlier value may be out of date"


class Patch(NamedTuple):
    record: RawRecord
    fault: FieldError | None
    message_id: str  # empty from the API

    @property
    def sent_at(self) -> float:
        return epoch(self.record["updated_at"]) if self.message_id else 0


@dataclass
class Completed:
    """By index. Of one visit's patches, only the last is written, and it stands for them all."""

    patches: dict[int, Patch] = field(default_factory=dict)
    superseded: set[int] = field(default_factory=set)
    resent: set[int] = field(default_factory=set)


def complete_patches(batch: Batch, patches: Mapping[int, Patch]) -> Completed:
    by_id: dict[str, list[int]] = defaultdict(list)
    for index in sorted(patches, key=lambda index: (patches[index].sent_at, index)):
        by_id[patches[index].record["id"]].append(index)
    stored, completed = batch.deps.store.get_many(Appointment, by_id), Completed()
    for id, indexes in by_id.items():
        visit = stored.get(id) or Appointment(id=id)
        draft, applied = _Draft(batch, visit), []
        for index in indexes:
            if draft.has_had(patches[index]):
                completed.resent.add(index)  # its first try may have died before naming its visit
                completed.patches[index] = draft.whole(emptied(patches[index].record), None)
            elif whole := draft.apply(patches[index]):
                completed.patches[index] = whole
                applied.append(index)
            else:  # it is out of date, though what it says of the patient may not be
                completed.patches[index] = draft.whole(patches[index].record, None)
        completed.superseded |= set(indexes) - set(applied[-1:])
        batch.patched[id] = visit
        if draft.message_ids:
            batch.visit_messages[id] = Messages(tuple(draft.message_ids), draft.stated_at)
    return completed


def emptied(record: RawRecord) -> RawRecord:
    """What is kept of a message that has come before."""
    return {name: record[name] for name in _NAMING}


def _doubtful_fields(visit: Appointment) -> dict[str, str]:
    """With why. An unreadable row may have changed any, and a cancelled visit stores no move."""
    if visit.hold:
        names = "status", "recipient", "start", "location"
        return dict.fromkeys(names, _IN_DOUBT.format("is held"))
    return {"start": _IN_DOUBT.format("was cancelled")} if visit.status == "cancelled" else {}


class _Draft:
    """A visit, as the patches so far leave it."""

    def __init__(self, batch: Batch, visit: Appointment) -> None:
        self._batch, self._config, self._visit = batch, batch.deps.config, visit
        self._fields = self._stored_fields() if visit.etag else {}
        self.message_ids: list[str] = []
        self.stated_at = {name: schedule.last_stated_at(visit, name) for name in _FIELDS}
        # A caller of the API vouches for the rest. A feed's message says nothing of it.
        doubtful = {} if batch.direct else _doubtful_fields(visit)
        self._doubts = {name: why for name, why in doubtful.items() if name in self._fields}

    def has_had(self, patch: Patch) -> bool:
        id = patch.message_id
        return id in self.message_ids or schedule.has_had(self._visit, id)

    def apply(self, patch: Patch) -> Patch | None:
        """Returns the whole record, or None if later messages have said all that it says."""
        record, fault, _ = patch
        stated = {name for name in _FIELDS if name in record or (fault and fault.field == name)}
        if patch.message_id:
            late = {name for name in _FIELDS if patch.sent_at < self.stated_at[name]}
            if late and stated <= late:
                return None
            stated -= late
            self.message_ids.append(patch.message_id)
            self.stated_at |= dict.fromkeys(stated, patch.sent_at)
        changes = {name: record[name] for name in stated if name in record}
        self._forget_what_follows_from(changes)
        if isinstance(data := changes.get("data"), dict):  # a null deletes a variable
            merged = self._fields.get("data", {}) | data
            changes["data"] = {name: value for name, value in merged.items() if value is not None}
        self._fields |= changes
        for name in changes.keys() & self._fields.get("data", {}).keys() & {"type", "clinician"}:
            self._fields["data"] = self._fields["data"] | {name: changes[name]}  # a file's copy
        self._doubts = {name: why for name, why in self._doubts.items() if name not in changes}
        if fault and fault.field in stated:
            self._doubts[fault.field] = fault.cause
        doubts = (FieldError(*each) for each in self._doubts.items())
        is_its_own = fault and (fault.field in stated or fault.field not in _FIELDS)
        return self.whole(record, fault if is_its_own else next(doubts, None))

    def whole(self, record: RawRecord, fault: FieldError | None) -> Patch:
        """A late message's details belong to the patient that it names, and not to a later one."""
        is_theirs = record.get("recipient") in (None, self._fields.get("recipient"))
        kept = {n: v for n, v in record.items() if n not in _FIELDS and (is_theirs or n in _NAMING)}
        return Patch(kept | self._fields, fault, "")

    def _forget_what_follows_from(self, changes: RawRecord) -> None:
        def differs(name: str, same: Callable[[str], str] = plain) -> bool:
            old, new = self._fields.get(name), changes.get(name)
            return bool(old and new) and old != new and same(str(old)) != same(str(new))

        deps, sites = self._batch.deps, self._config.location_keys
        outdated = ["timezone"] * differs("location", lambda name: sites.get(plain(name), name))
        is_retyped = "type" in changes and (differs("type") or "type" not in self._fields)
        outdated += ["plan"] * bool(is_retyped and self._config.import_.plans)
        if differs("recipient", lambda reference: find_recipient(deps, reference).id):
            outdated += ["data", "type", "plan"]  # such as the other patient's video link
        self._fields = {name: value for name, value in self._fields.items() if name not in outdated}

    def _stored_fields(self) -> RawRecord:
        visit = self._visit
        on_the_clock = datetime.fromtimestamp(visit.start_at, visit.zone).replace(tzinfo=None)
        has_own_zone = visit.timezone != self._config.zone_of(visit.location).key
        fields = {name: getattr(visit, name, "") for name in _FIELDS} | {
            "start": visit.start_at and on_the_clock.isoformat(),
            "timezone": has_own_zone and visit.timezone,
            "data": json.loads(visit.data),
        }
        return {name: value for name, value in fields.items() if value}
