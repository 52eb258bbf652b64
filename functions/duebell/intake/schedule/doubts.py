"""Says why the front desk has to look at a visit, if its statements give a reason."""

import json
from collections.abc import Set

from duebell.domain.schedule import fields
from duebell.domain.schedule.source import ATTENDANCE, Doubt, DoubtReason
from duebell.intake.schedule.version import Slot, Version, readable


def stoppage(standing: Version, slot: Slot) -> Doubt | None:
    """Whatever stops its reminders, although nothing says that it is off."""
    unknown, rejected = standing.unknown_fields(), standing.rejected
    if not standing.is_booked and "status" not in unknown:
        return None
    if standing.is_booked and standing.is_absent_from(slot):
        return Doubt("left-export")
    if standing.is_complete and not unknown:
        return None
    whose = rejected.get("recipient") or standing.values.get("recipient", fields.AWAITED)
    reason: DoubtReason = "no-patient" if whose == fields.AWAITED else "row-rejected"
    other = standing.slot(readable(rejected))
    start_at = 0 if rejected.get("start") == fields.UNREADABLE else other.start_at
    return Doubt(reason, start_at, other.location, _heard_at(standing))


def dispute(standing: Version, rival: Version, printed: Set[str]) -> Doubt | None:
    """What may be newer would tell the patient something else. `printed` names what texts use."""
    if standing.values["status"] in ATTENDANCE:
        return None
    slot, seeming = standing.slot(), readable(rival.rejected)
    status = rival.rejected.get("status", rival.values["status"])
    if status not in ("booked", fields.UNREADABLE) or rival.is_absent_from(slot):
        return Doubt("sources-disagree") if standing.is_booked else None
    if rival.rejected.get("start") == fields.UNREADABLE:
        return Doubt("sources-disagree", heard_at=_heard_at(rival))
    other, whose = rival.slot(seeming), seeming.get("recipient", rival.values.get("recipient", ""))
    is_there = (other.start_at, other.location) == (slot.start_at, slot.location)
    if not (standing.is_booked and is_there and standing.has("recipient", whose)):
        return Doubt("sources-disagree", other.start_at, other.location) if other.start_at else None
    has_other_details = _details(standing, printed) != _details(rival, printed)
    return Doubt("sources-disagree") if rival.unknown_fields() or has_other_details else None


def _heard_at(version: Version) -> float:
    return max((each.span.latest for each in version.newest.by_field.values()), default=0)


def _details(version: Version, printed: Set[str]) -> tuple[object, ...]:
    named = {name: version.values.get(name, "") for name in ("type", "clinician")}
    variables = named | json.loads(version.data())
    rule = (version.values.get(name) for name in ("channel", "template", "rrule"))
    return version.plan, {name: variables.get(name) for name in printed}, *rule
