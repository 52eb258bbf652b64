"""Decides, from the table as it stands, whether a reminder may go, where to, and in what words."""

import json
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from duebell.config import Config
from duebell.domain.letter import Content, Letter
from duebell.domain.recipient import Address, Consent, Recipient
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import SOURCES, Appointment, Source
from duebell.ports import Store, World
from duebell.templates import TemplateFault, render, template_for
from duebell.variables import variables_for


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


Hindrance = Stop | Unwanted | Wait


def compose(world: World, reminder: Reminder) -> Letter | Hindrance:
    config, channel = world.config, reminder.channel
    settings = config.channels[channel]
    recipient = world.store.get(Recipient, reminder.owner) or Recipient(id=reminder.owner)
    address = recipient.addresses.get(channel)
    if recipient.erased:
        return Stop(State.SUPPRESSED, "erased")
    source = source_of(world.store, reminder)
    if reminder.source and not source:
        return Stop(State.CANCELLED, "erased")
    if source and not source.wants(reminder.id):
        return Unwanted(source.revision)
    if channel in recipient.opted_out:
        return Stop(State.SUPPRESSED, "opted-out")
    if address and (consent := world.store.get(Consent, address.key)) and consent.blocked_by:
        return Stop(State.SUPPRESSED, consent.blocked_by)
    # A sandbox rehearses with what it is given; a webhook has addresses of its own.
    rehearses = settings.provider == "sandbox" and recipient.addresses
    if not address and (settings.needs_text or rehearses):
        return Stop(State.FAILED, "no-address")
    if why := _not_live(config, reminder, source, address):
        return Stop(State.SUPPRESSED, why)

    zone = ZoneInfo(recipient.timezone or (source.timezone if source else config.timezone))
    deliver_by = _deliver_by(config, reminder, zone, world.runtime.now())
    if isinstance(deliver_by, Wait):
        return deliver_by
    letter = Letter(
        id=reminder.id,
        claim=reminder.claim,
        recipient=reminder.recipient,
        channel=channel,
        template=reminder.template,
        deliver_by=deliver_by,
        address_key=address.key if address else "",
    )
    if not (address and settings.needs_text):
        return letter

    unsubscribe_url = f"{world.hooks_url}/unsubscribe/{address.key}" if channel == "email" else ""
    content = word(config, reminder, source, recipient.language, unsubscribe_url)
    if content is None:
        return Stop(State.FAILED, "template")
    return replace(letter, to=address.value, content=content, unsubscribe_url=unsubscribe_url)


def source_of(store: Store, reminder: Reminder) -> Source | None:
    kind, _, id = reminder.source.partition("/")
    return store.get(SOURCES[kind], id) if kind else None


def word(
    config: Config, reminder: Reminder, source: Source | None, language: str, unsubscribe_url: str
) -> Content | None:
    """None if there is no such text. It was tried at import, but duebell.toml can change."""
    language, template = template_for(config, reminder.template, reminder.channel, language)
    if template is None:
        return None
    data = (
        variables_for(config, source, reminder.quoted_at, language)
        if source
        else json.loads(reminder.data)
    )
    variables = data | {"unsubscribe_url": unsubscribe_url}
    try:
        return render(template, reminder.channel, variables)
    except TemplateFault:
        return None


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
    planned = reminder.source and not reminder.is_occurrence
    if not planned and quiet.cover(reminder.send_at, zone):  # the caller asked for this
        return reminder.expires_at
    if quiet.cover(now, zone):
        return Wait(quiet.next_end(now, zone), "quiet-hours")
    return min(reminder.expires_at, quiet.next_start(now, zone))
