"""One reminder as the lookup shows it: did it tell the patient, and what?"""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from duebell.desk.wording import MESSAGES, PAST_CAUSES, Wording, wall_time
from duebell.domain.channels import CHANNELS
from duebell.domain.patients.addresses import masked
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import utc
from duebell.domain.reminders.reminder import CALL_LIMIT, Reminder, State
from duebell.domain.reminders.transitions import CONFIRMED, REBOOKED
from duebell.domain.schedule.history import VisitHistory
from duebell.domain.schedule.standing import OBSTACLES, Reach

_FOLLOW_UP = "After the visit: "
_WHY = {
    REBOOKED: "They have another visit.",
    CALL_LIMIT: PAST_CAUSES[CALL_LIMIT],
}
_ENDS = {
    State.CANCELLED: "was no longer needed",
    State.EXPIRED: "could not be sent in time",
    State.UNKNOWN: "may or may not have gone",
}


@dataclass(frozen=True)
class ToldLine:
    id: str
    recipient: str
    told: str
    about: str  # the time that was quoted, as the patient read it
    channel: str
    to: str  # masked
    at: str  # of the last news; if it has not gone yet, when it will
    state: State
    reason: str  # for a receipt, its code
    words: str


@dataclass(frozen=True)
class ToldLines:
    wording: Wording
    now: float
    person: Recipient
    reach: Reach
    zone: ZoneInfo  # the visit's
    history: VisitHistory | None = None

    def line(self, reminder: Reminder) -> ToldLine:
        history = self.history
        planned = history.visit.planned_as(reminder.id) if history else None
        any_hour = planned.ignores_quiet_hours if planned else not history
        coming = self.reach.next_message(reminder, self.now, at_any_hour=any_hour)
        coming = None if self._is_spared(reminder) else coming
        notice = reminder.notices[-1] if reminder.notices else None
        quote = notice.quote if notice else None
        zone = ZoneInfo(quote.timezone) if quote and quote.timezone else self.zone
        words = [self.wording.sent(each, self.zone) for each in reminder.notices]
        said = self.wording.said(quote, self.zone) if quote else ""
        if said and notice and notice.may_have_arrived and not reminder.is_follow_up:
            words.append(f"It said {said}.")
        if coming and reminder.state is not State.SENDING:
            words.append(self.wording.coming(coming, self.zone))
        address = self.person.address_on(reminder.channel)
        return ToldLine(
            id=reminder.id,
            recipient=reminder.recipient,
            told="not yet" if coming else self._told(reminder),
            about=wall_time(reminder.quoted_at, zone) if reminder.quoted_at else "",
            channel=reminder.channel,
            to=(notice and notice.to)
            or (masked(reminder.channel, address.value) if address else ""),
            at=utc(coming.at if coming else reminder.history[-1].at),
            state=reminder.state,
            reason=reminder.reason,
            words=_FOLLOW_UP * reminder.is_follow_up
            + (" ".join(words) or self._why_unsent(reminder)),
        )

    def _is_spared(self, reminder: Reminder) -> bool:
        planned = self.history.visit.planned_as(reminder.id) if self.history else None
        return bool(self.history and planned and self.history.is_spared(planned))

    def _told(self, reminder: Reminder) -> str:
        heard = [notice for notice in reminder.notices if notice.may_have_arrived]
        if not (notice := max(heard, key=lambda each: (each.has_arrived, each.at), default=None)):
            return "perhaps" if reminder.state is State.UNKNOWN else "no"
        if notice.is_rehearsal:
            return "no, only a rehearsal"
        history = None if reminder.is_follow_up else self.history
        if history and history.went_astray(notice):
            return "no"
        if history and (history.untrue_facts(notice) or not history.went_to_them(notice)):
            return "outdated"
        if notice.has_arrived or (history and notice == history.answered):
            return "yes"
        return "sent, no receipt" if notice.outcome == "sent" else "perhaps"

    def _why_unsent(self, reminder: Reminder) -> str:
        if reminder.is_on_its_way:
            obstacle = self.reach.obstacle_on((reminder.channel, *reminder.fallbacks))
        else:  # its history has why it left each channel, as in "sms:stop"
            reasons = (event.reason.rpartition(":") for event in reminder.history)
            met = {
                channel or reminder.channel: why for channel, _, why in reasons if why in OBSTACLES
            }
            obstacle = replace(self.reach, obstacles=met).obstacle_on(CHANNELS)
        channel = obstacle.channel if obstacle else reminder.channel
        when = self.wording.when(reminder.send_at, self.zone)
        end = "cannot go" if reminder.is_on_its_way else _ENDS.get(reminder.state, "was not sent")
        if reminder.reason == CONFIRMED or (reminder.is_on_its_way and self._is_spared(reminder)):
            return f"The reminder for {when} is not needed, since they confirmed."
        why = self.wording.obstacle(obstacle) if obstacle else _WHY.get(reminder.reason, "")
        if reminder.is_on_its_way and not why:
            why = self.wording.hindrance(self.reach, reminder.template)
        return f"The {MESSAGES[channel]} for {when} {end}. {why}".strip()
