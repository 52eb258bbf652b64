"""Decides, from the table as it stands, whether a reminder may go, where to, and in what words."""

import json
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from duebell.config import Config
from duebell.domain.letter import Content, Letter
from duebell.domain.recipient import Consent, Recipient
from duebell.domain.reminder import Reminder, State
from duebell.ports import World
from duebell.templates import TemplateFault, render, template_for


@dataclass(frozen=True)
class Stop:
    state: State
    reason: str


@dataclass(frozen=True)
class Wait:
    until: float


def compose(world: World, reminder: Reminder) -> Letter | Stop | Wait:
    config, channel = world.config, reminder.channel
    settings = config.channels[channel]
    recipient = world.store.get(Recipient, reminder.owner) or Recipient(id=reminder.owner)
    address = recipient.addresses.get(channel)
    if recipient.erased:
        return Stop(State.SUPPRESSED, "erased")
    if channel in recipient.opted_out:
        return Stop(State.SUPPRESSED, "opted-out")
    if address and (consent := world.store.get(Consent, address.key)) and consent.blocked_by:
        return Stop(State.SUPPRESSED, consent.blocked_by)
    # A sandbox rehearses with what it is given; a webhook has addresses of its own.
    rehearses = settings.provider == "sandbox" and recipient.addresses
    if not address and (settings.needs_text or rehearses):
        return Stop(State.FAILED, "no-address")

    zone = ZoneInfo(recipient.timezone or config.timezone)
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
    )
    if not (address and settings.needs_text):
        return letter

    unsubscribe_url = f"{world.hooks_url}/unsubscribe/{address.key}" if channel == "email" else ""
    content = word(config, reminder, recipient, unsubscribe_url)
    if content is None:
        return Stop(State.FAILED, "template")
    return replace(
        letter,
        to=address.value,
        address_key=address.key,
        content=content,
        unsubscribe_url=unsubscribe_url,
    )


def word(
    config: Config, reminder: Reminder, recipient: Recipient, unsubscribe_url: str
) -> Content | None:
    """None if there is no such text. It was tried at import, but duebell.toml can change."""
    template = template_for(config, reminder.template, reminder.channel, recipient.language)
    variables = json.loads(reminder.data) | {"unsubscribe_url": unsubscribe_url}
    try:
        return template and render(template, reminder.channel, variables)
    except TemplateFault:
        return None


def _deliver_by(config: Config, reminder: Reminder, zone: ZoneInfo, now: float) -> float | Wait:
    quiet = config.quiet
    if quiet is None or reminder.channel == "email" or reminder.drill:
        return reminder.expires_at
    if quiet.cover(reminder.send_at, zone):  # the caller asked for this
        return reminder.expires_at
    if quiet.cover(now, zone):
        return Wait(quiet.next_end(now, zone))
    return min(reminder.expires_at, quiet.next_start(now, zone))
