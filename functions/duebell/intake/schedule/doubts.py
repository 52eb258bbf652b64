"""Says why the front desk has to look at a visit, if its statements give a reason."""

import json

from duebell.domain.patients.contacts import choices_in
from duebell.domain.patients.recipient import GUARDIAN
from duebell.domain.schedule import fields
from duebell.domain.schedule.source import ATTENDANCE, Doubt, DoubtReason
from duebell.intake.schedule.version import Slot, Version, readable


def stoppage(standing: Version, rival: Version, slot: Slot) -> Doubt | None:
    """Whatever stops its reminders, although nothing says that it is off."""
    unknown, rejected = standing.unknown_fields(), standing.rejected
    if not standing.is_booked and ("status" not in unknown or _is_off_again(standing, rival)):
        return None
    if standing.is_booked and standing.is_absent_from(slot, for_certain=True):
        return Doubt("left-export")
    if standing.is_complete and not unknown:
        return None
    whose = rejected.get("recipient") or standing.values.get("recipient", fields.AWAITED)
    reason: DoubtReason = "no-patient" if whose == fields.AWAITED else "row-rejected"
    other = standing.slot(readable(rejected))
    start_at = 0 if rejected.get("start") == fields.UNREADABLE else other.start_at
    return Doubt(reason, start_at, other.location, _heard_at(standing))


def dispute(standing: Version, rival: Version) -> Doubt | None:
    """What may be newer would tell the patient something else."""
    if standing.values["status"] in ATTENDANCE:
        return None
    slot, seeming = standing.slot(), readable(rival.rejected)
    status = rival.rejected.get("status", rival.values["status"])
    if status not in ("booked", fields.UNREADABLE) or rival.is_absent_from(slot):
        return Doubt("sources-disagree") if standing.is_booked else None
    if standing.is_booked and standing.is_absent_from(slot):
        return Doubt("sources-disagree")
    if rival.rejected.get("start") == fields.UNREADABLE:
        return Doubt("sources-disagree", heard_at=_heard_at(rival))
    other, whose = rival.slot(seeming), seeming.get("recipient", rival.values.get("recipient", ""))
    is_there = (other.start_at, other.location) == (slot.start_at, slot.location)
    if not (standing.is_booked and is_there and standing.has("recipient", whose)):
        return Doubt("sources-disagree", other.start_at, other.location) if other.start_at else None
    is_unsure = rival.unknown_fields() or _has_other_details(standing, rival)
    return Doubt("sources-disagree") if is_unsure else None


def _is_off_again(standing: Version, rival: Version) -> bool:
    """A cancellation that a later export repeats keeps its old date, so only the rival wins."""
    newest, rejected = standing.newest, fields.REJECTED.format("status")
    is_later = newest.is_after(newest.of(fields.PRESENT), rejected)
    return is_later and "status" not in rival.unknown_fields()


def _heard_at(version: Version) -> float:
    return max((each.span.latest for each in version.newest.by_field.values()), default=0)


def _has_other_details(standing: Version, rival: Version) -> bool:
    """A blank in the rival says nothing, and nor does the spelling of a type or a clinician."""
    own = json.loads(standing.data())
    variables = json.loads(rival.data()).items()
    if any(v != own.get(k) for k, v in variables if k not in ("type", "clinician")):
        return True
    ours, theirs = _guardians(standing), _guardians(rival)
    if any(ours[channel] != theirs[channel] for channel in ours.keys() & theirs.keys()):
        return True
    is_retyped = rival.values.get("type") not in (None, "", standing.values.get("type"))
    if (rival.values.get("plan") or is_retyped) and rival.plan != standing.plan:
        return True
    return any(
        rival.values.get(n) != standing.values.get(n) for n in ("channel", "template", "rrule")
    )


def _guardians(version: Version) -> dict[str, str]:
    choices = choices_in(version.values.get(fields.CONTACTS, ""))
    return {each.channel: each.key for each in choices if each.rank == GUARDIAN}
