"""Says which sites' staff a visit or a patient belongs to."""

from collections.abc import Iterator

from duebell.addressing import is_certainly_confidential, is_confidential
from duebell.config.model import Config
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.source import Appointment
from duebell.domain.staff import EVERYBODY, Audience
from duebell.ports import Dependencies
from duebell.queries import owned_by, reminders_of


def audience_of(config: Config, visit: Appointment) -> Audience:
    """An unreadable row may lack both its site and its plan, and somebody must still see it."""
    is_secret = is_confidential if visit.site else is_certainly_confidential
    return Audience(visit.site, is_secret(config, visit))


def visits_of(deps: Dependencies, person: Recipient) -> Iterator[Appointment]:
    for key in (person.id, *person.merged_from):
        yield from owned_by(deps.store, Appointment, key)


def audiences_told(deps: Dependencies, person: Recipient) -> set[Audience]:
    """Where their messages said that they had a visit, even if that is now somebody else's."""
    quotes = (notice.quote for each in reminders_of(deps.store, person) for notice in each.notices)
    secret = deps.config.confidential_plans
    return {Audience(q.location, q.plan in secret) for q in quotes if q and q.location}


def audiences_of(deps: Dependencies, person: Recipient) -> tuple[Audience, ...]:
    """Each site at which they have had a visit."""
    own = {audience_of(deps.config, each) for each in visits_of(deps, person)} - {EVERYBODY}
    return tuple(sorted(own or audiences_told(deps, person)))
