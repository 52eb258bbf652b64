"""Says what a closure comes to: who is told what, and who has to be called."""

from dataclasses import dataclass, replace

from duebell.config.confidential import is_confidential
from duebell.config.model import Config
from duebell.content.messages import render_for
from duebell.content.templates import SAMPLE_LINKS
from duebell.content.variables import Subject
from duebell.desk.standings import VisitStanding, read_standings
from duebell.desk.visibility import sees_visit
from duebell.desk.wording import Wording
from duebell.domain.channels import TRAITS, Channel
from duebell.domain.schedule.closures import Closure
from duebell.domain.schedule.source import Appointment, clinician_words
from duebell.domain.schedule.standing import NextMessage
from duebell.operations.call_list import CallLine
from duebell.ports import Dependencies
from duebell.queries import paused_channels
from duebell.sending.caps import next_call_at

_AT_ONCE_S = 120


@dataclass(frozen=True)
class ClosureMessage:
    appointment: str
    recipient: str
    name: str
    when: str  # the visit's time, as people say it
    channel: str
    sent: str  # when the message goes, as people say it
    waits: bool  # for quiet hours to end, or for anything else
    text: str  # If an address has several visits, it gets these in one message.


@dataclass(frozen=True)
class Closed:
    cancelled: int  # not counting those that were closed already
    messages: int  # still to go, one for each address
    unreachable: int
    calls: list[CallLine]  # one for each unreachable visit
    sample: str  # one of the messages
    other_clinicians: list[str]  # Their visits stay. One may be the same person, spelt otherwise.
    told: list[ClosureMessage]
    clinicians: list[str]  # all who have a coming visit there on that day


def summary_of(
    deps: Dependencies,
    closure: Closure,
    whole_day: list[Appointment],
    closed: list[Appointment],
    cancelled: int,
) -> Closed:
    """`whole_day` has every clinician's visits as they were, and `closed` those that it changed."""
    config = deps.config
    after = [each for each in read_standings(deps, closed) if not each.is_given_away]
    after = [_within_call_limit(deps, each) for each in after]
    after.sort(key=lambda each: (each.visit.start_at, each.visit.id))
    shown = [each for each in after if sees_visit(deps, each.visit)]
    wording = Wording(config, paused_channels(deps.store, config.channels))
    unreachable = (each for each in shown if each.standing.reason and not each.standing.next)
    calls = [CallLine.of(each, closure.day, wording) for each in unreachable]
    staying = (each for each in whole_day if each.state == "booked" and not closure.covers(each))
    spellings = {tuple(clinician_words(each.clinician)): each.clinician for each in whole_day}
    return Closed(
        cancelled=cancelled,
        messages=len({_message_key(config, each) for each in after} - {None}),
        unreachable=len(calls),
        calls=calls,
        sample=_sample(config, closure.override.template, shown),
        other_clinicians=sorted({each.clinician for each in staying}),
        told=[_message(wording, closure, x, x.standing.next) for x in shown if x.standing.next],
        clinicians=sorted(name for words, name in spellings.items() if words),
    )


def _within_call_limit(deps: Dependencies, found: VisitStanding) -> VisitStanding:
    """A number that has had its automated calls needs the desk, since a closure cannot wait."""
    message, phone = found.standing.next, found.history.person.phone
    if not (message and phone and TRAITS[message.channel].is_spoken):
        return found
    own = found.visit.correction("closed")
    if next_call_at(deps, phone.key, own.id if own else "") > message.at:
        return found._replace(standing=replace(found.standing, next=None))
    return found


def _sample(config: Config, template: str, standings: list[VisitStanding]) -> str:
    for found in standings:
        channels = config.correction_channels(config.plan_named(found.visit.plan), template)
        if channels and (text := _text(config, template, found, channels[0])):
            return text
    return ""


def _message(
    wording: Wording, closure: Closure, found: VisitStanding, message: NextMessage
) -> ClosureMessage:
    visit, is_paused = found.visit, message.channel in wording.paused
    return ClosureMessage(
        appointment=visit.id,
        recipient=visit.recipient,
        name=found.history.person.name,
        when=wording.when(visit.start_at, visit.zone),
        channel=message.channel,
        sent="when sending is resumed" if is_paused else wording.when(message.at, visit.zone),
        waits=is_paused or message.at > closure.override.at + _AT_ONCE_S,
        text=_text(wording.config, closure.override.template, found, message.channel),
    )


def _text(config: Config, template: str, found: VisitStanding, channel: Channel) -> str:
    visit, person = found.visit, found.history.person
    subjects = [Subject(visit, visit.start_at, person)]
    content = render_for(config, template, channel, person, subjects, SAMPLE_LINKS)
    return content.text if content and visit.plan else ""


def _message_key(config: Config, found: VisitStanding) -> object:
    """It is equal for visits that share a closure's message, and None if none will go."""
    if not (message := found.standing.next):
        return None
    if is_confidential(config, found.visit):
        return found.visit.id
    person = found.history.person
    return message.channel, person.address_on(message.channel) or person.id
