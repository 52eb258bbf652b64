"""Says where a visit stands as a receptionist would, with every time on its own site's clock."""

from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.content.templates import SAMPLE_LINKS, TemplateError, render
from duebell.content.variables import PLAIN_SPACES, Subject, locale_of, variables_for
from duebell.desk.standings import VisitStanding
from duebell.domain.channels import TRAITS
from duebell.domain.patients.consent import WRONG_NUMBER
from duebell.domain.patients.contacts import ADULT
from duebell.domain.providers import calls
from duebell.domain.reminders.notices import (
    DAY,
    KIND,
    RECORD_SYSTEM,
    SITE,
    SLOT_FACTS,
    TIME,
    Notice,
    Quote,
)
from duebell.domain.reminders.reminder import CALL_LIMIT, UNWRITABLE
from duebell.domain.schedule.source import DeskCall
from duebell.domain.schedule.standing import NextMessage, Obstacle, Reach

MESSAGES = {channel: traits.noun for channel, traits in TRAITS.items()}
_OBSTACLES = {
    "location-not-live": "Reminders are not switched on for this site.",
    "not-on-allow-list": "Reminders are not switched on for this patient.",
    "rehearsal": "Reminders are only being rehearsed, and reach nobody.",
    "wrong-number": "Their number has been reported as a wrong number, so it gets no texts.",
    "stop": "They asked by text to stop, so they get no {message}s.",
    "opted-out": "They have asked for no {message}s.",
    "no-consent": "Their record says no {message}s.",
    "unsubscribed": "They have unsubscribed from emails.",
    "complaint": "They marked our email as spam, so they get no more.",
    "no-calls": "Somebody at their number has asked for no automated calls.",
    "landline": "Their number is a landline, which takes no texts.",
    "bad-address": "Their {address} does not exist, or no longer works.",
    "bounce": "Emails to their address bounce.",
    "no-address": "There is no usable {address} on file.",
    "no-private-address": "They have no {address} that is theirs alone.",
    "no-channel": "The clinic no longer sends {message}s.",
}
_IN_DOUBT = {
    "row-rejected": "Its latest change is unclear, so no reminder goes. Check the visit.",
    "no-patient": "The record system has not sent this patient, so no reminder goes. Look them up.",
    "left-export": "It is no longer in the export, so no reminder goes. Check if it is still on.",
    "sources-disagree": "Check it in the record system, which has sent two versions of it.",
    "deceased": "Do not call: the record suggests that they have died. If so, cancel the visit.",
}
_UNSENT = {
    "not-live": "Reminders were not switched on when theirs was due.",
    "opted-out": "They had opted out when their reminder was due.",
    "wrong-number": "Their number was marked as wrong when their reminder was due.",
    "landline": "Their number was a landline when their reminder was due.",
    "no-address": "There was no way to reach them when their reminder was due.",
    "no-private-address": "They had no address of their own when their reminder was due.",
    "unknown": "Nobody knows whether their reminder went.",
    "undelivered": "Their reminder did not arrive.",
    "failed": "Their reminder could not be sent.",
    "expired": "Their reminder could not be sent in time.",
    "not-planned": "No reminder is planned.",
    "not-yet": "Not told yet.",
}
PAST_CAUSES = {
    "address-daily-limit": "Their address had already had its daily limit of messages.",
    CALL_LIMIT: "Their number had already had as many automated calls as it may.",
    UNWRITABLE: "Their message could not be written, because the visit lacked a detail.",
    "unread-reply": "Their reminder ran out of time while a reply of theirs was unread.",
}
_OUTCOMES = {
    "unknown": "may or may not have gone",
    "sent": "went, but nothing shows that it arrived",
    "delivered": "arrived",
    "undelivered": "did not arrive",
    "failed": "was refused",
}
_CALL_OUTCOMES = {
    calls.HEARD: "was heard by a person",
    calls.VOICEMAIL: "was left whole on an answering machine",
    calls.BUSY: "found the line busy",
    calls.NO_ANSWER: "was not answered",
    calls.NOT_LEFT: "reached no person, and left no message",
    calls.OUTDATED: "was out of date when it was answered, and gave no details",
}
_RESPONSES = {
    **{channel: f"by {noun}" for channel, noun in MESSAGES.items()},
    "desk": "by phone",
    "record": "in the record system",
}
_CALLS = {
    "told": "Told",
    "confirmed": "Confirmed",
    "left-message": "Left a message",
    "no-answer": "No answer",
    "wrong-number": "Wrong number",
}
_FACTS = {DAY: "day", TIME: "time", SITE: "site", "type": KIND}
_UNREAD = "They have written back, and get no texts until somebody has read it."
_CONFIDENTIAL = "This visit {} confidential: speak only to the patient, and leave no message."
_MAX_QUOTED = 600
_OVER = {"arrived": "They came.", "no-show": "They did not come."}


@dataclass(frozen=True)
class Wording:
    config: Config
    paused: Collection[str] = ()  # channels

    def why(self, found: VisitStanding) -> str:
        standing = found.standing
        sentences = [self._state_of(found), self._response(found), *self._what_they_know(found)]
        if standing.reason == "unread-reply":
            sentences.insert(0, _UNREAD)
        if standing.missed_step in found.reach.missing:
            sentences.append(self._lacks(found.reach, standing.missed_step))
        elif standing.missed_step:
            sentences.append(self._missed(standing.missed_step, found))
        if standing.obstacle:
            sentences.append(self.obstacle(standing.obstacle))
        if standing.next and standing.reason:
            sentences.append(self.coming(standing.next, found.visit.zone))
        if standing.reason:
            sentences.append(self._whom_to_call(found))
        return " ".join(dict.fromkeys(filter(None, sentences)))

    def when(self, at: float, zone: ZoneInfo) -> str:
        """Such as "Tue, Mar 2, 3:30 PM", or "Tue 2 Mar, 15:30" where that is the custom."""
        return ", ".join(_day_and_time(at, zone, self.config.country))

    def time(self, at: float, zone: ZoneInfo) -> str:
        return _day_and_time(at, zone, self.config.country)[1]

    def language(self, tag: str) -> str:
        """Its name in English, or nothing if it is the clinic's own."""
        code = tag.partition("-")[0]
        is_own = code in ("", self.config.language.partition("-")[0])
        return "" if is_own else str(locale_of("en", self.config.country).languages.get(code, tag))

    def call(self, call: DeskCall, zone: ZoneInfo) -> str:
        by = f", by {call.by}" if call.by else ""
        outcome = "Checked" if call.has_told and not call.quote else _CALLS[call.outcome]
        return f"{outcome}: {self.when(call.at, zone)}{by}."

    def site(self, key: str) -> str:
        return (key in self.config.locations and self.config.locations[key].name) or key

    def quoted(self, quote: Quote, zone: ZoneInfo) -> str:
        """The visit as it stood then, whether or not a message said all of it."""
        if quote.is_cancelled:
            return "that it is cancelled"
        when = self.when(quote.start_at, ZoneInfo(quote.timezone) if quote.timezone else zone)
        return f"{when} at {self.site(quote.location)}" if quote.location else when

    def said(self, quote: Quote, zone: ZoneInfo) -> str:
        """Only what the patient read. Empty if that had no day, time or site."""
        if quote.is_cancelled:
            return self.quoted(quote, zone)
        zone = ZoneInfo(quote.timezone or zone.key)
        day, time = _day_and_time(quote.start_at, zone, self.config.country)
        when = ", ".join(each for fact, each in ((DAY, day), (TIME, time)) if fact in quote.stated)
        where = self.site(quote.location) if SITE in quote.stated else ""
        return " at ".join(filter(None, (when, where)))

    def hindrance(self, reach: Reach, template: str) -> str:
        """Why a message that has an address does not go. Empty if nothing is known."""
        if template in reach.missing:
            return self._lacks(reach, template)
        return _UNREAD if reach.is_held else ""

    def sent(self, notice: Notice, zone: ZoneInfo) -> str:
        if notice.provider == RECORD_SYSTEM:
            return ""
        if notice.is_by_staff:
            return f"The desk called on {self.when(notice.at, zone)}."
        outcome = _outcome_of(notice)
        is_token = TRAITS[notice.channel].address.is_token
        to = f" to {notice.to}" if notice.to and not is_token else ""
        what = f"The {MESSAGES[notice.channel]} of {self.when(notice.at, zone)}{to}"
        return f"{what} {'was only a rehearsal' if notice.is_rehearsal else outcome}."

    def obstacle(self, obstacle: Obstacle) -> str:
        channel, cause = obstacle
        traits = TRAITS[channel]
        return _OBSTACLES[cause].format(message=traits.noun, address=traits.address.noun)

    def coming(self, message: NextMessage, zone: ZoneInfo) -> str:
        noun = MESSAGES[message.channel]
        if message.channel in self.paused:
            return f"No {noun} goes while sending is paused."
        article = "An" if noun[0] in "aeiou" else "A"
        return f"{article} {noun} is due {self.when(message.at, zone)}."

    def _whom_to_call(self, found: VisitStanding) -> str:
        if found.is_confidential:
            return _CONFIDENTIAL.format("is" if found.visit.plan in self.config.plans else "may be")
        person = found.history.person
        phone = person.phone
        is_guardians = phone and person.adult_from != ADULT and person.is_guardians(phone)
        return "The phone is their guardian's." if is_guardians else ""

    def _lacks(self, reach: Reach, template: str) -> str:
        details = " and no ".join(reach.missing[template])
        return (
            f'The "{template}" message cannot go, because the visit has no {details}.'
            " Add that in the record system, or tell them."
        )

    def _state_of(self, found: VisitStanding) -> str:
        visit = found.visit
        if found.is_given_away:
            return "This visit is now somebody else's."
        reason = found.standing.doubt.partition("/")[0]
        doubt = _IN_DOUBT.get(reason, "")
        if doubt and reason != found.standing.reason:
            doubt += " The desk has looked into this."
        if reason == "sources-disagree":
            doubt += f" {self._other_version(found)}"
        if visit.override:
            by = "a closure" if visit.is_closed else "staff"
            return f"Cancelled by {by}. {doubt}".strip()
        if visit.is_called_off:
            return f"Cancelled. {doubt}".strip()
        return doubt or _OVER.get(visit.status, "")

    def _other_version(self, found: VisitStanding) -> str:
        visit, other = found.visit, found.visit.doubt
        if not other and visit.override:
            return "It may have been moved since, and be on again."
        if not other:
            return "They may have another phone number or email address."
        if not other.start_at:
            return "An export lacks it, or says that it is cancelled or changed."
        where = Quote(other.start_at, self.config.zone_of(other.location).key, other.location)
        if visit.status != "booked":
            return f"It may be booked for {self.quoted(where, visit.zone)}."
        if (other.start_at, other.location) == (visit.start_at, visit.location):
            return "It may be another patient's."
        return f"It may be {self.quoted(where, visit.zone)} instead."

    def _response(self, found: VisitStanding) -> str:
        response = found.visit.response
        if not (response and found.standing.response):
            return ""
        if response.by == RECORD_SYSTEM:  # An export does not say when.
            return f"Confirmed {_RESPONSES[response.by]}."
        how = f"{_RESPONSES[response.by]} on {self.when(response.at, found.visit.zone)}"
        if response.answer == "rebook":
            return f"They asked for another time, {how}."
        return f"Confirmed {how}."

    def _what_they_know(self, found: VisitStanding) -> Iterator[str]:
        standing, zone, latest = found.standing, found.visit.zone, found.standing.latest
        if standing.proof:
            yield "" if standing.reason or standing.response else "Told."
            yield self.sent(standing.proof, zone)
            return
        beliefs = (self._beliefs(each, facts, zone) for each, facts in standing.misleading.items())
        unsaid = self._unsaid(standing.unsaid.difference(*standing.misleading.values()))
        yield from dict.fromkeys(chain(*beliefs, unsaid))
        if standing.reason == "wrong-number" and standing.obstacle:
            return
        if latest and found.history.went_astray(latest):
            yield self.obstacle(Obstacle(latest.channel, WRONG_NUMBER))
        elif latest and not found.history.went_to_them(latest):
            old = f"{TRAITS[latest.channel].address.noun}, {latest.to}"
            yield f"The last {MESSAGES[latest.channel]} went to their old {old}."
        elif latest and latest not in standing.misleading:
            yield self.sent(latest, zone)
        elif standing.past_cause in PAST_CAUSES:
            yield PAST_CAUSES[standing.past_cause]
        elif not standing.obstacle:
            yield _UNSENT.get(standing.reason or "", "")

    def _beliefs(self, notice: Notice, untrue: Set[str], zone: ZoneInfo) -> Iterator[str]:
        quote = notice.quote or Quote(0)
        printed = untrue & quote.stated
        if printed & SLOT_FACTS:
            told = (
                "A message was left, saying"
                if notice.is_by_staff and not notice.has_arrived
                else "They were told"
            )
            yield f"{told} {self.said(quote, zone) or 'that it is on'}."
        elif printed:
            yield f"They were told another {_named(printed)}."
        yield from self._unsaid(untrue - printed)

    def _unsaid(self, facts: Set[str]) -> Iterator[str]:
        for fact in sorted(facts):
            yield f"The {_named([fact])} has changed, and they have not been told."

    def _missed(self, template: str, found: VisitStanding) -> str:
        visit, config = found.visit, self.config
        variables = variables_for(
            config, [Subject(visit, visit.start_at, found.history.person)], ""
        )
        for channel, text in config.templates.get(template, {}).get("", {}).items():
            with suppress(TemplateError):
                words = render(text, channel, variables | dict.fromkeys(SAMPLE_LINKS, "")).text
                return f'They missed this, so tell them: "{" ".join(words.split())[:_MAX_QUOTED]}"'
        return f'They missed the "{template}" message, so tell them what it says.'


@lru_cache(maxsize=4096)  # Many visits share a time.
def _day_and_time(at: float, zone: ZoneInfo, country: str) -> tuple[str, str]:
    from babel.dates import format_skeleton, format_time

    wall, locale = datetime.fromtimestamp(at, zone), locale_of("en", country)
    day = format_skeleton("MMMEd", wall, locale=locale)
    time = format_time(wall, "short", locale=locale)
    return day.translate(PLAIN_SPACES), time.translate(PLAIN_SPACES)


def _outcome_of(notice: Notice) -> str:
    if notice.outcome == "sent" and notice.has_arrived:
        return "was sent"
    if not TRAITS[notice.channel].is_spoken:
        return _OUTCOMES[notice.outcome]
    if notice.outcome == "sent":
        return "was placed, and nothing shows that anybody has heard it all"
    return _CALL_OUTCOMES.get(notice.code, _OUTCOMES[notice.outcome])


def _named(facts: Iterable[str]) -> str:
    return " and ".join(sorted(_FACTS.get(each, each.replace("_", " ")) for each in facts))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def wall_time(at: float, zone: ZoneInfo) -> str:
    """For programs and spreadsheets."""
    return f"{datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M %Z}"
