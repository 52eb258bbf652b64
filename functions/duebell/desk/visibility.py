"""What somebody who is signed in may see. A caller whom IAM has let in sees every site."""

from collections.abc import Collection

from duebell.domain.patients.recipient import Recipient
from duebell.domain.replies.reply import Candidate, PatientReply
from duebell.domain.schedule.source import Appointment
from duebell.domain.staff import EVERYBODY, Audience
from duebell.ports import Dependencies
from duebell.privacy.audiences import audience_of, audiences_told
from duebell.queries import visits_of


def is_in(deps: Dependencies, audience: Audience, *, needs_work: bool = False) -> bool:
    """What has no site is everybody's, and so is the work of a site that has left the config.

    If either is confidential, it is only for those who have every site.
    """
    site, viewer = audience.site, deps.viewer
    if not viewer or audience == EVERYBODY:
        return True
    if site not in deps.config.locations:
        return not viewer.sites or (needs_work and not audience.is_confidential)
    return site == viewer.site if audience.is_confidential else site in (viewer.sites or [site])


def has_every_site(deps: Dependencies) -> bool:
    sites = deps.viewer.sites if deps.viewer else ()
    return not sites or (bool(deps.config.locations) and deps.config.locations.keys() <= set(sites))


def sees(deps: Dependencies, audiences: Collection[Audience], *, needs_work: bool = False) -> bool:
    return not audiences or any(is_in(deps, each, needs_work=needs_work) for each in audiences)


def sees_visit(deps: Dependencies, visit: Appointment) -> bool:
    is_coming = visit.matters_until > deps.runtime.now()
    return is_in(deps, audience_of(deps.config, visit), needs_work=is_coming)


def sees_reply(deps: Dependencies, reply: PatientReply) -> bool:
    return sees(deps, reply.shown_to, needs_work=reply.is_open)


def seen_candidates(deps: Dependencies, reply: PatientReply) -> list[Candidate]:
    return [c for c in reply.candidates if sees(deps, c.shown_to, needs_work=reply.is_open)]


def elsewhere(deps: Dependencies, audiences: Collection[Audience]) -> list[Audience]:
    """Those for whom the viewer cannot handle a reply."""
    return [each for each in audiences if not is_in(deps, each, needs_work=True)]


def sees_patient(deps: Dependencies, person: Recipient) -> bool:
    """A patient belongs to each site at which they have had a visit."""
    if not deps.viewer:
        return True
    has_visits = False
    for visit in visits_of(deps, person):
        # A bare cancellation has no site, and must not show its patient to every site.
        if visit.site or visit.status == "booked" or visit.doubt:
            if sees_visit(deps, visit):
                return True
            has_visits = True
    return not has_visits and sees(deps, audiences_told(deps, person))
