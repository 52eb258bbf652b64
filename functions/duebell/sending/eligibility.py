"""Decides, from the table as it stands, whether a reminder may go, and where to."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from duebell.addressing import addressed, phones_in_use
from duebell.config.confidential import is_confidential
from duebell.config.model import Config
from duebell.domain.channels import REPLY_CHANNEL, TRAITS, Channel
from duebell.domain.copying import replace
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.recipient import Address, Recipient
from duebell.domain.providers.carrier_caps import CARRIER_CAP
from duebell.domain.reminders.reminder import (
    ANSWER_PREFIX,
    NO_ADDRESS,
    NO_PRIVATE_ADDRESS,
    QUIET_HOURS,
    Reminder,
    State,
)
from duebell.domain.replies.reply import PatientReply
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.source import Appointment, Source
from duebell.ports import Dependencies
from duebell.queries import read_recipient, source_of
from duebell.sending.blocked import Blocked, OtherChannels, Stop, Unwanted, Wait
from duebell.sending.holds import check_hold
from duebell.sending.overlap import Overlap


@dataclass(frozen=True)
class Eligible:
    reminder: Reminder
    recipient: Recipient  # with only the addresses for this reminder
    source: Source | None
    address: Address | None  # a webhook has addresses of its own
    deliver_by: float

    @property
    def destination(self) -> tuple[Channel, str]:
        return self.reminder.channel, self.address.key if self.address else self.recipient.id


def check_eligibility(deps: Dependencies, reminder: Reminder) -> Eligible | Blocked:
    """As `check_wanted`, and also among the other messages about its visit."""
    found = check_wanted(deps, reminder)
    if isinstance(found, Eligible) and isinstance(visit := found.source, Appointment):
        planned, now = visit.planned_as(reminder.id), deps.runtime.now()
        overlap = planned and Overlap(deps, reminder, planned, visit, found.recipient, now)
        return (overlap and overlap.check()) or found
    return found


def check_wanted(deps: Dependencies, reminder: Reminder) -> Eligible | Blocked:
    """Whether its source still wants it, and whether its patient may be sent it now."""
    config, channel, now = deps.config, reminder.channel, deps.runtime.now()
    recipient = read_recipient(deps.store, reminder.recipient_key)
    if refusal := recipient.refuses(channel):
        return Stop(State.SUPPRESSED, refusal)
    source = source_of(deps.store, reminder)
    if reminder.source and not source:
        return Stop(State.CANCELLED, "erased")
    planned = source.planned_as(reminder.id) if source else None
    if source and not planned:
        return Unwanted(source.revision)
    # A step keeps its id under another plan, and its reminder may not have been rewritten.
    if planned and channel not in planned.channels:
        return OtherChannels(planned.channels)
    if planned and planned.template != reminder.template:
        reminder = replace(reminder, template=planned.template)

    recipient = recipient_for(deps, reminder, recipient, source)
    address = recipient.address_on(channel)
    consent = deps.store.get(Consent, address.key) if address else None
    if consent and (reason := consent.for_person(recipient, channel).blocked_by):
        return Stop(State.SUPPRESSED, reason)
    if lack := lack_of_address(config, recipient, source, channel):
        return Stop(State.FAILED, lack)
    if not reminder.drill and (why := not_live(config, reminder.recipient, source, address)):
        return Stop(State.SUPPRESSED, why)

    if consent and (held := check_hold(reminder, consent, now)):
        return held

    zone = zone_of(config, recipient, source)
    any_hour = planned and planned.ignores_quiet_hours and not TRAITS[channel].is_spoken

    def deliver_by_from(at: float) -> float | Wait:
        return reminder.expires_at if any_hour else _deliver_by(config, reminder, zone, at)

    if (cap := reminder.carrier_cap) and cap.channel == channel and now < cap.until:
        quiet = deliver_by_from(cap.until)
        wait = Wait(quiet.until if isinstance(quiet, Wait) else cap.until, CARRIER_CAP)
        # One that would be too late ends now, while the front desk still has time to call.
        return wait if wait.until < reminder.expires_at else Stop(State.FAILED, cap.code)
    if isinstance(deliver_by := deliver_by_from(now), Wait):
        has_silent_fallback = not all(TRAITS[each].has_quiet_hours for each in reminder.fallbacks)
        moves_on = has_silent_fallback and deliver_by.until >= reminder.expires_at
        return Stop(State.SUPPRESSED, deliver_by.reason) if moves_on else deliver_by
    return Eligible(reminder, recipient, source, address, deliver_by)


def zone_of(config: Config, person: Recipient, source: Source | None) -> ZoneInfo:
    """The patient's quiet hours are by this clock."""
    return ZoneInfo(person.timezone or (source and source.timezone) or config.timezone)


def recipient_for(
    deps: Dependencies, reminder: Reminder, person: Recipient, source: Source | None
) -> Recipient:
    """The patient, with only the addresses for this reminder."""
    if not reminder.is_answer:
        return addressed(deps, person, source)
    # An answer goes to the phone that wrote, which may be a guardian's.
    cause = staff_text_of(deps, reminder) or deps.store.get(PatientReply, _cause_id(reminder))
    known = phones_in_use(deps, person) if reminder.is_from_staff else person.all_addresses
    phones = [each for each in known if cause and each.key == cause.phone_key]
    return replace(person, addresses={REPLY_CHANNEL: phones[0]} if phones else {})


def staff_text_of(deps: Dependencies, reminder: Reminder) -> StaffText | None:
    return deps.store.get(StaffText, _cause_id(reminder)) if reminder.is_from_staff else None


def _cause_id(answer: Reminder) -> str:
    return answer.id.removeprefix(ANSWER_PREFIX)


def lack_of_address(
    config: Config, recipient: Recipient, source: Source | None, channel: Channel
) -> str | None:
    """Why the channel has nowhere to send, if it needs to be told where."""
    if recipient.address_on(channel):
        return None
    if is_confidential(config, source):
        return NO_PRIVATE_ADDRESS
    settings = config.channels[channel]
    # A sandbox tries out whatever addresses it is given.
    tries_addresses = settings.provider == "sandbox" and recipient.addresses
    return NO_ADDRESS if settings.needs_text or tries_addresses else None


def not_live(
    config: Config, reference: str, source: Source | None, address: Address | None
) -> str | None:
    """The reason for which [live] holds this reminder back, if it does."""
    allow, locations = config.live.allow, config.live.locations
    if (
        isinstance(source, Appointment)
        and locations is not None
        and source.location not in locations
    ):
        return "location-not-live"
    if allow is None or reference in allow or (address and address.value.lower() in allow):
        return None
    return "not-on-allow-list"


def _deliver_by(config: Config, reminder: Reminder, zone: ZoneInfo, now: float) -> float | Wait:
    quiet = config.quiet
    if quiet is None or not TRAITS[reminder.channel].has_quiet_hours or reminder.drill:
        return reminder.expires_at
    # A time that somebody chose inside quiet hours overrules them, though never for a call.
    is_callers_time = reminder.is_occurrence or not (reminder.source or reminder.any_time)
    may_overrule = is_callers_time and not TRAITS[reminder.channel].is_spoken
    if may_overrule and quiet.cover(reminder.send_at, zone):
        return reminder.expires_at
    if quiet.cover(now, zone):
        return Wait(quiet.next_end(now, zone), QUIET_HOURS)
    return min(reminder.expires_at, quiet.next_start(now, zone))
