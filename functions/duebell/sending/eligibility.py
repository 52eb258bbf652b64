"""Decides, from the table as it stands, whether a reminder may go, and where to."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.domain.recipient import Address, Consent, Recipient
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import Appointment, Source
from duebell.ports import Dependencies
from duebell.queries import read_recipient, source_of


@dataclass(frozen=True)
class Stop:
    state: State
    reason: str


@dataclass(frozen=True)
class Unwanted:
    revision: int  # of its source


@dataclass(frozen=True)
class Wait:
    until: float
    reason: str


Blocked = Stop | Unwanted | Wait


@dataclass(frozen=True)
class Eligible:
    recipient: Recipient
    source: Source | None
    address: Address | None  # a webhook has addresses of its own
    deliver_by: float


def check_eligibility(deps: Dependencies, reminder: Reminder) -> Eligible | Blocked:
    config, channel = deps.config, reminder.channel
    recipient = read_recipient(deps.store, reminder.recipient_key)
    address = recipient.addresses.get(channel)
    if refusal := recipient.refuses(channel):
        return Stop(State.SUPPRESSED, refusal)
    source = source_of(deps.store, reminder)
    if reminder.source and not source:
        return Stop(State.CANCELLED, "erased")
    if source and not source.has_planned(reminder.id):
        return Unwanted(source.revision)
    if address and (consent := deps.store.get(Consent, address.key)) and consent.blocked_by:
        return Stop(State.SUPPRESSED, consent.blocked_by)
    settings = config.channels[channel]
    # A sandbox tries out whatever addresses it is given.
    tries_addresses = settings.provider == "sandbox" and recipient.addresses
    if not address and (settings.needs_text or tries_addresses):
        return Stop(State.FAILED, "no-address")
    if why := _not_live(config, reminder, source, address):
        return Stop(State.SUPPRESSED, why)
    zone = ZoneInfo(recipient.timezone or (source.timezone if source else config.timezone))
    deliver_by = _deliver_by(config, reminder, zone, deps.runtime.now())
    if isinstance(deliver_by, Wait):
        return deliver_by
    return Eligible(recipient, source, address, deliver_by)


def _not_live(
    config: Config, reminder: Reminder, source: Source | None, address: Address | None
) -> str | None:
    allow, locations = config.live.allow, config.live.locations
    if reminder.drill:
        return None
    if (
        locations is not None
        and isinstance(source, Appointment)
        and source.location not in locations
    ):
        return "location-not-live"
    if allow is None or reminder.recipient in allow or (address and address.value.lower() in allow):
        return None
    return "not-on-allow-list"


def _deliver_by(config: Config, reminder: Reminder, zone: ZoneInfo, now: float) -> float | Wait:
    quiet = config.quiet
    if quiet is None or reminder.channel == "email" or reminder.drill:
        return reminder.expires_at
    is_callers_time = reminder.is_occurrence or not (reminder.source or reminder.any_time)
    if is_callers_time and quiet.cover(reminder.send_at, zone):
        return reminder.expires_at
    if quiet.cover(now, zone):
        return Wait(quiet.next_end(now, zone), "quiet-hours")
    return min(reminder.expires_at, quiet.next_start(now, zone))
