"""Says which sites' staff a visit or a patient belongs to."""

from duebell.config.confidential import is_certainly_confidential, is_confidential
from duebell.config.model import Config
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import Quote
from duebell.domain.schedule.source import Appointment
from duebell.domain.staff import EVERYBODY, Audience
from duebell.ports import Dependencies
from duebell.queries import reminders_of, visits_of


def audience_of(config: Config, visit: Appointment) -> Audience:
    """An unreadable row may lack both its site and its plan, and somebody must still see it."""
    is_secret = is_confidential if visit.site else is_certainly_confidential
    return Audience(visit.site, is_secret(config, visit))


def audience_told(config: Config, quote: Quote) -> Audience:
    return Audience(quote.location, quote.plan in config.confidential_plans)


def audiences_told(deps: Dependencies, person: Recipient) -> set[Audience]:
    """Where their messages said that they had a visit, even if that is now somebody else's."""
    quotes = (notice.quote for each in reminders_of(deps.store, person) for notice in each.notices)
    return {audience_told(deps.config, each) for each in quotes if each and each.location}


def audiences_of(deps: Dependencies, person: Recipient) -> tuple[Audience, ...]:
    """Every site at which they have had a visit."""
    return _first_known(deps, person, [*visits_of(deps, person)])


def audiences_since(deps: Dependencies, person: Recipient, since: float) -> tuple[Audience, ...]:
    """The sites that have seen them since then or are going to, or else those that once did."""
    every = list(visits_of(deps, person))
    # They may well write about a confidential visit that was cancelled.
    kept = [v for v in every if not v.is_called_off or is_certainly_confidential(deps.config, v)]
    return _first_known(deps, person, [each for each in kept if each.start_at > since], kept, every)


def _first_known(
    deps: Dependencies, person: Recipient, *choices: list[Appointment]
) -> tuple[Audience, ...]:
    found = ({audience_of(deps.config, each) for each in own} - {EVERYBODY} for own in choices)
    first = next((each for each in found if each), None)
    return tuple(sorted(first or audiences_told(deps, person)))
