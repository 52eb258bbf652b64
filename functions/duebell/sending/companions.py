"""Finds the reminders that go in one message with another: a family's day, or a rebooking."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from duebell.config.confidential import is_confidential
from duebell.config.model import Config
from duebell.content.templates import plain_variables_of, template_for, variables_of
from duebell.content.variables import details_of
from duebell.domain.providers.provider import Content
from duebell.domain.record import day_of
from duebell.domain.reminders import transitions
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.schedule.rebookings import rebooking_of
from duebell.domain.schedule.source import Appointment, PlannedReminder
from duebell.intake.planning.rebookings import announce_to
from duebell.ports import Dependencies
from duebell.queries import holders_of, owned_by, visits_of
from duebell.sending.blocked import SHORT_WAIT_S, Stop, Wait
from duebell.sending.eligibility import Eligible, check_eligibility


def find_companions(deps: Dependencies, first: Eligible) -> list[Eligible] | Wait:
    visit = first.source
    planned = visit.planned_as(first.reminder.id) if visit else None
    if not (planned and isinstance(visit, Appointment)):
        return []
    if found := _that_may_join(deps, first, _rest_of_rebooking(deps, first, visit, planned)):
        return found
    is_one_text = "visits" in variables_for_message(deps.config, first)
    if is_confidential(deps.config, visit) or not (is_one_text or planned.purpose == "closed"):
        return []
    others = (each for other in _same_day(deps, first, visit) for each in other.planned)
    found = _that_may_join(deps, first, [x for x in others if _step_of(x) == _step_of(planned)])
    # A closure without `visits` says each visit's text in turn, so its visits may differ.
    if isinstance(found, list) and is_one_text:
        found = _with_same_details(deps.config, first, found)
    return found


def _that_may_join(
    deps: Dependencies, first: Eligible, others: list[PlannedReminder]
) -> list[Eligible] | Wait:
    now, ids = deps.runtime.now(), [first.reminder.id, *(each.id for each in others)]
    stored = deps.store.get_many(Reminder, ids) if others else {}
    own = stored.pop(first.reminder.id, None)
    reminders = sorted(stored.values(), key=lambda r: r.quoted_at)
    # Another sender has taken this one into its message, or may be about to.
    is_taken = own and own.claim != first.reminder.claim
    if is_taken or any(r.is_being_sent(now) for r in reminders):
        return Wait(now + SHORT_WAIT_S, "same-message")
    waiting = (each for each in reminders if transitions.may_join(each, now))
    return list(filter(None, (_at_same_address(deps, each, first) for each in waiting)))


def _rest_of_rebooking(
    deps: Dependencies, first: Eligible, visit: Appointment, planned: PlannedReminder
) -> list[PlannedReminder]:
    """The news of the patient's new visit, or of the one that was cancelled for it."""
    if planned.purpose == "cancelled":  # By now the index has a booking that came just before.
        announce_to(deps, first.recipient)
    # A webhook is told of one template at a time.
    is_ours = deps.config.channels[first.reminder.channel].needs_text
    if not (is_ours and planned.purpose in ("cancelled", "booked")):
        return []
    theirs, found = list(visits_of(deps, first.recipient)), []
    for old in theirs:
        if (new := rebooking_of(old, theirs)) and visit.id in (old.id, new.id):
            found += [old.correction("cancelled"), new.correction("booked")]
    return list(dict.fromkeys(each for each in found if each and each.id != planned.id))


def variables_for_message(config: Config, part: Eligible) -> set[str]:
    """The variables of the text for its language and channel. Empty for a webhook."""
    template = _template_of(config, part)
    writes_its_own = config.writes_its_own(part.reminder.channel)
    return variables_of(template) if template and not writes_its_own else set()


def _template_of(config: Config, part: Eligible) -> Content | None:
    reminder, language = part.reminder, part.recipient.language
    return template_for(config, reminder.template, reminder.channel, language)[1]


def _with_same_details(config: Config, first: Eligible, others: list[Eligible]) -> list[Eligible]:
    """A text says some details once for all its visits, such as the site in "North: Al at 9"."""
    template = _template_of(config, first)
    names = plain_variables_of(template) if template else set()

    def details(part: Eligible) -> dict[str, object]:
        return details_of(config, part.source, names) if part.source else {}

    shared = details(first)
    return [each for each in others if details(each) == shared]


def _step_of(planned: PlannedReminder) -> tuple[str, ...]:
    """Returns a key that is equal for the same step of two plans, whatever their channels."""
    return planned.template, planned.step.partition("/")[0]


def _same_day(deps: Dependencies, first: Eligible, visit: Appointment) -> Iterator[Appointment]:
    keys = {each.key for each in (first.address, first.recipient.main_address) if each}
    sharers = {person.id for key in sorted(keys) for person in holders_of(deps.store, key)}
    day = day_of(visit.start_at, visit.zone)
    # A webhook is told of only one visit, so that must stand for the others.
    any_site = deps.config.channels[first.reminder.channel].needs_text
    for key in sorted({first.recipient.id, *sharers}):
        for other in owned_by(deps.store, Appointment, key):
            is_with_it = day_of(other.start_at, other.zone) == day and (
                any_site or other.location == visit.location
            )
            if is_with_it and other.id != visit.id and not is_confidential(deps.config, other):
                yield other


def _at_same_address(deps: Dependencies, reminder: Reminder, first: Eligible) -> Eligible | None:
    """The reminder, if by itself it would go to `first`'s address, perhaps as a fallback."""
    channels = (reminder.channel, *reminder.fallbacks)
    for n, channel in enumerate(takewhile(deps.config.channels.__contains__, channels)):
        tried = replace(reminder, channel=channel, fallbacks=channels[n + 1 :])
        if isinstance(verdict := check_eligibility(deps, tried), Eligible):
            return verdict if verdict.destination == first.destination else None
        if not isinstance(verdict, Stop) or verdict.state is State.CANCELLED:
            break
    return None
