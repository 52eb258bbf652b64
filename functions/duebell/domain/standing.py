"""Where a visit stands: its patient knows the truth, will soon, or needs a call.

The call list, the lookup and `close` all ask `standing_of`, so they cannot disagree.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from duebell.domain.addresses import Channel
from duebell.domain.history import VisitHistory
from duebell.domain.notices import Notice
from duebell.domain.quiet_hours import QuietHours
from duebell.domain.record import day_of
from duebell.domain.reminder import Reminder, State

Reason = Literal[
    "row-rejected",
    "left-export",
    "deceased",
    "outdated",
    "missed-step",
    "not-live",
    "opted-out",
    "landline",
    "no-address",
    "unknown",
    "undelivered",
    "failed",
    "expired",
    "not-planned",
    "not-yet",
]

# Why nothing can go on a channel, the most telling first, and what the call list calls that.
OBSTACLES: dict[str, Reason] = {
    "location-not-live": "not-live",
    "not-on-allow-list": "not-live",
    "stop": "opted-out",
    "opted-out": "opted-out",
    "no-consent": "opted-out",
    "landline": "landline",
    "bad-address": "failed",
    "unsubscribed": "opted-out",
    "complaint": "opted-out",
    "bounce": "undelivered",
    "rehearsal": "not-live",
    "no-address": "no-address",
    "no-channel": "failed",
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

    def obstacle_on(self, channels: Iterable[Channel]) -> Obstacle | None:
        """The most telling."""
        found = [
            Obstacle(each, self.obstacles[each]) for each in channels if each in self.obstacles
        ]
        ranks = list(OBSTACLES)
        return min(found, key=lambda o: (ranks.index(o.cause), o.channel != "sms"), default=None)

    def next_message(
        self, reminder: Reminder, now: float, *, at_any_hour: bool
    ) -> NextMessage | None:
        """None if it has ended, or cannot go."""
        for channel in (reminder.channel, *reminder.fallbacks) if reminder.is_on_its_way else ():
            at = max(now, reminder.due_at)
            if (
                self.quiet
                and channel != "email"
                and not at_any_hour
                and self.quiet.cover(at, self.zone)
            ):
                at = self.quiet.next_end(at, self.zone)
            if self.obstacles.get(channel) == "rehearsal":  # a sandbox takes it, so no other does
                return None
            if channel not in self.obstacles and at < reminder.expires_at:
                return NextMessage(channel, at)
        return None


@dataclass(frozen=True)
class Standing:
    reason: Reason | None = None  # why it is on the call list; None if it is not
    notice: Notice | None = None  # the message that told them, misled them or went astray
    obstacle: Obstacle | None = None
    next: NextMessage | None = None
    missed_step: str = ""  # its template


def standing_of(history: VisitHistory, reach: Reach, now: float) -> Standing:
    visit, is_dead = history.visit, history.person.deceased
    heard = [notice for notice in history.heard if not notice.is_rehearsal]
    last = heard[-1] if heard else None
    wrong_at = max((each.at for each in heard if not history.is_true(each)), default=0)
    theirs = [each for each in heard if each.at > wrong_at and history.went_to_them(each)]
    proof = next((each for each in reversed(theirs) if each.has_arrived), None)

    if visit.state != "booked" and not _is_owed_word_of_cancelling(history, bool(wrong_at)):
        in_doubt = visit.state == "held" or (visit.vanished_at and not visit.is_called_off)
        reason: Reason = "row-rejected" if visit.hold else "left-export"
        return Standing(reason if in_doubt and not is_dead else None, proof or last)
    if is_dead:
        return Standing(None if visit.is_called_off else "deceased")

    coming = min(_coming(history, reach, now), key=lambda each: each.at, default=None)
    channels = (channel for planned in visit.planned for channel in planned.channels)
    obstacle = None if coming else reach.obstacle_on(channels)
    missed = next(_missed_steps(history), "")
    if proof:
        return Standing("missed-step" if missed else None, proof, None, coming, missed)
    if wrong_at or (last and not theirs):
        misleading = next((each for each in reversed(heard) if each.at == wrong_at), last)
        return Standing("outdated", misleading, obstacle, coming, missed)
    trouble, channel, notice = _trouble(history, theirs)
    is_explained = obstacle and obstacle.cause != "no-address" and channel in reach.obstacles
    if obstacle and (is_explained or not trouble):
        return Standing(OBSTACLES[obstacle.cause], None, obstacle)
    if missed:
        return Standing("missed-step", None, None, coming, missed)
    return Standing(
        trouble or ("not-yet" if coming else _why_nothing(history)), notice, None, coming
    )


def _is_owed_word_of_cancelling(history: VisitHistory, was_told_otherwise: bool) -> bool:
    """Most patients cancel for themselves, so only a closure or `on_cancelled` asks for that."""
    purposes = {each.purpose for each in history.visit.corrections}
    return "closed" in purposes or ("cancelled" in purposes and was_told_otherwise)


def _coming(history: VisitHistory, reach: Reach, now: float) -> Iterator[NextMessage]:
    for planned in history.visit.planned:
        if (reminder := history.reminders.get(planned.id)) and (
            message := reach.next_message(reminder, now, at_any_hour=planned.ignores_quiet_hours)
        ):
            yield message


def _missed_steps(history: VisitHistory) -> Iterator[str]:
    """Those with `catch_up = false` that have not got through, and will not."""
    visit = history.visit

    def told_by(reminder: Reminder) -> bool:
        """A move within the day leaves such advice as good as it was."""
        return any(
            each.has_arrived
            and history.went_to_them(each)
            and day_of(reminder.quoted_at, visit.zone) == day_of(visit.start_at, visit.zone)
            for each in reminder.notices
        )

    earlier = [each for id, each in history.reminders.items() if not visit.planned_as(id)]
    given_before = {each.template for each in earlier if told_by(each)}
    if visit.state == "booked":
        yield from (template for template in visit.missed_steps if template not in given_before)
    for step in visit.steps:
        own = history.reminders.get(step.id)
        if own and not (step.catch_up or own.is_on_its_way or told_by(own)):
            yield from {step.template} - given_before


def _trouble(
    history: VisitHistory, theirs: list[Notice]
) -> tuple[Reason | None, Channel | None, Notice | None]:
    """What became of the latest attempt to tell them the truth, if it was not good."""
    if theirs:
        return "unknown", theirs[-1].channel, theirs[-1]
    astray = [
        each for each in history.notices if not each.may_have_arrived and history.went_to_them(each)
    ]
    if astray:
        last = astray[-1]
        return "undelivered" if last.outcome == "undelivered" else "failed", last.channel, last
    for planned in reversed(history.visit.planned):
        match history.reminders.get(planned.id):
            case Reminder(state=State.UNKNOWN, channel=channel):
                return "unknown", channel, None
            case Reminder(state=State.EXPIRED, channel=channel):
                return "expired", channel, None
            case Reminder(state=State.DEAD | State.FAILED) as it if it.reason != "no-address":
                return "failed", it.channel, None
    return None, None, None


def _why_nothing(history: VisitHistory) -> Reason:
    """Nothing stands in the way now, but nothing more is going."""
    ended = [history.reminders[p.id] for p in history.visit.planned if p.id in history.reminders]
    for reminder in reversed(ended):
        if any(notice.is_rehearsal for notice in reminder.notices):
            return "not-live"
        if reminder.is_on_its_way:  # but quiet hours outlast it
            return "expired"
        if reminder.state is not State.CANCELLED:
            return OBSTACLES.get(reminder.reason, "failed")
    return "not-planned"
