"""Where a visit stands: its patient knows the truth, will soon, or needs a call.

The call list, the lookup, `close` and the report all ask `standing_of`, so they cannot disagree.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from duebell.domain.channels import PHONE, REPLY_CHANNEL, TRAITS, Channel
from duebell.domain.copying import replace
from duebell.domain.patients.consent import LANDLINE, NO_CALLS, WRONG_NUMBER
from duebell.domain.record import day_of
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.quiet_hours import QuietHours
from duebell.domain.reminders.reminder import (
    CALL_LIMIT,
    TOO_LATE_TO_CALL,
    UNWRITABLE,
    Reminder,
    State,
)
from duebell.domain.reminders.transitions import MERGED
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.source import Answer, Appointment

Reason = Literal[
    "row-rejected",
    "no-patient",
    "left-export",
    "sources-disagree",
    "deceased",
    "unread-reply",
    "rebook",
    "wrong-number",
    "outdated",
    "missed-step",
    "missing-detail",
    "not-live",
    "opted-out",
    "landline",
    "no-private-address",
    "no-address",
    "unknown",
    "undelivered",
    "failed",
    "expired",
    "not-planned",
    "not-yet",
]
StandingState = Literal["confirmed", "told", "to-be-told", "needs-a-call", "nothing-to-tell"]

# Why nothing can go on a channel, the most telling first, and what the call list calls that.
OBSTACLES: dict[str, Reason] = {
    "location-not-live": "not-live",
    "not-on-allow-list": "not-live",
    WRONG_NUMBER: "wrong-number",
    "stop": "opted-out",
    "opted-out": "opted-out",
    "no-consent": "opted-out",
    NO_CALLS: "opted-out",
    LANDLINE: "landline",
    "bad-address": "failed",
    "unsubscribed": "opted-out",
    "complaint": "opted-out",
    "bounce": "undelivered",
    "rehearsal": "not-live",
    "no-private-address": "no-private-address",
    "no-address": "no-address",
    "no-channel": "failed",
}
_NO_ADDRESS = ("no-address", "no-private-address")
# No message or call can settle these.
DOUBTS = ("row-rejected", "no-patient", "left-export", "deceased")
_PAST_CAUSES: dict[str, Reason] = {
    "address-daily-limit": "failed",
    CALL_LIMIT: "failed",
    UNWRITABLE: "failed",
    TOO_LATE_TO_CALL: "expired",
    "quiet-hours": "expired",
    "unread-reply": "expired",
    **OBSTACLES,
    "none": "not-planned",
}


class Obstacle(NamedTuple):
    channel: Channel
    cause: str  # a key of OBSTACLES


class NextMessage(NamedTuple):
    channel: Channel
    at: float


@dataclass(frozen=True)
class Reach:
    """How the patient can be reached now."""

    obstacles: Mapping[str, str]  # by channel
    quiet: QuietHours | None
    zone: ZoneInfo
    is_held: bool = False  # Their phone has sent a reply that nobody has read.
    # These templates of the visit's steps cannot be written, for want of these details.
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def obstacle_on(self, channels: Iterable[Channel]) -> Obstacle | None:
        """The most telling."""
        found = [
            Obstacle(each, self.obstacles[each]) for each in channels if each in self.obstacles
        ]
        ranks = list(OBSTACLES)
        return min(
            found, key=lambda o: (ranks.index(o.cause), o.channel != REPLY_CHANNEL), default=None
        )

    def next_message(
        self, reminder: Reminder, now: float, *, at_any_hour: bool
    ) -> NextMessage | None:
        """None if it has ended, or cannot go."""
        may_go = reminder.is_on_its_way and reminder.template not in self.missing
        for channel in (reminder.channel, *reminder.fallbacks) if may_go else ():
            at = max(now, reminder.due_at)
            traits = TRAITS[channel]
            keeps_quiet = traits.is_spoken or (traits.has_quiet_hours and not at_any_hour)
            if self.quiet and keeps_quiet and self.quiet.cover(at, self.zone):
                at = self.quiet.next_end(at, self.zone)
            if self.obstacles.get(channel) == "rehearsal":  # a sandbox takes it, so no other does
                return None
            if channel not in self.obstacles and at < reminder.expires_at:
                is_held = self.is_held and traits.address is PHONE
                return None if is_held else NextMessage(channel, at)
        return None


@dataclass(frozen=True, kw_only=True)
class Standing:
    reason: Reason | None = None  # why it is on the call list; None if it is not
    proof: Notice | None = None  # the message that told them the truth
    # They may still believe these untrue facts, of each of these messages.
    misleading: Mapping[Notice, set[str]] = field(default_factory=dict)
    unsaid: frozenset[str] = frozenset()  # These have moved, and no message has given them.
    latest: Notice | None = None  # the last attempt, whatever became of it
    obstacle: Obstacle | None = None  # why nothing more can go
    past_cause: str = ""  # why nothing went, although it could now
    next: NextMessage | None = None
    missed_step: str = ""  # its template
    response: Answer | None = None
    doubt: str = ""  # names its reason as it now stands; one of DOUBTS even once it is looked into

    @property
    def needs_a_call(self) -> bool:
        return self.reason not in (None, "not-yet")

    @property
    def state(self) -> StandingState:
        if self.reason:
            return "needs-a-call" if self.needs_a_call else "to-be-told"
        if not self.proof:
            return "nothing-to-tell"
        return "confirmed" if self.response == "confirmed" else "told"


def standing_of(
    history: VisitHistory, reach: Reach, now: float, *, tells_cancellations: bool
) -> Standing:
    visit, response = history.visit, history.visit.response
    found = replace(_by_messages(history, reach, now, tells_cancellations), response=history.answer)
    if found.reason in DOUBTS:
        found = replace(found, doubt=f"{found.reason}/{visit.checksum}")
        if found.doubt != visit.checked:
            return found
        found = replace(found, reason=None)
    elif (dispute := _dispute(history, now)) not in ("", visit.checked):
        return replace(found, reason="sources-disagree", doubt=dispute)
    is_waiting = found.response == "rebook" and response and not response.is_followed_up
    is_on = visit.status == "booked" and not history.person.deceased
    if reach.is_held and visit.start_at > now and (visit.state == "booked" or found.reason):
        return replace(found, reason="unread-reply") if not history.person.deceased else found
    return replace(found, reason="rebook") if is_waiting and is_on else found


def _dispute(history: VisitHistory, now: float) -> str:
    """Names it as it now stands. Once the desk has looked, the visit stands by its messages."""
    visit, person = history.visit, history.person
    if person.deceased or visit.matters_until < now:
        return ""
    if person.is_address_disputed and visit.state == "booked":
        return f"sources-disagree/{visit.checksum}/address"
    return f"sources-disagree/{visit.checksum}" if _is_disputed(visit) else ""


def _is_disputed(visit: Appointment) -> bool:
    """What staff have called off is off, unless some source may since have moved it."""
    order, doubt = visit.override, visit.doubt
    if not doubt:
        return bool(order and order.is_disputed and visit.status == "booked")
    is_elsewhere = doubt.start_at not in (0, visit.start_at)
    is_elsewhere |= doubt.location not in ("", visit.location)
    return doubt.reason == "sources-disagree" and (not order or is_elsewhere)


def _by_messages(
    history: VisitHistory, reach: Reach, now: float, tells_cancellations: bool
) -> Standing:
    visit, known = history.visit, _what_they_know(history)
    if history.person.deceased:
        may_be_on = visit.state == "booked" or _may_have_changed(visit)  # even for somebody else
        return replace(known, reason="deceased" if may_be_on else None)
    coming = min(_coming(history, reach, now), key=lambda each: each.at, default=None)
    if visit.hold and _may_have_changed(visit):
        return replace(known, reason=visit.hold.reason, next=coming)
    if visit.has_left_export and not visit.is_called_off:
        return replace(known, reason="left-export")
    if visit.state != "booked" and not _must_know_it_is_off(
        history, known, now, tells_cancellations
    ):
        return known

    found = replace(known, next=coming, missed_step=next(_missed_steps(history, reach), ""))
    if found.proof:
        return replace(found, reason=_missed_reason(found, reach))
    if any(map(history.went_astray, history.heard)):
        return replace(found, reason="wrong-number", obstacle=Obstacle(REPLY_CHANNEL, WRONG_NUMBER))
    found = replace(found, obstacle=None if coming else _obstacle(history, reach))
    tried = history.heard if history.heard or found.obstacle else history.notices
    is_readdressed = tried and not any(map(history.went_to_them, tried))
    if is_readdressed and found.obstacle and found.obstacle.cause == "no-private-address":
        return replace(found, reason="no-private-address", latest=None)
    if found.misleading or found.unsaid or is_readdressed:
        return replace(found, reason="outdated")
    return _not_told(history, reach, found)


def _may_have_changed(visit: Appointment) -> bool:
    """An unreadable row may have moved it off a closed day, or rebooked what staff cancelled."""
    if not (visit.hold and visit.override):
        return bool(visit.hold)
    return visit.is_closed or visit.hold.start_at not in (0, visit.start_at)


def _what_they_know(history: VisitHistory) -> Standing:
    misleading = history.misleading(needs_proof=True)
    arrived = [notice for notice in history.told if notice.has_arrived]
    proofs = [n for n in arrived if history.went_to_them(n) and n not in history.lapsed]
    if history.answered and not proofs:  # an answer is as good as a receipt
        proofs = [history.answered._replace(outcome="delivered")]
    unsaid = frozenset(history.unsaid if proofs else ())
    believed = {old: _still_believed(history, old, misleading[old], arrived) for old in misleading}
    believed = {old: facts for old, facts in believed.items() if facts}
    return Standing(
        proof=proofs[-1] if proofs and not (misleading or unsaid) else None,
        misleading=believed or dict(list(misleading.items())[-1:]),
        unsaid=unsaid,
        latest=next((n for n in reversed(history.notices) if n not in history.lapsed), None),
    )


def _still_believed(
    history: VisitHistory, old: Notice, facts: set[str], arrived: list[Notice]
) -> set[str]:
    """They go by the last message that arrived and spoke of each fact, be it true or not."""
    for quote in (each.quote for each in arrived if each.at > old.at and each.quote):
        is_over = quote.is_cancelled or (old.quote and quote.has_words_of(old.quote))
        facts = facts - (facts if is_over else history.overruled(old, quote))
    return facts


def _must_know_it_is_off(
    history: VisitHistory, known: Standing, now: float, tells_cancellations: bool
) -> bool:
    """Most patients cancel for themselves, so only a closure or `on_cancelled` asks for that."""
    visit = history.visit
    if visit.is_closed:
        return True
    own = (planned := visit.correction("cancelled")) and history.reminders.get(planned.id)
    if own and own.reason == MERGED:  # It was booked again under another id.
        return False
    will_come = any(each.quote and each.quote.start_at > now for each in known.misleading)
    # The cancellation of a visit that was put back on may be only the echo of its closure.
    tells_cancellations |= any(each.quote and each.quote.is_cancelled for each in history.told)
    return will_come and (tells_cancellations if visit.is_called_off else visit.status == "no-show")


def _not_told(history: VisitHistory, reach: Reach, found: Standing) -> Standing:
    trouble, channel = _trouble(history)
    if _is_being_called(history, found):
        trouble = None
    if obstacle := found.obstacle:
        explains_it = obstacle.cause not in _NO_ADDRESS and channel in reach.obstacles
        if explains_it or not trouble:
            return replace(found, reason=OBSTACLES[obstacle.cause], latest=None)
    found = replace(found, obstacle=None)
    if found.missed_step or trouble or found.next:
        return replace(found, reason=_missed_reason(found, reach) or trouble or "not-yet")
    cause = _past_cause(history)
    return replace(found, reason=_PAST_CAUSES[cause], past_cause=cause)


def _is_being_called(history: VisitHistory, found: Standing) -> bool:
    """The reminder that has just failed is about to ring, which may spare the desk its call."""
    if not (found.next and TRAITS[found.next.channel].is_spoken):
        return False
    return any(x.is_on_its_way and found.latest in x.notices for x in history.reminders.values())


def _missed_reason(found: Standing, reach: Reach) -> Reason | None:
    if not found.missed_step:
        return None
    return "missing-detail" if found.missed_step in reach.missing else "missed-step"


def _obstacle(history: VisitHistory, reach: Reach) -> Obstacle | None:
    """That a fallback has no address says nothing, as long as another channel is open."""
    channels = [channel for planned in history.visit.planned for channel in planned.channels]
    all_closed = reach.obstacles.keys() >= set(channels)
    # That somebody who asked for calls gets no texts explains nothing.
    wanted = [c for c in channels if TRAITS[c].is_spoken and history.person.wants_calls]
    obstacle = reach.obstacle_on(wanted) or reach.obstacle_on(channels)
    return obstacle if obstacle and (all_closed or obstacle.cause not in _NO_ADDRESS) else None


def _coming(history: VisitHistory, reach: Reach, now: float) -> Iterator[NextMessage]:
    for planned in history.visit.planned:
        if history.is_spared(planned):
            continue
        if (reminder := history.reminders.get(planned.id)) and (
            message := reach.next_message(reminder, now, at_any_hour=planned.ignores_quiet_hours)
        ):
            yield message


def _missed_steps(history: VisitHistory, reach: Reach) -> Iterator[str]:
    """The templates of those that no later step makes up for, and that will not get through."""
    visit = history.visit

    def is_same_day(at: float) -> bool:
        """A move within the day leaves such advice as good as it was."""
        return day_of(at, visit.zone) == day_of(visit.start_at, visit.zone)

    def told_by(reminder: Reminder) -> bool:
        return is_same_day(reminder.quoted_at) and any(
            each.has_arrived and history.went_to_them(each) for each in reminder.notices
        )

    earlier = [each for id, each in history.reminders.items() if not visit.planned_as(id)]
    given_before = {each.template for each in earlier if told_by(each)}
    given_before |= {
        c.missed_step for c in history.calls if c.quote and is_same_day(c.quote.start_at)
    }
    if visit.state == "booked":
        yield from (template for template in visit.missed_steps if template not in given_before)
    for step in visit.steps:
        own = history.reminders.get(step.id)
        # No later step makes up for a detail, even if that came in the end.
        may_be_made_up_for = step.catch_up and not (own and own.lacked_a_detail)
        is_coming = own and own.is_on_its_way
        is_lost = step.template in reach.missing or not (may_be_made_up_for or is_coming)
        if own and is_lost and not (history.is_spared(step) or told_by(own)):
            yield from {step.template} - given_before


def _trouble(history: VisitHistory) -> tuple[Reason | None, Channel | None]:
    """What became of the latest attempt to tell them, if it was not good."""
    theirs = [n for n in history.notices if history.went_to_them(n) and n not in history.lapsed]
    if last := max(theirs, key=lambda each: (each.may_have_arrived, each.at), default=None):
        outcomes: dict[str, Reason] = {"undelivered": "undelivered", "failed": "failed"}
        return outcomes.get(last.outcome, "unknown"), last.channel
    for planned in reversed(history.visit.planned):
        match history.reminders.get(planned.id):
            case Reminder(state=State.UNKNOWN, channel=channel):
                return "unknown", channel
            case Reminder(state=State.EXPIRED, channel=channel):
                return "expired", channel
            case Reminder(state=State.DEAD | State.FAILED) as it if it.reason not in _NO_ADDRESS:
                return "failed", it.channel
    return None, None


def _past_cause(history: VisitHistory) -> str:
    """Nothing stands in the way now, but nothing more is going."""
    planned = [history.reminders[p.id] for p in history.visit.planned if p.id in history.reminders]
    causes = {event.reason.rpartition(":")[2] for each in planned for event in each.history}
    if any(notice.is_rehearsal for each in planned for notice in each.notices):
        causes.add("rehearsal")
    if any(each.is_on_its_way for each in planned):
        causes.add("quiet-hours")
    return next((cause for cause in _PAST_CAUSES if cause in causes), "none")
