"""What somebody who is signed in may see. A caller whom IAM has let in sees every site."""

from collections.abc import Collection

from duebell.addressing import is_confidential
from duebell.domain.patients.recipient import Recipient
from duebell.domain.replies.reply import Candidate, PatientReply
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.source import Appointment
from duebell.ports import Dependencies
from duebell.queries import owned_by


def sees(deps: Dependencies, sites: Collection[str], *, is_confidential: bool = False) -> bool:
    """What has no site is everybody's, so that somebody looks at it."""
    if not (deps.viewer and any(sites)):
        return True
    if is_confidential and not deps.config.locations.keys().isdisjoint(sites):
        return deps.viewer.site in sites
    return not deps.viewer.sites or not set(deps.viewer.sites).isdisjoint(sites)


def sees_visit(deps: Dependencies, visit: Appointment) -> bool:
    return sees(deps, [visit.site], is_confidential=is_confidential(deps.config, visit))


def sees_text(deps: Dependencies, it: PatientReply | Candidate | StaffText) -> bool:
    sites = it.sites if isinstance(it, StaffText) else it.shown_at
    return sees(deps, sites, is_confidential=it.is_confidential)


def sees_patient(deps: Dependencies, person: Recipient) -> bool:
    """A patient belongs to each site at which they have had a visit."""
    if not deps.viewer:
        return True
    is_anothers = False
    for key in (person.id, *person.merged_from):
        for visit in owned_by(deps.store, Appointment, key):
            # A bare cancellation has no site, and must not show its patient to every site.
            if visit.site or visit.status == "booked" or visit.doubt:
                if sees_visit(deps, visit):
                    return True
                is_anothers = True
    return not is_anothers
