"""A patch says only what has changed about a visit. The rest comes from the visit as it is."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from duebell.config.model import Config, plain
from duebell.config.validation import FieldError
from duebell.domain.source import Appointment
from duebell.intake.batch import Batch
from duebell.intake.records import FIELDS, Contact

RawRecord = dict[str, Any]

_VISIT_FIELDS = (
    *(name for name in FIELDS["appointment"] if name not in Contact.model_fields),
    "data",
)
_IN_DOUBT = "is left out, and the visit is held, so its earlier value may be out of date"


def complete_patches(
    batch: Batch, patches: Mapping[int, RawRecord]
) -> tuple[dict[int, RawRecord], dict[int, FieldError]]:
    """Returns the whole records, and why any could not be made whole."""
    stored = batch.deps.store.get_many(Appointment, (each["id"] for each in patches.values()))
    records, faults = {}, {}
    for index, patch in patches.items():
        if not (visit := stored.get(patch["id"])):
            records[index] = _without_nulls(patch)
            continue
        known = _fields_of(visit, patch, batch.deps.config)
        # The unreadable row may have changed these. Only a caller who gets an answer can vouch.
        lacking = [n for n in ("recipient", "start", "location") if n in known and n not in patch]
        if visit.hold and lacking and not batch.direct:
            faults[index] = FieldError(lacking[0], _IN_DOUBT)
        else:
            records[index] = _without_nulls(with_patch(known, patch))
    return records, faults


def with_patch(earlier: RawRecord, patch: RawRecord) -> RawRecord:
    record = {name: earlier[name] for name in _VISIT_FIELDS if name in earlier} | patch
    if isinstance(patch.get("data"), dict):
        record["data"] = earlier.get("data", {}) | patch["data"]
    return record


def _without_nulls(record: RawRecord) -> RawRecord:
    """In a patch, a null deletes a template's variable."""
    if not isinstance(data := record.get("data"), dict):
        return record
    return record | {"data": {name: value for name, value in data.items() if value is not None}}


def _fields_of(visit: Appointment, patch: RawRecord, config: Config) -> RawRecord:
    """A zone and a plan are left out where they follow from something that may have changed."""
    site = config.location_keys.get(plain(str(patch.get("location", visit.location))), "")
    has_own_zone = visit.timezone != config.zone_of(visit.location).key
    is_same_type = plain(str(patch.get("type", visit.type))) == plain(visit.type)
    start = datetime.fromtimestamp(visit.start_at, visit.zone)
    fields = {
        "recipient": visit.recipient,
        "start": visit.start_at and start.replace(tzinfo=None).isoformat(),  # as on the clock
        "location": visit.location,
        "timezone": visit.timezone if has_own_zone and site in ("", visit.location) else "",
        "status": visit.status,
        "type": visit.type,
        "clinician": visit.clinician,
        "plan": visit.plan if is_same_type or not config.import_.plans else "",
        "data": json.loads(visit.data),
    }
    return {name: value for name, value in fields.items() if value}
